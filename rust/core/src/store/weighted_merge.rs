//! Merges arcs that may have weights.
//!
//! [`EdgeMerger`] first computes the masks, which determine the output index of each weight. An
//! output index that is already occupied indicates a duplicate edge.

use super::edge_batch::RawEdgeBatch;
use super::merge::{EdgeMerger, MaskBitPositions};
use super::run::RunSegment;
use super::{DuplicatePolicy, StoreSchema};
use crate::bitwise::{count_all_ones, count_ones_in_range};
use crate::runtime::simd::{prefetch, vectorised};
use crate::{Error, ErrorKind, Hint, Result};

/// Integers up to this magnitude sum exactly, and therefore in any order, for any feasible number
/// of duplicates.
const MAX_EXACT_SUMMAND: f64 = (1 << 16) as f64;

pub struct WeightedMerger<'a> {
    schema: &'a StoreSchema,
    mask_positions: &'a [MaskBitPositions],
    merger: EdgeMerger,
    /// All arcs inserted since the last reset.
    arcs: Vec<u64>,
    weights: Vec<f64>,
    /// The graph index and the end offset in `arcs` of each inserted segment.
    batches: Vec<(usize, usize)>,
    /// The offset of each arc's record.
    record_offsets: Vec<u32>,
    /// Scratch space for [`EdgeMerger::find_record_offsets`].
    displaced: Vec<usize>,
    /// The offset in `values` of each record's first weight.
    value_offsets: Vec<u32>,
    values: Vec<f64>,
    /// Output indices and weights, which are summed in sorted order for reproducibility.
    summands: Vec<(usize, f64)>,
}

impl<'a> WeightedMerger<'a> {
    pub fn new(
        schema: &'a StoreSchema,
        mask_positions: &'a [MaskBitPositions],
        use_huge_pages: bool,
    ) -> Self {
        Self {
            schema,
            mask_positions,
            merger: EdgeMerger::new(schema.shape.stride(), use_huge_pages),
            arcs: Vec::new(),
            weights: Vec::new(),
            batches: Vec::new(),
            record_offsets: Vec::new(),
            displaced: Vec::new(),
            value_offsets: Vec::new(),
            values: Vec::new(),
            summands: Vec::new(),
        }
    }

    fn has_weights(&self) -> bool {
        self.schema.max_abs_weight.is_some() || self.schema.deferred_transform.is_some()
    }

    pub fn reset(&mut self, expected_count: usize) {
        self.merger.reset(expected_count);
        self.arcs.clear();
        self.weights.clear();
        self.batches.clear();
    }

    /// Inserts `segment`, and prefetches `upcoming`, which is the input of the next call.
    #[inline(always)]
    pub fn insert(&mut self, segment: RunSegment, mut upcoming: &[u64]) {
        let (mut arcs, start) = (segment.words, self.arcs.len());
        if segment.is_weighted || self.has_weights() {
            (0..upcoming.len()).step_by(8).for_each(|index| prefetch(upcoming, index));
            segment.append_to(&mut self.arcs, &mut self.weights);
            self.batches.push((segment.graph_index, self.arcs.len()));
            (arcs, upcoming) = (&self.arcs[start..], &[]);
        }
        self.merger.insert(arcs, upcoming, self.mask_positions[segment.graph_index]);
    }

    pub fn finish(&mut self) -> Result<RawEdgeBatch<'_>> {
        if self.has_weights() {
            // The first arm is specialized for single-word masks.
            vectorised!(match self.schema.shape.stride() {
                2 => self.scatter_weights(2),
                stride => self.scatter_weights(stride),
            })?;
        }
        Ok(RawEdgeBatch { records: self.merger.flush_records(), weights: &mut self.values })
    }

    #[inline(always)]
    fn scatter_weights(&mut self, stride: usize) -> Result<()> {
        self.value_offsets.resize(self.merger.flush_records().len() / stride, 0);
        self.merger.find_record_offsets(&self.arcs, &mut self.record_offsets, &mut self.displaced);
        let (records, mut value_count) = (&*self.merger.flush_records(), 0);
        for (offset, record) in self.value_offsets.iter_mut().zip(records.chunks_exact(stride)) {
            *offset = value_count as u32;
            value_count += count_all_ones(&record[1..]) as usize;
        }
        let duplicate_policy =
            self.schema.deferred_transform.and_then(|transform| transform.duplicate_policy);
        self.values.clear();
        self.values.resize(
            value_count,
            if duplicate_policy == Some(DuplicatePolicy::Sum) { 0.0 } else { f64::NAN },
        );
        let (value_offsets, values, mut start) = (&self.value_offsets[..], &mut self.values[..], 0);
        for &(graph_index, end) in &self.batches {
            let (weighted_arcs, mask_positions) = (
                self.arcs[start..end].iter().zip(&self.weights[start..end]),
                self.mask_positions[graph_index],
            );
            let bit_count = 1 + usize::from(mask_positions[0][0] != mask_positions[0][1]);
            for ((&arc, &weight), &record_offset) in
                weighted_arcs.zip(&self.record_offsets[start..end])
            {
                let (value_offset, mask) = (
                    value_offsets[record_offset as usize / stride],
                    &records[record_offset as usize + 1..][..stride - 1],
                );
                for &bit in &mask_positions[arc as usize & 1][..bit_count] {
                    let value_index = (value_offset + count_ones_before(mask, bit)) as usize;
                    let value = &mut values[value_index];
                    match duplicate_policy {
                        // The comparison is false for NaN, which marks an unoccupied index.
                        None if (*value - weight).abs() > 0.0 => {
                            return Err(self.schema.add_edge_location(
                                make_duplicate_weight_error(*value, weight),
                                bit,
                                arc >> 1,
                            ));
                        }
                        None => *value = weight,
                        Some(DuplicatePolicy::Max) => *value = value.max(weight),
                        Some(DuplicatePolicy::Sum)
                            if weight.abs() <= MAX_EXACT_SUMMAND && weight.fract() == 0.0 =>
                        {
                            *value += weight
                        }
                        Some(DuplicatePolicy::Sum) => self.summands.push((value_index, weight)),
                    }
                }
            }
            start = end;
        }
        self.summands.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        self.summands
            .drain(..)
            .for_each(|(value_index, weight)| self.values[value_index] += weight);
        Ok(())
    }
}

/// Counts the set bits of `mask` below position `bit`.
#[inline(always)]
fn count_ones_before(mask: &[u64], bit: usize) -> u32 {
    match mask {
        [word] => (word & !(u64::MAX << bit)).count_ones(),
        _ => count_ones_in_range(mask, 0, bit + 1) - 1,
    }
}

#[cold]
fn make_duplicate_weight_error(first_weight: f64, second_weight: f64) -> Error {
    Error::input(
        ErrorKind::Ambiguous,
        vec![
            Hint::new("repeats").with_value("'sum'").with_suffix("to sum them"),
            Hint::new("repeats").with_value("'max'").with_suffix("to keep the maximum"),
            Hint::new("transform").with_value("'binary'").with_suffix("to ignore weights"),
        ],
        format!(
            "duplicate edges have unequal weights, {} and {}",
            first_weight.min(second_weight),
            first_weight.max(second_weight)
        ),
    )
}
