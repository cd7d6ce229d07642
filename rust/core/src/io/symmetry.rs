//! Tests whether a matrix is symmetric by comparing each entry with its transposed entry.
//!
//! Two entries are equivalent if they are equal after the transform and threshold, or differ only
//! by rounding error. The test stops at the first pair that is not equivalent.

use super::matrix_source::{MatrixSource, MatrixStorage};
use super::metadata::Directedness;
use super::numbers::IndexArray;
use super::sink::EdgeSink;
use super::sparse_symmetry::SparseSymmetryChecker;
use crate::runtime::simd::vectorised;
use crate::store::{FloatPrecision, WeightTransform};

/// The largest relative difference that is attributed to rounding error.
const RELATIVE_TOLERANCE: f64 = 1e-6;
/// The tile width for dense matrices, chosen so that the transposed entries stay in the cache.
const COLUMNS_PER_TILE: usize = 256;

pub struct SymmetryChecker {
    transform: WeightTransform,
    precision: FloatPrecision,
    tolerance: f64,
    /// The memory limit for the check's scratch buffer.
    max_buffer_bytes: usize,
    /// Whether NaN matches any value, which is valid when its pair is excluded anyway.
    pub allows_nan: bool,
}

impl SymmetryChecker {
    pub fn new(sink: &EdgeSink, matrix: &MatrixSource) -> Self {
        Self {
            transform: sink.loader.weight_rules.immediate,
            precision: matrix.values.precision(),
            tolerance: if sink.options().directed == Some(true) { 0.0 } else { RELATIVE_TOLERANCE },
            max_buffer_bytes: sink.runtime.memory_budget() / 4 / sink.runtime.thread_count(),
            allows_nan: true,
        }
    }

    /// Returns whether `a` and `b` differ only by rounding error. Double-precision integers are
    /// treated as exact counts.
    #[inline(always)]
    fn are_close(&self, a: f64, b: f64) -> bool {
        let difference = (a - b).abs();
        let are_counts =
            (self.precision == FloatPrecision::Double) & (a.trunc() == a) & (difference >= 1.0);
        (a == b) | (difference <= self.tolerance * a.abs().min(b.abs())) & !are_counts
    }

    #[inline]
    fn are_equivalent(&self, a: f64, b: f64) -> bool {
        let transform = |weight| self.transform.apply_to_weight(weight, self.precision);
        if a.is_nan() || b.is_nan() {
            return self.allows_nan;
        }
        self.are_close(a, b) || transform(a) == transform(b)
    }

    /// Classifies `matrix` as symmetric, triangular or directed. Returns `None` if an index is out
    /// of range.
    pub fn detect_directedness(&self, matrix: &MatrixSource) -> Option<Directedness> {
        let is_symmetric = (match matrix.storage {
            MatrixStorage::Dense => vectorised!(self.is_dense_symmetric(matrix)),
            MatrixStorage::Csr { row_offsets, columns } => {
                let fast_match = match columns {
                    IndexArray::I32(columns) => {
                        self.match_stored_entries(matrix, row_offsets, columns)
                    }
                    IndexArray::I64(columns) => {
                        self.match_stored_entries(matrix, row_offsets, columns)
                    }
                };
                fast_match
                    .map(|()| true)
                    .or_else(|| self.is_sparse_symmetric(matrix, row_offsets, columns))
            }
        })?;
        Some(match is_symmetric {
            true => Directedness::Symmetric,
            false
                if matrix.has_nonzero_in_triangle(false)?
                    && matrix.has_nonzero_in_triangle(true)? =>
            {
                Directedness::Directed
            }
            false => Directedness::Triangular,
        })
    }

    #[inline(always)]
    fn is_dense_symmetric(&self, matrix: &MatrixSource) -> Option<bool> {
        let (mut upper, mut lower) = (Vec::new(), Vec::new());
        for start in (0..matrix.dimension).step_by(COLUMNS_PER_TILE) {
            let end = matrix.dimension.min(start + COLUMNS_PER_TILE);
            for row in 0..end {
                for (segment, is_transposed) in [(&mut upper, false), (&mut lower, true)] {
                    segment.clear();
                    matrix.values.gather_into(
                        matrix.locate_row_segment(row, start.max(row + 1)..end, is_transposed),
                        segment,
                    )?;
                }
                let iter_pairs = || upper.iter().zip(&lower);
                if !iter_pairs().fold(true, |all, (&a, &b)| all & self.are_close(a, b))
                    && !iter_pairs().all(|(&a, &b)| self.are_equivalent(a, b))
                {
                    return Some(false);
                }
            }
        }
        Some(true)
    }

    /// Fast path for rounding errors. Returns `Some` if each stored entry has a stored transposed
    /// entry with a close value.
    fn match_stored_entries<I: Copy + Into<i64>>(
        &self,
        matrix: &MatrixSource,
        row_offsets: IndexArray,
        columns: &[I],
    ) -> Option<()> {
        let mut offset_buffer = Vec::new();
        let row_offsets = row_offsets.narrow_to_u32(0..matrix.dimension + 1, &mut offset_buffer)?;
        (row_offsets.is_sorted() && row_offsets[matrix.dimension] as usize <= columns.len())
            .then_some(())?;
        u32::try_from(columns.len() + 1).ok()?;
        let checker = SparseSymmetryChecker {
            row_offsets,
            columns,
            get_value: |entry_index| matrix.values.get(entry_index),
            are_close: |a, b| self.are_close(a, b),
            max_buffer_bytes: self.max_buffer_bytes,
        };
        checker.match_all_entries()
    }

    /// General check, which also handles entries that are stored on only one side or are equal only
    /// after the transform.
    fn is_sparse_symmetric(
        &self,
        matrix: &MatrixSource,
        row_offsets: IndexArray,
        columns: IndexArray,
    ) -> Option<bool> {
        let get_value = |entry_index: usize| matrix.values.get(entry_index);
        // Skips the entries of `row` left of `end_column`, which must be equivalent to zero.
        // Returns the range of the remaining entries.
        let skip_entries = |row: usize, consumed: &mut u32, end_column: usize| {
            let mut remaining =
                row_offsets.get(row)? + *consumed as usize..row_offsets.get(row + 1)?;
            while !remaining.is_empty() && columns.get(remaining.start)? < end_column {
                if !self.are_equivalent(get_value(remaining.start)?, 0.0) {
                    return Some(None);
                }
                remaining.start += 1;
                *consumed += 1;
            }
            Some(Some(remaining))
        };
        let mut consumed = vec![0; matrix.dimension];
        for row in 0..matrix.dimension {
            let Some(upper) = skip_entries(row, &mut consumed[row], row)? else {
                return Some(false);
            };
            for entry_index in upper.filter(|&entry_index| columns.get(entry_index) != Some(row)) {
                let column = columns.get(entry_index)?;
                let Some(mut remaining) = skip_entries(column, consumed.get_mut(column)?, row)?
                else {
                    return Some(false);
                };
                let transposed_index = remaining
                    .next()
                    .filter(|&transposed_index| columns.get(transposed_index) == Some(row));
                if !self.are_equivalent(
                    get_value(entry_index)?,
                    transposed_index.map_or(Some(0.0), get_value)?,
                ) {
                    return Some(false);
                }
                consumed[column] += u32::from(transposed_index.is_some());
            }
        }
        Some(true)
    }
}
