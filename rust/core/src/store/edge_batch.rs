//! Batches of merged vertex pairs, which are the input of the kernels.

use super::StoreShape;
use crate::bitwise::{count_all_ones, count_ones_in_range};
use crate::hash::pack_pair_key;
use crate::labels::{VertexIndexMap, find_rank};
use crate::runtime::simd::vectorised;

/// Approximate number of pairs per batch, chosen so that their hash table fits in the L2 cache.
pub(super) const PAIRS_PER_BATCH: usize = 1 << 14;

/// Records of `stride` words each: a pair key, followed by the pair's graph mask.
#[derive(Clone, Copy)]
pub(crate) struct EdgeBatch<'a> {
    pub(super) records: &'a [u64],
    /// One weight per set bit of each mask, or empty if the graphs are unweighted.
    pub(super) weights: &'a [f64],
    pub(super) stride: usize,
}

/// Reusable storage for the result of [`EdgeBatch::select_pairs`].
#[derive(Default)]
pub(crate) struct BatchBuffer {
    records: Vec<u64>,
    weights: Vec<f64>,
}

impl<'a> EdgeBatch<'a> {
    /// Creates an unweighted batch. Each record has `stride` words: the key, then the mask.
    pub fn new(records: &'a [u64], stride: usize) -> Self {
        Self { records, weights: &[], stride }
    }

    /// Calls `visit` like [`Self::for_each_pair`], and also passes the weights of the mask's set
    /// bits in order. The weights are empty if the graphs are unweighted.
    #[inline(always)]
    pub fn for_each_weighted_pair(&self, mut visit: impl FnMut(u32, u32, &[u64], &[f64])) {
        for (record, weights) in self.iter() {
            visit((record[0] >> 32) as u32, record[0] as u32, &record[1..], weights);
        }
    }

    /// Equivalent to [`Self::for_each_weighted_pair`], but compiles a second copy of `visit` for
    /// single-word masks without weights, which is about twice as fast.
    #[inline(always)]
    pub fn for_each_pair_specialized(&self, mut visit: impl FnMut(u32, u32, &[u64], &[f64])) {
        if self.stride > 2 || !self.weights.is_empty() {
            return self.for_each_weighted_pair(visit);
        }
        for &[key, mask] in self.records.as_chunks().0 {
            visit((key >> 32) as u32, key as u32, &[mask], &[]);
        }
    }

    /// Returns the pairs that satisfy `is_selected`, whose result need not be predictable.
    #[inline(always)]
    pub fn select_pairs<'b>(
        &self,
        BatchBuffer { records, weights }: &'b mut BatchBuffer,
        is_selected: impl Fn(u32, u32, &[u64], &[f64]) -> bool,
    ) -> EdgeBatch<'b> {
        records.resize(records.len().max(self.records.len()), 0);
        weights.clear();
        let (output, mut len) = (&mut records[..], 0);
        self.for_each_pair_specialized(
            #[inline(always)]
            |low, high, mask, pair_weights| {
                let is_selected = is_selected(low, high, mask, pair_weights);
                output[len] = pack_pair_key(low, high);
                output[len + 1..][..mask.len()].copy_from_slice(mask);
                len += (1 + mask.len()) * usize::from(is_selected);
                if !pair_weights.is_empty() && is_selected {
                    weights.extend_from_slice(pair_weights);
                }
            },
        );
        EdgeBatch { records: &records[..len], weights, stride: self.stride }
    }

    /// Iterates over each pair's record and weights, as in [`Self::for_each_weighted_pair`].
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (&'a [u64], &'a [f64])> + use<'a> {
        let mut weights = self.weights;
        self.records.chunks_exact(self.stride).map(
            #[inline(always)]
            move |record| {
                let weight_count = if let [_, mask] = record {
                    mask.count_ones().into()
                } else {
                    count_all_ones(&record[1..])
                };
                let pair_weights;
                (pair_weights, weights) =
                    weights.split_at(weights.len().min(weight_count as usize));
                (record, pair_weights)
            },
        )
    }

    /// Iterates over the lower and the higher vertex of each pair.
    #[inline(always)]
    pub fn iter_endpoints(&self) -> impl Iterator<Item = (u32, u32)> + use<'a> {
        self.records
            .chunks_exact(self.stride)
            .map(|record| ((record[0] >> 32) as u32, record[0] as u32))
    }

    /// Calls `visit` with the lower vertex, the higher vertex and the mask of each pair.
    #[inline(always)]
    pub fn for_each_pair(&self, mut visit: impl FnMut(u32, u32, &[u64])) {
        if self.stride == 2 {
            // This loop is specialized for single-word masks.
            for &[key, mask] in self.records.as_chunks().0 {
                visit((key >> 32) as u32, key as u32, &[mask]);
            }
        } else {
            for record in self.records.chunks_exact(self.stride) {
                visit((record[0] >> 32) as u32, record[0] as u32, &record[1..]);
            }
        }
    }
}

/// A mutable batch as produced by a store, whose keys contain label ids.
pub(super) struct RawEdgeBatch<'a> {
    pub records: &'a mut [u64],
    pub weights: &'a mut [f64],
}

impl RawEdgeBatch<'_> {
    /// Replaces the label ids in the keys with vertex indices.
    pub fn map_to_vertex_indices(&mut self, shape: &StoreShape, index_map: &VertexIndexMap) {
        let mut weights = &mut *self.weights;
        if let Some(ranks) = index_map.as_monotonic() {
            return vectorised!(for record in self.records.chunks_exact_mut(shape.stride()) {
                let (low, high) = ((record[0] >> 32) as u32, record[0] as u32);
                record[0] = pack_pair_key(find_rank(ranks, low), find_rank(ranks, high));
            });
        }
        vectorised!(for record in self.records.chunks_exact_mut(shape.stride()) {
            let (source, target) = (
                index_map.get_index((record[0] >> 32) as u32),
                index_map.get_index(record[0] as u32),
            );
            record[0] = pack_pair_key(source.min(target), source.max(target));
            if !shape.directed {
                continue;
            }
            let mask = &mut record[1..];
            if !weights.is_empty() {
                let pair_weights;
                (pair_weights, weights) =
                    std::mem::take(&mut weights).split_at_mut(count_all_ones(mask) as usize);
                if source > target {
                    pair_weights
                        .rotate_left(count_ones_in_range(mask, 0, shape.graph_count()) as usize);
                }
            }
            if source > target {
                shape.swap_directions(mask);
            }
        });
    }
}
