//! The bitmap store: one bit vector, called a *bit plane*, per bit of the mask.
//!
//! Transposing one word from each of 64 planes yields one mask word for each of 64 pairs.

use super::adjacency_bitmap::{
    AdjacencyBitmap, LabelIdExtent, TriangularIndexCursor, count_bitmap_pairs,
};
use super::edge_batch::RawEdgeBatch;
use super::merge::MaskBitPositions;
use super::{StoreSchema, StoreShape};
use crate::bitwise::{count_all_ones, iter_word_ones, transpose_bits, union_into};
use crate::hash::pack_pair_key;
use crate::runtime::get_or_try_init;
use crate::runtime::simd::vectorised;
use crate::{Result, Runtime};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;

/// Number of words per plane in one batch.
const WORDS_PER_BATCH: usize = 256;
/// Maximum plane count for which gathering a mask bit by bit is faster than transposing.
const MAX_PLANES_WITHOUT_TRANSPOSE: usize = 8;

pub struct BitmapStore {
    /// The label id at each bitmap index.
    label_ids: Vec<u32>,
    /// The bitmap index of each vertex index.
    bitmap_indices: OnceLock<Vec<u32>>,
    /// The bit planes. Trailing zero words may be omitted.
    pub planes: Vec<Vec<u64>>,
}

impl BitmapStore {
    pub fn new(
        shape: &StoreShape,
        bitmaps: Vec<AdjacencyBitmap>,
        mask_positions: &[MaskBitPositions],
    ) -> Self {
        let mut planes = vec![Vec::new(); shape.directions_per_pair() * shape.graph_count()];
        let label_ids = AdjacencyBitmap::list_label_ids(bitmaps.iter());
        for bitmap in bitmaps {
            for (plane, [first, second]) in
                bitmap.planes.into_iter().zip(mask_positions[bitmap.graph_index])
            {
                if second != first {
                    union_into(&mut planes[second], &plane);
                }
                match planes[first].is_empty() {
                    true => planes[first] = plane,
                    false => union_into(&mut planes[first], &plane),
                }
            }
        }
        Self { label_ids, bitmap_indices: OnceLock::new(), planes }
    }

    /// Returns a copy of graph `source`, as graph `graph_index`.
    pub fn copy_graph(
        &self,
        shape: &StoreShape,
        source: usize,
        graph_index: usize,
    ) -> AdjacencyBitmap {
        let copy_plane = |bit: usize| self.planes.get(bit).cloned().unwrap_or_default();
        AdjacencyBitmap {
            graph_index,
            extent: LabelIdExtent::default(),
            planes: [source, source + shape.graph_count()].map(copy_plane),
            row_label_ids: Some(self.label_ids.clone()),
        }
    }

    pub fn count_pairs(&self) -> usize {
        let mut union = Vec::new();
        self.planes.iter().for_each(|plane| union_into(&mut union, plane));
        count_all_ones(&union) as usize
    }

    pub fn size_bytes(&self) -> usize {
        self.planes.iter().map(|plane| size_of_val(&plane[..])).sum()
    }

    pub fn gather_weights(
        &self,
        runtime: &Runtime,
        schema: &StoreSchema,
        arcs: &[[u32; 2]],
        weights: &mut [f64],
    ) -> Result<()> {
        let bitmap_indices = get_or_try_init(&self.bitmap_indices, || {
            let bitmap_index_by_id: HashMap<_, _> = self.label_ids.iter().zip(0..).collect();
            Ok(schema
                .vertex_set
                .list_non_isolated_ids(runtime)?
                .iter()
                .map(|label_id| bitmap_index_by_id[label_id])
                .collect())
        })?;
        let shape = schema.shape;
        let bit_locations = arcs.iter().map(|arc| {
            let [source, target] = arc.map(|vertex_index| bitmap_indices[vertex_index as usize]);
            let first_plane = usize::from(shape.directed && source > target) * shape.graph_count();
            (first_plane, (count_bitmap_pairs(source.max(target)) + source.min(target)) as usize)
        });
        let bit_locations: Vec<_> = bit_locations.collect();
        for (graph_index, row) in
            weights.chunks_exact_mut(arcs.len()).take(shape.graph_count()).enumerate()
        {
            for (weight, &(first_plane, bit)) in row.iter_mut().zip(&bit_locations) {
                let word =
                    self.planes[first_plane + graph_index].get(bit / 64).copied().unwrap_or(0);
                *weight = f64::from((word >> (bit % 64)) as u32 & 1);
            }
        }
        Ok(())
    }

    /// Passes the records of all pairs to `visit`, one batch at a time.
    pub fn fold<S: Send>(
        &self,
        runtime: &Runtime,
        stride: usize,
        init: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, RawEdgeBatch) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        let word_count = self.planes.iter().map(Vec::len).max().unwrap_or(0);
        let states = runtime.fold(
            (0..word_count).step_by(WORDS_PER_BATCH),
            || (init(), Vec::new()),
            |(state, records), start| {
                records.clear();
                vectorised!(self.append_records(
                    start..word_count.min(start + WORDS_PER_BATCH),
                    stride,
                    records
                ));
                visit(state, RawEdgeBatch { records, weights: &mut [] })
            },
        )?;
        Ok(states.into_iter().map(|(state, _)| state).collect())
    }

    #[inline(always)]
    fn append_records(&self, word_range: Range<usize>, stride: usize, records: &mut Vec<u64>) {
        let (mut cursor, mut tiles) = (
            TriangularIndexCursor::from_bit_index(64 * word_range.start),
            vec![[0; 64]; stride - 1],
        );
        let plane_count = self.planes.len();
        for word_index in word_range {
            let (column, mut present_pairs) = (&mut tiles.as_flattened_mut()[..plane_count], 0);
            for (entry, plane) in column.iter_mut().zip(&self.planes) {
                *entry = plane.get(word_index).copied().unwrap_or(0);
                present_pairs |= *entry;
            }
            let mut compute_key = |bit| {
                let [low, high] = cursor
                    .advance_to(64 * word_index + bit)
                    .map(|bitmap_index| self.label_ids[bitmap_index as usize]);
                pack_pair_key(low, high)
            };
            if plane_count <= MAX_PLANES_WITHOUT_TRANSPOSE {
                let plane_words = &tiles[0][..MAX_PLANES_WITHOUT_TRANSPOSE];
                for bit in iter_word_ones(present_pairs) {
                    let mask = plane_words.iter().zip(0..).fold(0, |mask, (entry, plane_index)| {
                        mask | (entry >> bit & 1) << plane_index
                    });
                    records.extend([compute_key(bit), mask]);
                }
                continue;
            }
            tiles.as_flattened_mut()[plane_count..].fill(0);
            for tile in &mut tiles {
                transpose_bits(tile);
            }
            for bit in iter_word_ones(present_pairs) {
                records.push(compute_key(bit));
                tiles.iter().for_each(|tile| records.push(tile[bit]));
            }
        }
    }
}
