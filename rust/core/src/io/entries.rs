//! Converts batches of matrix entries to edges, independently of the storage format.

use super::matrix_source::MatrixTriangle;
use super::metadata::RowNumbering;
use super::sink::EdgeSink;
use crate::Result;
use crate::error::bail;
use crate::labels::{DIRECT_LABEL_LIMIT, Label};
use crate::limits::MAX_VERTICES;
use crate::runtime::simd::{prefetch, vectorised};
use fearless_simd::prelude::*;
use fearless_simd::{Simd, u32x16};

/// The mapping from matrix rows to vertex labels.
pub enum RowLabels {
    /// Row `i` has the integer label `i` plus this offset.
    Consecutive(u64),
    /// The label id of each row.
    Explicit(Vec<u32>),
}

impl RowLabels {
    /// Uses `matrix_label_ids` if present, then the labels in `vertices=` if there is one per row,
    /// and otherwise the row numbers.
    pub fn resolve(
        sink: &mut EdgeSink,
        matrix_label_ids: Option<Vec<u32>>,
        numbering: RowNumbering,
    ) -> Result<Self> {
        let RowNumbering { first_label, row_count, .. } = numbering;
        if row_count > MAX_VERTICES {
            bail!(
                Limit,
                [],
                "the matrix has {row_count} rows, which exceeds the limit of {MAX_VERTICES} \
                 vertices"
            );
        }
        if sink.options().bipartite {
            return Self::resolve_bipartite(
                sink,
                matrix_label_ids,
                first_label..first_label + row_count,
            );
        }
        let is_row_number = |label_id: &u32| {
            label_id.is_multiple_of(2)
                && (first_label..first_label + row_count).contains(&u64::from(label_id / 2))
        };
        let declared = (sink.loader.declared_label_ids.as_ref()).filter(|label_ids| {
            label_ids.len() as u64 == row_count && !label_ids.iter().all(is_row_number)
        });
        if let Some(label_ids) = matrix_label_ids.or_else(|| declared.cloned()) {
            sink.worker.vertices_mut().referenced.extend(&label_ids);
            return Ok(Self::Explicit(label_ids));
        }
        sink.worker.vertices_mut().add_row_numbers(&(first_label..first_label + row_count));
        sink.worker.statistics_mut().numbering = Some(numbering);
        Ok(Self::Consecutive(first_label))
    }

    /// Resolves the labels of a bipartite matrix, where each label denotes one vertex in each of
    /// the two vertex sets.
    fn resolve_bipartite(
        sink: &mut EdgeSink,
        matrix_label_ids: Option<Vec<u32>>,
        rows: std::ops::Range<u64>,
    ) -> Result<Self> {
        let interner = &sink.loader.interner;
        let label_ids = matrix_label_ids.map_or_else(
            || interner.intern_labels(rows.map(|row| Label::Integer(row.into()))),
            Ok,
        )?;
        let mut id_pairs: Vec<_> = label_ids.iter().map(|&label_id| [label_id; 2]).collect();
        interner.add_bipartite_prefixes(&mut id_pairs, &mut sink.batch.pending_labels)?;
        sink.worker.vertices_mut().referenced.extend(id_pairs.as_flattened());
        Ok(Self::Explicit(label_ids))
    }
}

/// Reusable storage for entries that must be converted to form an [`EntryBatch`].
#[derive(Default)]
pub struct EntryBuffer {
    pub rows: Vec<u32>,
    pub columns: Vec<u32>,
    pub weights: Vec<f64>,
}

impl EntryBuffer {
    pub fn as_batch(&self) -> EntryBatch<'_> {
        EntryBatch { rows: &self.rows, columns: &self.columns, weights: &self.weights }
    }

    pub fn clear(&mut self) {
        self.columns.clear();
        self.weights.clear();
        self.rows.clear();
    }
}

/// A batch of matrix entries in coordinate format, possibly with explicit zeros.
#[derive(Clone, Copy)]
pub struct EntryBatch<'a> {
    pub rows: &'a [u32],
    pub columns: &'a [u32],
    pub weights: &'a [f64],
}

/// Returns the items after the last full chunk of 16, padded with zeros.
#[inline(always)]
fn pad_remainder(items: &[u32]) -> [u32; 16] {
    let (tail, mut padded) = (items.as_chunks::<16>().1, [0; 16]);
    padded[..tail.len()].copy_from_slice(tail);
    padded
}

