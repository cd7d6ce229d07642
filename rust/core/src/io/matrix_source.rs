//! Borrowed dense and compressed sparse matrices, and queries on their triangles.

use super::label_array::LabelArray;
use super::numbers::{IndexArray, NumericArray, StridedRange};
use std::ops::Range;

/// Enough to recognize nearly every directed matrix.
const SAMPLED_ENTRY_COUNT: usize = 64;

#[derive(Clone, Copy)]
pub enum MatrixStorage<'a> {
    /// Row-major order.
    Dense,
    /// Compressed sparse rows, with sorted column indices and no duplicate entries.
    Csr { row_offsets: IndexArray<'a>, columns: IndexArray<'a> },
}

/// A borrowed square adjacency matrix.
pub struct MatrixSource<'a> {
    pub dimension: usize,
    pub storage: MatrixStorage<'a>,
    pub values: NumericArray<'a>,
    /// Whether rows and columns are swapped in storage (column-major or CSC).
    pub transposed: bool,
    pub labels: Option<LabelArray<'a>>,
}

/// The strict upper or lower triangle of a matrix.
#[derive(Clone, Copy, PartialEq)]
pub enum MatrixTriangle {
    Upper,
    Lower,
}

/// Returns the last index in `range` whose item is at most `bound`. The items must be sorted.
fn find_last_at_most(items: IndexArray, range: Range<usize>, bound: usize) -> Option<usize> {
    let (start, bound) = (range.start, bound as i64);
    let count = match items {
        IndexArray::I32(items) => {
            items.get(range)?.partition_point(|&item| i64::from(item) <= bound)
        }
        IndexArray::I64(items) => items.get(range)?.partition_point(|&item| item <= bound),
    };
    Some(start + count.checked_sub(1)?)
}

impl MatrixSource<'_> {
    pub(super) fn count_entries(&self) -> usize {
        match self.storage {
            MatrixStorage::Dense => self.dimension * self.dimension,
            MatrixStorage::Csr { row_offsets, .. } => row_offsets.get(self.dimension).unwrap_or(0),
        }
    }

    /// Returns the storage indices of `columns` of `row` in a dense matrix, or the indices of their
    /// transposed entries if `is_transposed`.
    #[inline(always)]
    pub(super) fn locate_row_segment(
        &self,
        row: usize,
        columns: Range<usize>,
        is_transposed: bool,
    ) -> StridedRange {
        let (column_stride, row_stride) = if is_transposed == self.transposed {
            (1, self.dimension)
        } else {
            (self.dimension, 1)
        };
        StridedRange {
            start: row * row_stride + columns.start * column_stride,
            step: column_stride,
            len: columns.len(),
        }
    }

    /// Returns whether the matrix is sparse, and a sample of its entries equal their transposed
    /// entries. The result is `None` or `false` if a sampled index is out of range.
    pub(super) fn is_sample_symmetric(&self) -> Option<bool> {
        let MatrixStorage::Csr { row_offsets, columns } = self.storage else { return Some(false) };
        let entry_count = self.count_entries();
        for index in (0..entry_count).step_by(entry_count / SAMPLED_ENTRY_COUNT + 1) {
            let row = find_last_at_most(row_offsets, 0..self.dimension, index)?;
            let column = columns.get(index)?;
            let entry_range = row_offsets.get(column)?..row_offsets.get(column + 1)?;
            let transposed_index = find_last_at_most(columns, entry_range, row)?;
            if columns.get(transposed_index)? != row
                || self.values.get(transposed_index)? != self.values.get(index)?
            {
                return Some(false);
            }
        }
        Some(true)
    }

    /// Returns the triangle that is entirely NaN, as when only one triangle was saved.
    pub(super) fn find_missing_triangle(&self) -> Option<MatrixTriangle> {
        let is_all_nan = |is_lower| {
            (0..self.dimension).all(|row| {
                let mut segment = Vec::new();
                self.values.gather_into(
                    self.locate_row_segment(row, row + 1..self.dimension, is_lower),
                    &mut segment,
                );
                segment.iter().all(|weight| weight.is_nan())
            })
        };
        match matches!(self.storage, MatrixStorage::Dense).then(|| [false, true].map(is_all_nan))? {
            [false, true] => Some(MatrixTriangle::Lower),
            [true, false] => Some(MatrixTriangle::Upper),
            _ => None,
        }
    }

    /// Returns whether any entry below the diagonal (if `is_lower`) or above it is nonzero.
    pub(super) fn has_nonzero_in_triangle(&self, is_lower: bool) -> Option<bool> {
        let (is_lower, mut segment) = (is_lower != self.transposed, Vec::new());
        for row in 0..self.dimension {
            let has_nonzero = match self.storage {
                MatrixStorage::Dense => {
                    let columns = if is_lower { 0..row } else { row + 1..self.dimension };
                    segment.clear();
                    self.values.gather_into(
                        self.locate_row_segment(row, columns, self.transposed),
                        &mut segment,
                    )?;
                    segment.iter().fold(false, |any, &weight| any | (weight != 0.0))
                }
                MatrixStorage::Csr { row_offsets, columns } => {
                    let entry_range = row_offsets.get(row)?..row_offsets.get(row + 1)?;
                    let is_in_triangle = |entry_index: &usize| {
                        columns.get(*entry_index).is_some_and(|column| {
                            if is_lower { column < row } else { column > row }
                        })
                    };
                    let is_edge = |entry_index| self.values.get(entry_index) != Some(0.0);
                    match is_lower {
                        true => entry_range.take_while(is_in_triangle).any(is_edge),
                        false => entry_range.rev().take_while(is_in_triangle).any(is_edge),
                    }
                }
            };
            if has_nonzero {
                return Some(true);
            }
        }
        Some(false)
    }
}
