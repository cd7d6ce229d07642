//! Reads in-memory dense and compressed sparse matrices.
//!
//! Only the upper triangle of a symmetric matrix is stored. A sparse matrix that appears symmetric
//! is verified by a hash in the same pass, and its lower triangle is added if that fails.

use super::dense;
use super::entries::{EntryBatch, EntryBuffer, RowLabels};
use super::matrix_source::{MatrixSource, MatrixStorage, MatrixTriangle};
use super::metadata::{Directedness, RowNumbering};
use super::numbers::NumericArray;
use super::ranges::split_range;
use super::sink::EdgeSink;
use super::sparse_symmetry::SymmetryHash;
use super::symmetry::SymmetryChecker;
use crate::error::bail;
use crate::runtime::simd::vectorised;
use crate::{Error, Result};
use std::ops::Range;
use std::sync::Mutex;

/// Small enough that a batch stays in the L1 cache.
const ENTRIES_PER_BATCH: usize = 1 << 11;
const ENTRIES_PER_TASK: usize = 1 << 20;

/// An opened matrix whose row ranges can be read in parallel.
pub(super) struct MatrixReader<'a> {
    matrix: &'a MatrixSource<'a>,
    row_labels: RowLabels,
    is_symmetric: bool,
    missing_triangle: Option<MatrixTriangle>,
    /// Present if `is_symmetric` is an assumption that reading must verify.
    symmetry_hash: Option<SymmetryHash>,
    /// The number of rows read so far, and their hash.
    progress: Mutex<(usize, u64)>,
}

fn make_corrupt_matrix_error() -> Error {
    Error::invalid(
        "the sparse matrix is corrupt: an index is out of range; its indices must be below its \
         dimension, and its index pointers at most its entry count",
    )
}

fn detect_directedness(sink: &EdgeSink, matrix: &MatrixSource) -> Result<Directedness> {
    let directedness = SymmetryChecker::new(sink, matrix).detect_directedness(matrix);
    directedness.ok_or_else(make_corrupt_matrix_error)
}

/// Reads `matrix` on the calling thread. If `is_upper_triangle`, it is the upper triangle of a
/// symmetric matrix.
pub(super) fn read_matrix<'a>(
    sink: &mut EdgeSink,
    matrix: &'a MatrixSource<'a>,
    row_labels: RowLabels,
    is_upper_triangle: bool,
) -> Result<()> {
    let Some(reader) = MatrixReader::open_with_labels(sink, matrix, row_labels, is_upper_triangle)?
    else {
        return Ok(());
    };
    reader.read_rows(sink, 0..matrix.dimension)
}

impl<'a> MatrixReader<'a> {
    /// Resolves the labels and directedness of `matrix`. Returns `None` if the dense fast path has
    /// already read it.
    pub fn open(sink: &mut EdgeSink, matrix: &'a MatrixSource<'a>) -> Result<Option<Self>> {
        let label_ids = matrix
            .labels
            .as_ref()
            .map(|labels| labels.intern_unique_labels(&sink.loader.interner))
            .transpose()?;
        if let Some(label_count) = label_ids.as_ref().map(Vec::len)
            && label_count != matrix.dimension
        {
            bail!(
                "the matrix requires one label per row; got {label_count} labels for {} rows",
                matrix.dimension
            );
        }
        let numbering = RowNumbering {
            first_label: 0,
            row_count: matrix.dimension as u64,
            is_dense: matches!(matrix.storage, MatrixStorage::Dense),
        };
        let row_labels = RowLabels::resolve(sink, label_ids, numbering)?;
        Self::open_with_labels(sink, matrix, row_labels, false)
    }

    /// Like [`Self::open`], with `row_labels` already resolved.
    fn open_with_labels(
        sink: &mut EdgeSink,
        matrix: &'a MatrixSource<'a>,
        row_labels: RowLabels,
        is_upper_triangle: bool,
    ) -> Result<Option<Self>> {
        let fast_path_directedness = dense::try_read_matrix(sink, matrix, &row_labels)?;
        let options = sink.options();
        let may_have_missing_triangle =
            fast_path_directedness.is_none() && options.drop_missing && !options.bipartite;
        let missing_triangle =
            may_have_missing_triangle.then(|| matrix.find_missing_triangle()).flatten();
        let mut symmetry_hash = None;
        let directedness = match fast_path_directedness {
            Some(directedness) => directedness,
            None if is_upper_triangle => Directedness::Symmetric,
            None if options.bipartite || missing_triangle.is_some() => Directedness::Triangular,
            None if matrix.is_sample_symmetric() == Some(true) => {
                symmetry_hash = Some(SymmetryHash::new());
                Directedness::Symmetric
            }
            None => detect_directedness(sink, matrix)?,
        };
        let statistics = sink.worker.statistics_mut();
        statistics.directedness = statistics.directedness.max(directedness);
        statistics.precision = statistics.precision.max(Some(matrix.values.precision()));
        statistics.layout = format!("{0} x {0} matrix", matrix.dimension);
        let is_symmetric = directedness == Directedness::Symmetric;
        Ok(fast_path_directedness.is_none().then_some(Self {
            matrix,
            row_labels,
            is_symmetric,
            missing_triangle,
            symmetry_hash,
            progress: Mutex::default(),
        }))
    }

    pub fn split_into_tasks(&self) -> Vec<Range<u64>> {
        let (dimension, entry_count) = (self.matrix.dimension, self.matrix.count_entries());
        split_range(
            0..dimension as u64,
            dimension.div_ceil(entry_count.div_ceil(ENTRIES_PER_TASK).max(1)) as u64,
        )
    }

