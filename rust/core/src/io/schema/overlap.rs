//! Finds the pair of columns whose label sets overlap most.
//!
//! The first rows of a sorted file are not representative, so the sample grows while another pair
//! of columns could still exceed the overlap of the expected pair. An unambiguous table needs only
//! the initial sample.

use crate::Result;
use crate::labels::Label;
use foldhash::HashSet;
use foldhash::quality::FixedState;
use itertools::Itertools;
use std::hash::BuildHasher;
use std::ops::Range;

/// A callback `(columns, rows, visit)` that calls `visit(i, label)` for each label of `columns[i]`
/// in `rows`, and returns the number of rows read. Successive calls receive consecutive row ranges.
pub type RowSampler<'a> =
    dyn FnMut(&[usize], Range<usize>, &mut dyn FnMut(usize, Label)) -> Result<usize> + 'a;

/// The number of rows in the initial sample.
const INITIAL_SAMPLE_ROWS: usize = 1 << 8;
/// The sample size limit while a competing pair exists but is not significantly better.
const MAX_UNDECIDED_ROWS: usize = 1 << 16;
/// The sample size limit for confirming a better pair, which causes an ambiguity error.
const MAX_CONFIRMATION_ROWS: usize = 1 << 22;

pub struct ColumnOverlap {
    /// The hashes of each column's labels. The first two columns are the expected endpoints.
    label_hashes: Vec<HashSet<u64>>,
    pub row_count: usize,
    /// The pair of columns, if any, whose overlap is significantly larger than that of the first
    /// two.
    pub better_pair: Option<[usize; 2]>,
}

impl ColumnOverlap {
    fn new(columns: &[usize]) -> Self {
        let label_hashes = vec![HashSet::default(); columns.len()];
        Self { label_hashes, row_count: 0, better_pair: None }
    }

    fn extend_sample(
        &mut self,
        columns: &[usize],
        row_count: usize,
        sampler: &mut RowSampler,
    ) -> Result<()> {
        self.row_count += sampler(columns, self.row_count..row_count, &mut |index, label| {
            self.label_hashes[index].insert(FixedState::default().hash_one(label));
        })?;
        Ok(())
    }

    /// Collects the labels of a sample of fixed size, without a search for `better_pair`.
    pub fn sample_columns(columns: &[usize], sampler: &mut RowSampler) -> Result<Self> {
        let mut overlap = Self::new(columns);
        overlap.extend_sample(columns, MAX_UNDECIDED_ROWS, sampler).map(|()| overlap)
    }

    pub fn measure_columns(columns: &[usize], sampler: &mut RowSampler) -> Result<Self> {
        let mut overlap = Self::new(columns);
        loop {
            let target_row_count = INITIAL_SAMPLE_ROWS.max(4 * overlap.row_count);
            overlap.extend_sample(columns, target_row_count, sampler)?;
            let competing_pair = overlap.find_competing_pair();
            let expected_jaccard = overlap.compute_overlap([0, 1]).1;
            // The last term approximates the sampling error of the Jaccard index.
            let min_jaccard = 1.5 * expected_jaccard + (overlap.row_count as f64).sqrt().recip();
            overlap.better_pair = competing_pair.filter(|&pair| {
                let (common_count, jaccard) = overlap.compute_overlap(pair);
                common_count >= 2 && jaccard >= min_jaccard
            });
            let max_row_count = if overlap.better_pair.is_some() {
                MAX_CONFIRMATION_ROWS
            } else {
                MAX_UNDECIDED_ROWS
            };
            if competing_pair.is_none()
                || overlap.row_count < target_row_count
                || overlap.row_count >= max_row_count
            {
                return Ok(overlap);
            }
        }
    }

    pub fn count_distinct(&self, column: usize) -> usize {
        self.label_hashes[column].len()
    }

    /// Returns the number of labels that two columns have in common, and their Jaccard index.
    pub fn compute_overlap(&self, [first, second]: [usize; 2]) -> (usize, f64) {
        let common_count =
            self.label_hashes[first].intersection(&self.label_hashes[second]).count();
        let union_count = self.count_distinct(first) + self.count_distinct(second) - common_count;
        (common_count, common_count as f64 / union_count.max(1) as f64)
    }

    /// Returns the pair with the highest Jaccard index among those that could still exceed the
    /// first two columns.
    fn find_competing_pair(&self) -> Option<[usize; 2]> {
        let (expected_common_count, expected_jaccard) = self.compute_overlap([0, 1]);
        // One label set nearly contains the other in a sorted edge list, whose first rows have few
        // distinct sources.
        let is_nested =
            5 * expected_common_count >= 4 * self.count_distinct(0).min(self.count_distinct(1));
        let pairs = (0..self.label_hashes.len()).array_combinations().skip(1);
        let competing_pairs = pairs.map(|pair| (pair, self.compute_overlap(pair))).filter(
            |&(_, (common_count, jaccard))| {
                // Two categorical columns, such as departments, have a high Jaccard index but few
                // common labels.
                2 * common_count >= expected_common_count
                    && expected_jaccard < 2.0 / 3.0
                    && (!is_nested || jaccard >= 0.5)
            },
        );
        competing_pairs.min_by(|left, right| right.1.1.total_cmp(&left.1.1)).map(|(pair, _)| pair)
    }
}
