//! Filters that can run only after all rows are read: transforming the combined weight of duplicate
//! edges, and excluding an edge whose pair has a missing value, or whose endpoint is absent, in
//! some graph.
//!
//! Runs are never modified, so each pass filters its batches. An initial pass computes a
//! [`FilterSummary`] of the values that are unknown at read time: the maximum weight, and the
//! vertices that remain non-isolated.

use super::edge_batch::RawEdgeBatch;
use super::{EdgeRun, StoreSchema, sweep};
use crate::bitwise::{count_all_ones, iter_word_ones};
use crate::labels::LabelIdSet;
use crate::runtime::simd::vectorised;
use crate::{Result, Runtime};
use serde::{Deserialize, Serialize};

/// The reason for dropping an arc.
#[derive(Clone, Copy)]
pub(super) enum DropReason {
    BelowThreshold,
    Excluded,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FilterSummary {
    /// The number of arcs per graph that are below the threshold.
    pub(crate) below_threshold_counts: Vec<u64>,
    /// The number of arcs per graph that have a missing value or an unshared endpoint.
    pub(crate) excluded_counts: Vec<u64>,
    pub(crate) non_isolated: LabelIdSet,
    pub(crate) range: WeightSummary,
}

impl FilterSummary {
    pub(super) fn new(graph_count: usize) -> Self {
        Self {
            below_threshold_counts: vec![0; graph_count],
            excluded_counts: vec![0; graph_count],
            non_isolated: LabelIdSet::default(),
            range: WeightSummary::default(),
        }
    }

    /// Adds retained `records` of `stride` words, whose keys must contain label ids.
    pub(super) fn add_records(&mut self, records: &[u64], stride: usize, weights: &[f64]) {
        let keys = records.iter().step_by(stride);
        self.non_isolated
            .extend(&keys.flat_map(|&key| [(key >> 32) as u32, key as u32]).collect::<Vec<_>>());
        self.range.merge(vectorised!(WeightSummary::from_values(weights)));
    }
}

/// Summary statistics of a set of edge weights.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct WeightSummary {
    max_abs: f64,
    /// Whether any value is neither 0 nor 1.
    is_weighted: bool,
}

impl WeightSummary {
    #[inline(always)]
    pub(crate) fn from_values(values: &[f64]) -> Self {
        // Compare bit patterns as integers, so that the loop is vectorised. NaN then ranks highest.
        let max_abs = values.iter().fold(0, |max_abs, value| value.abs().to_bits().max(max_abs));
        let is_weighted =
            values.iter().fold(false, |any, &value| any | (value != 0.0) & (value != 1.0));
        Self { max_abs: f64::from_bits(max_abs), is_weighted }
    }

    pub(crate) const UNIT_WEIGHTS: Self = Self { max_abs: 1.0, is_weighted: false };

    #[inline(always)]
    pub(crate) fn merge(&mut self, other: Self) {
        self.max_abs = f64::from_bits(self.max_abs.to_bits().max(other.max_abs.to_bits()));
        self.is_weighted |= other.is_weighted;
    }

    /// Returns the maximum absolute value, or `None` if all values are 0 or 1.
    pub(crate) fn max_abs_weight(self) -> Option<f64> {
        self.is_weighted.then_some(self.max_abs)
    }

    /// Returns whether every value is non-NaN and at most `bound` in magnitude.
    pub(crate) fn is_within(self, bound: f64) -> bool {
        self.max_abs <= bound
    }
}

impl StoreSchema {
    pub(super) fn needs_filtering(&self) -> bool {
        self.deferred_transform.is_some()
            || !self.missing_pair_keys.is_empty()
            || self.vertex_set.is_restricted()
    }

    /// Filters a batch in place, and calls `on_drop` with the graph index of each dropped arc.
    #[inline(always)]
    pub(super) fn filter_edges<'a>(
        &self,
        RawEdgeBatch { records, weights }: RawEdgeBatch<'a>,
        mut on_drop: impl FnMut(usize, DropReason),
    ) -> Result<RawEdgeBatch<'a>> {
        let (stride, graph_count) = (self.shape.stride(), self.shape.graph_count());
        let (mut output_words, mut read_index, mut write_index) = (0, 0, 0);
        for start in (0..records.len()).step_by(stride) {
            let key = records[start];
            let is_included = self.vertex_set.retains_edge([(key >> 32) as u32, key as u32])
                && self.missing_pair_keys.binary_search(&key).is_err();
            for (word_index, word) in records[start + 1..start + stride].iter_mut().enumerate() {
                for word_bit in iter_word_ones(*word) {
                    let (bit, mut value) = (
                        64 * word_index + word_bit,
                        weights.get(read_index).copied().unwrap_or(1.0),
                    );
                    let graph_index = if bit < graph_count { bit } else { bit - graph_count };
                    read_index += 1;
                    if is_included && let Some(transform) = &self.deferred_transform {
                        value = (transform
                            .checked_apply(value, self.graphs[graph_index].precision))
                        .map_err(|error| self.add_edge_location(error, bit, key))?;
                    }
                    if !is_included || value == 0.0 {
                        on_drop(
                            graph_index,
                            if is_included {
                                DropReason::BelowThreshold
                            } else {
                                DropReason::Excluded
                            },
                        );
                        *word ^= 1 << word_bit;
                    } else if let Some(output) = weights.get_mut(write_index) {
                        *output = value;
                        write_index += 1;
                    }
                }
            }
            if count_all_ones(&records[start + 1..start + stride]) > 0 {
                records.copy_within(start..start + stride, output_words);
                output_words += stride;
            }
        }
        Ok(RawEdgeBatch {
            records: &mut records[..output_words],
            weights: &mut weights[..write_index],
        })
    }

    /// Runs the filters over `runs`, and returns one summary per thread.
    pub fn summarize_filtered_edges(
        &self,
        runtime: &Runtime,
        runs: &[EdgeRun],
    ) -> Result<Vec<FilterSummary>> {
        let init = || FilterSummary::new(self.shape.graph_count());
        sweep::fold_runs(runtime, runs, self, init, |summary, raw_batch| {
            let filtered =
                vectorised!(self.filter_edges(raw_batch, |graph_index, reason| match reason {
                    DropReason::BelowThreshold => summary.below_threshold_counts[graph_index] += 1,
                    DropReason::Excluded => summary.excluded_counts[graph_index] += 1,
                }))?;
            summary.add_records(filtered.records, self.shape.stride(), filtered.weights);
            Ok(())
        })
    }
}
