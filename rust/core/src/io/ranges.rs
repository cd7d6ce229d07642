//! Splits row and byte ranges into parallel tasks.

use std::ops::Range;

/// Splits `range` into consecutive ranges of at most `max_length`.
pub fn split_range(range: Range<u64>, max_length: u64) -> Vec<Range<u64>> {
    let starts = range.clone().step_by(max_length.max(1) as usize);
    starts.map(|start| start..(start + max_length.max(1)).min(range.end)).collect()
}
