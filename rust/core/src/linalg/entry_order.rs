//! The sort order of matrix entries: by band of columns, then by row, then by column.

/// The base-2 logarithm of the number of columns in a band. One batch's vectors for a band fit in
/// the last-level cache.
pub const BAND_BITS: u32 = 15;

/// Returns the key by which matrix entries are sorted.
pub fn compute_entry_key(row: u32, column: u32) -> u64 {
    let (band, column_in_band) =
        (u64::from(column >> BAND_BITS), u64::from(column % (1 << BAND_BITS)));
    (band << u32::BITS | u64::from(row)) << BAND_BITS | column_in_band
}