    /// Reads `rows`. Each row must be passed to exactly one call.
    pub fn read_rows(&self, sink: &mut EdgeSink, rows: Range<usize>) -> Result<()> {
        let mut hash = 0u64;
        self.for_each_batch(sink, rows.clone(), |sink, entries| {
            if let Some(symmetry_hash) = self.symmetry_hash {
                hash = hash.wrapping_add(vectorised!(symmetry_hash.hash_entries(entries)));
            }
            entries.emit_edges(sink, &self.row_labels, self.is_symmetric, self.missing_triangle)
        })?;
        let (row_count, hash) = {
            let mut progress = self.progress.lock().unwrap();
            *progress = (progress.0 + rows.len(), progress.1.wrapping_add(hash));
            *progress
        };
        if row_count == self.matrix.dimension && hash != 0 {
            self.read_lower_triangle_if_directed(sink)?;
        }
        Ok(())
    }

    /// Completes a matrix that was read as symmetric, but is not exactly symmetric.
    fn read_lower_triangle_if_directed(&self, sink: &mut EdgeSink) -> Result<()> {
        let directedness = detect_directedness(sink, self.matrix)?;
        if directedness == Directedness::Symmetric {
            return Ok(());
        }
        let statistics = sink.worker.statistics_mut();
        statistics.directedness = statistics.directedness.max(directedness);
        let mut lower = EntryBuffer::default();
        self.for_each_batch(sink, 0..self.matrix.dimension, |sink, entries| {
            lower.clear();
            for (row, column, weight) in entries.iter() {
                // The first pass has emitted the missing weights of both triangles.
                if row > column && !weight.is_nan() {
                    lower.rows.push(row);
                    lower.columns.push(column);
                    lower.weights.push(weight);
                }
            }
            lower.as_batch().emit_edges(sink, &self.row_labels, false, None)
        })
    }

    fn for_each_batch(
        &self,
        sink: &mut EdgeSink,
        mut rows: Range<usize>,
        mut visit: impl FnMut(&mut EdgeSink, EntryBatch) -> Result<()>,
    ) -> Result<()> {
        let mut buffer = EntryBuffer::default();
        while !rows.is_empty() {
            let buffer = &mut buffer;
            let mut entries = vectorised!(self.matrix.read_batch(&mut rows, buffer))
                .ok_or_else(make_corrupt_matrix_error)?;
            if self.matrix.transposed {
                std::mem::swap(&mut entries.rows, &mut entries.columns);
            }
            sink.batch.precision = self.matrix.values.precision();
            visit(sink, entries)?;
        }
        Ok(())
    }
}

impl MatrixSource<'_> {
    /// Consumes rows from the front of `rows` until about `ENTRIES_PER_BATCH` entries are read.
    /// Returns `None` if an index is out of range.
    #[inline(always)]
    pub(super) fn read_batch<'a>(
        &'a self,
        rows: &mut Range<usize>,
        buffer: &'a mut EntryBuffer,
    ) -> Option<EntryBatch<'a>> {
        let dimension = self.dimension;
        let MatrixStorage::Csr { row_offsets, columns } = self.storage else {
            buffer.clear();
            while buffer.rows.len() < ENTRIES_PER_BATCH
                && let Some(row) = rows.next()
            {
                let offset = buffer.weights.len();
                self.values.gather_into(
                    (row * dimension..(row + 1) * dimension).into(),
                    &mut buffer.weights,
                )?;
                let nonzero_count = drop_zeros(&mut buffer.weights[offset..], &mut buffer.columns);
                buffer.weights.truncate(offset + nonzero_count);
                buffer.rows.resize(offset + nonzero_count, row as u32);
            }
            return Some(buffer.as_batch());
        };
        let (first_entry, mut entry_count) = (row_offsets.get(rows.start)?, 0);
        buffer.rows.resize(buffer.rows.len().max(ENTRIES_PER_BATCH + 32), 0);
        while entry_count < ENTRIES_PER_BATCH
            && let Some(row) = rows.next()
        {
            let end = row_offsets
                .get(row + 1)?
                .checked_sub(first_entry)
                .filter(|&end| end >= entry_count)?;
            // Most rows are short, so a fixed-length fill is cheaper than a variable-length loop.
            buffer.rows[entry_count..][..32].fill(row as u32);
            if end > entry_count + 32 {
                columns.get(first_entry + end - 1)?;
                buffer.rows.resize(buffer.rows.len().max(end), 0);
                buffer.rows[entry_count..end].fill(row as u32);
            }
            entry_count = end;
        }
        let entry_range = first_entry..first_entry + entry_count;
        let columns = columns.narrow_to_u32(entry_range.clone(), &mut buffer.columns)?;
        let weights = match self.values {
            NumericArray::F64(values) => values.get(entry_range)?,
            values => {
                buffer.weights.clear();
                values.gather_into(entry_range.into(), &mut buffer.weights)?;
                &buffer.weights
            }
        };
        let max_column = columns.iter().fold(0, |max_column, &column| column.max(max_column));
        ((max_column as usize) < dimension).then_some(EntryBatch {
            rows: &buffer.rows[..entry_count],
            columns,
            weights,
        })
    }
}

/// Moves the nonzero `weights` to the front, appends their indices to `columns`, and returns their
/// count.
#[inline(always)]
fn drop_zeros(weights: &mut [f64], columns: &mut Vec<u32>) -> usize {
    let mut nonzero_count = 0;
    for start in (0..weights.len()).step_by(64) {
        let block = weights[start..].iter().take(64).enumerate();
        let nonzero = block.fold(0, |bits, (bit, &weight)| bits | u64::from(weight != 0.0) << bit);
        columns.extend(crate::bitwise::iter_word_ones(nonzero).map(|bit| {
            weights[nonzero_count] = weights[start + bit];
            nonzero_count += 1;
            (start + bit) as u32
        }));
    }
    nonzero_count
}