impl EntryBatch<'_> {
    #[inline(always)]
    pub fn has_unit_weights(&self) -> bool {
        self.weights.iter().fold(true, |all, &weight| all & (weight == 1.0))
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (u32, u32, f64)> {
        let coordinates = self.rows.iter().zip(self.columns);
        coordinates.zip(self.weights).map(|((&row, &column), &weight)| (row, column, weight))
    }

    /// Overwrites `edges` with the coordinates of the entries whose value in `flags` is nonzero.
    #[inline(always)]
    fn select_coordinates<S: Simd>(&self, simd: S, flags: &[u32], edges: &mut Vec<[u32; 2]>) {
        let (len, mut selected_count) = (flags.len(), 0);
        edges.resize(len + 16, [0; 2]);
        let output = &mut edges[..];
        let mut compress_chunk = std::convert::identity(
            #[inline(always)]
            |flags: &[u32; 16], rows: &[u32; 16], columns: &[u32; 16]| {
                let mask = u32x16::from_slice(simd, flags).simd_ne(0);
                let rows = u32x16::from_slice(simd, rows).compress(mask);
                let (low, high) = rows.interleave(u32x16::from_slice(simd, columns).compress(mask));
                let output = output[selected_count..][..16].as_flattened_mut();
                low.store_slice(&mut output[..16]);
                high.store_slice(&mut output[16..]);
                selected_count += mask.to_bitmask().count_ones() as usize;
            },
        );
        let coordinates = self.rows.as_chunks().0.iter().zip(self.columns.as_chunks().0);
        for (chunk_index, (flags, (rows, columns))) in
            flags.as_chunks().0.iter().zip(coordinates).enumerate()
        {
            // In a sparse matrix, the next batch directly follows this one in memory.
            prefetch(self.weights, len + 16 * chunk_index);
            prefetch(self.weights, len + 16 * chunk_index + 8);
            prefetch(self.rows, len + 16 * chunk_index);
            prefetch(self.columns, len + 16 * chunk_index);
            compress_chunk(flags, rows, columns);
        }
        compress_chunk(
            &pad_remainder(flags),
            &pad_remainder(self.rows),
            &pad_remainder(self.columns),
        );
        edges.truncate(selected_count);
    }

    /// Sends the nonzero entries to `sink`. Skips `missing_triangle`, and the lower triangle if
    /// `is_symmetric`.
    pub fn emit_edges(
        self,
        sink: &mut EdgeSink,
        row_labels: &RowLabels,
        is_symmetric: bool,
        missing_triangle: Option<MatrixTriangle>,
    ) -> Result<()> {
        let (rules, has_diagonal) = (&sink.loader.weight_rules, sink.options().bipartite);
        let are_ones = vectorised!(self.has_unit_weights());
        if !(are_ones && rules.is_valid(1.0) || vectorised!(rules.are_all_valid(self.weights))) {
            for (row, column, weight) in
                self.iter().filter(|(row, column, _)| row != column || has_diagonal)
            {
                let location = || format!("entry [{row}, {column}] (counting from 0)");
                rules.validate_weight(weight).map_err(|error| error.with_location(location()))?;
            }
        }
        let batch = &mut *sink.batch;
        let (has_upper, has_lower) = (
            missing_triangle != Some(MatrixTriangle::Upper),
            missing_triangle != Some(MatrixTriangle::Lower) && !is_symmetric,
        );
        let flags = batch.flags.resize_scratch(self.rows.len());
        vectorised!(for (flag, (row, column, weight)) in flags.iter_mut().zip(self.iter()) {
            let is_included = ((row >= column) | has_upper)
                & ((row <= column) | has_lower | (is_symmetric & weight.is_nan()));
            *flag = u32::from((weight != 0.0) & is_included);
        });
        vectorised!(simd => self.select_coordinates(simd, flags, &mut batch.edges));
        if !are_ones {
            batch.weights.resize(batch.edges.len() + 1, 0.0);
            let mut selected_count = 0;
            for (&weight, &flag) in self.weights.iter().zip(&*flags) {
                batch.weights[selected_count] = weight;
                selected_count += flag as usize;
            }
            batch.weights.pop();
        }
        let endpoints = batch.edges.as_flattened_mut();
        vectorised!(match row_labels {
            RowLabels::Explicit(label_ids) =>
                endpoints.iter_mut().for_each(|endpoint| *endpoint = label_ids[*endpoint as usize]),
            RowLabels::Consecutive(first_label)
                if u64::from(endpoints.iter().fold(0, |bits, endpoint| bits | endpoint))
                    + first_label
                    < DIRECT_LABEL_LIMIT =>
            {
                endpoints
                    .iter_mut()
                    .for_each(|endpoint| *endpoint = 2 * (*endpoint + *first_label as u32));
            }
            RowLabels::Consecutive(first_label) => {
                for (index, endpoint) in endpoints.iter_mut().enumerate() {
                    *endpoint = batch.pending_labels.encode_or_enqueue(
                        Label::Integer((u64::from(*endpoint) + first_label).into()),
                        index,
                    );
                }
            }
        });
        sink.commit_batch()
    }
}
