//! Classifies each edge as removed, added, changed or unchanged, and counts the classes.

use crate::bitwise::{count_ones_in_range, iter_word_ones};
use crate::linalg::StoreView;
use crate::linalg::masks::sum_count_vectors;
use crate::runtime::simd::vectorised;
use crate::store::VertexIdMode;
use crate::{Result, Runtime};
use std::ops::Range;

/// The number of vertex ranges that threads update independently.
const VERTEX_BAND_COUNT: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Removed,
    Added,
    /// The edge is in both graphs, with different weights.
    Changed,
    Unchanged,
}

pub const CHANGE_COUNT: usize = 4;

/// The meaning of one bit of a pair's mask.
#[derive(Clone, Copy)]
struct MaskBit {
    type_index: u32,
    is_new: bool,
    is_reversed: bool,
    /// The bit of the same edge on the other side, if that side has this type.
    counterpart: Option<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct ClassifiedEdge {
    pub change: Change,
    pub type_index: u32,
    /// Whether the edge points from the pair's higher vertex to its lower vertex.
    pub is_reversed: bool,
    /// The old and the new weight. They are equal unless `change` is `Changed`.
    pub weights: [f64; 2],
}

pub struct EdgeDiff {
    pub(super) view: StoreView,
    pub(super) type_count: usize,
    mask_bits: Vec<MaskBit>,
}

impl EdgeDiff {
    /// `old_types` and `new_types` hold the type index of each stored graph, and are distinct
    /// within a side. The old graphs precede the new graphs in the store.
    pub fn new(view: StoreView, old_types: &[u32], new_types: &[u32]) -> Self {
        let (types, graph_count) = ([old_types, new_types].concat(), view.shape.graph_count());
        assert_eq!(types.len(), graph_count, "every graph must have a type index");
        let type_count = types.iter().max().map_or(0, |&max_index| max_index as usize + 1);
        let mut graphs_by_type = vec![[None; 2]; type_count];
        for (graph, &type_index) in types.iter().enumerate() {
            graphs_by_type[type_index as usize][usize::from(graph >= old_types.len())] =
                Some(graph);
        }
        let mask_bits = (0..view.shape.directions_per_pair() * graph_count).map(|bit| {
            let graph = bit % graph_count;
            let (type_index, is_new) = (types[graph], graph >= old_types.len());
            let other_graph = graphs_by_type[type_index as usize][usize::from(!is_new)];
            let counterpart = other_graph.map(|other_graph| (bit - graph + other_graph) as u32);
            MaskBit { type_index, is_new, is_reversed: bit >= graph_count, counterpart }
        });
        Self { mask_bits: mask_bits.collect(), view, type_count }
    }

    /// Calls `visit` once for each edge of a pair that is in either graph.
    #[inline(always)]
    pub(super) fn for_each_edge(
        &self,
        mask: &[u64],
        weights: &[f64],
        mut visit: impl FnMut(ClassifiedEdge),
    ) {
        let mut weight_iter = weights.iter();
        for (word_index, &word) in mask.iter().enumerate() {
            for word_bit in iter_word_ones(word) {
                let MaskBit { type_index, is_new, is_reversed, counterpart } =
                    self.mask_bits[64 * word_index + word_bit];
                let weight = weight_iter.next().copied().unwrap_or(1.0);
                let counterpart = (counterpart.map(|bit| bit as usize))
                    .filter(|bit| mask[bit / 64] >> (bit % 64) & 1 == 1);
                let (change, new_weight) = match counterpart {
                    None if is_new => (Change::Added, weight),
                    None => (Change::Removed, weight),
                    // A common edge is visited at its old bit.
                    Some(_) if is_new => continue,
                    Some(_) if weights.is_empty() => (Change::Unchanged, weight),
                    Some(bit) => {
                        let new_weight = weights[count_ones_in_range(mask, 0, bit) as usize];
                        let is_equal = new_weight == weight;
                        (if is_equal { Change::Unchanged } else { Change::Changed }, new_weight)
                    }
                };
                let weights = [weight, new_weight];
                visit(ClassifiedEdge { change, type_index, is_reversed, weights });
            }
        }
    }

    /// Returns a row-major matrix of edge counts, by type and [`Change`].
    pub fn count_by_type(&self, runtime: &Runtime) -> Result<Vec<u64>> {
        let (store, init) = (&self.view.store, || vec![0; self.type_count * CHANGE_COUNT]);
        let counts = if self.view.is_weighted() {
            store.fold(runtime, VertexIdMode::Any, init, |counts, batch| {
                vectorised!(batch.for_each_weighted_pair(
                    #[inline(always)]
                    |_, _, mask, weights| self.add_counts(counts, mask, weights, 1)
                ));
                Ok(())
            })
        } else {
            store.fold_masks(
                runtime,
                init,
                #[inline(always)]
                |counts, mask, pair_count| self.add_counts(counts, mask, &[], pair_count),
                VertexIdMode::Any,
            )
        };
        Ok(sum_count_vectors(counts?))
    }

    #[inline(always)]
    fn add_counts(&self, counts: &mut [u64], mask: &[u64], weights: &[f64], pair_count: u64) {
        self.for_each_edge(
            mask,
            weights,
            #[inline(always)]
            |edge| {
                counts[edge.type_index as usize * CHANGE_COUNT + edge.change as usize] += pair_count
            },
        );
    }

    /// Returns a row-major matrix of incident edge counts, by each of `vertices` and [`Change`].
    pub fn count_by_vertex(&self, runtime: &Runtime, vertices: Range<u32>) -> Result<Vec<u32>> {
        let mut counts = vec![0; vertices.len() * CHANGE_COUNT];
        let band_len = (counts.len() / VERTEX_BAND_COUNT).max(CHANGE_COUNT).next_power_of_two();
        let band_shift = band_len.trailing_zeros();
        self.view.route_to_bands(
            runtime,
            counts.chunks_mut(band_len),
            || (),
            #[inline(always)]
            |(), router, low, high, mask, weights| {
                self.for_each_edge(
                    mask,
                    weights,
                    #[inline(always)]
                    |edge| {
                        for vertex in [low, high] {
                            if vertices.contains(&vertex) {
                                let index = (vertex - vertices.start) as usize * CHANGE_COUNT
                                    + edge.change as usize;
                                router.send(index >> band_shift, (index & (band_len - 1)) as u32);
                            }
                        }
                    },
                );
            },
            |band, offsets| {
                offsets.iter().for_each(|&offset| band[offset as usize] += 1);
                Ok(())
            },
        )?;
        Ok(counts)
    }
}
