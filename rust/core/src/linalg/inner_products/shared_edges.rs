//! Counts the edges that each pair of graphs has in common.
//!
//! A vertex pair that occurs in few graphs increments its counts directly. The other pairs are
//! buffered 4,096 at a time in one bit vector per graph, and counted with AND and popcount.

use super::gram::symmetrize_lower_triangle;
use super::overlaps::{BAND_HEIGHT, add_band_overlaps};
use crate::linalg::masks::sum_count_vectors;
use crate::store::{EdgeStore, StoreShape, VertexIdMode};
use crate::{Result, Runtime};
use std::hint::select_unpredictable;

const BUFFER_WORDS: usize = 64;

/// Returns the number of set bits in `mask`, and the index of the first.
#[inline(always)]
pub(super) fn count_ones_and_find_first(mask: &[u64]) -> (u32, usize) {
    if let [word] = mask {
        return (word.count_ones(), word.trailing_zeros() as usize);
    }
    let (mut one_count, mut first_bit) = (0, 0);
    for (index, &word) in mask.iter().enumerate().rev() {
        one_count += word.count_ones();
        first_bit =
            select_unpredictable(word == 0, first_bit, 64 * index + word.trailing_zeros() as usize);
    }
    (one_count, first_bit)
}

struct OverlapCounter {
    shape: StoreShape,
    /// The shared-edge counts. Only the lower triangle, including the diagonal, is valid.
    overlaps: Vec<u64>,
    graph_indices: Vec<usize>,
    buffered_bits: Vec<[u64; BUFFER_WORDS]>,
    buffered_count: usize,
}

impl OverlapCounter {
    fn new(shape: StoreShape) -> Self {
        Self {
            shape,
            overlaps: vec![0; shape.graph_count().pow(2)],
            graph_indices: vec![0; shape.graph_count()],
            buffered_bits: vec![[0; BUFFER_WORDS]; shape.graph_count()],
            buffered_count: 0,
        }
    }

    #[inline(always)]
    fn add_sparse_arc(&mut self, mask: &[u64], arc: usize, pair_count: u64) {
        let (graph_count, mut visited_count) = (self.shape.graph_count(), 0);
        self.shape.for_each_graph_containing(
            mask,
            arc,
            #[inline(always)]
            |graph| {
                self.graph_indices[visited_count] = graph;
                visited_count += 1;
                let row = &mut self.overlaps[graph * graph_count..][..graph_count];
                self.graph_indices[..visited_count]
                    .iter()
                    .for_each(|&other_graph| row[other_graph] += pair_count);
            },
        );
    }

    #[inline(always)]
    fn add_mask(&mut self, mask: &[u64], pair_count: u64) {
        let graph_count = self.shape.graph_count();
        let (one_count, first_bit) = count_ones_and_find_first(mask);
        // Fast path: in sparse graphs, most pairs occur in exactly one graph.
        if one_count == 1 {
            let graph = first_bit.min(first_bit.wrapping_sub(graph_count));
            return self.overlaps[graph * graph_count + graph] += pair_count;
        }
        for arc in 0..self.shape.directions_per_pair() {
            if pair_count > 1 || one_count as usize <= 2 + graph_count / 32 {
                self.add_sparse_arc(mask, arc, pair_count);
                continue;
            }
            let index = self.buffered_count;
            self.shape.for_each_graph_containing(
                mask,
                arc,
                #[inline(always)]
                |graph| self.buffered_bits[graph][index / 64] |= 1 << (index % 64),
            );
            self.buffered_count += 1;
            if self.buffered_count == 64 * BUFFER_WORDS {
                self.flush_buffer();
            }
        }
    }

    fn flush_buffer(&mut self) {
        let word_count = self.buffered_count.div_ceil(64);
        let rows: Vec<_> = self.buffered_bits.iter().map(|row| &row[..word_count]).collect();
        for (band_index, totals) in self.overlaps.chunks_mut(BAND_HEIGHT * rows.len()).enumerate() {
            add_band_overlaps(&rows, band_index, totals);
        }
        self.buffered_bits.fill([0; BUFFER_WORDS]);
        self.buffered_count = 0;
    }
}

fn merge_counters(counters: impl Iterator<Item = OverlapCounter>, graph_count: usize) -> Vec<u64> {
    let matrices = counters.map(|mut counter| {
        counter.flush_buffer();
        counter.overlaps
    });
    symmetrize_lower_triangle(sum_count_vectors(matrices), graph_count)
}

/// Counts the shared edges of graphs that are already stored as bit planes.
fn count_plane_overlaps(
    runtime: &Runtime,
    planes: &[Vec<u64>],
    graph_count: usize,
) -> Result<Vec<u64>> {
    let mut matrix = vec![0; graph_count * graph_count];
    let bands = matrix.chunks_mut(BAND_HEIGHT * graph_count).enumerate().rev();
    runtime.map(bands, |(band_index, totals)| {
        planes
            .chunks(graph_count)
            .for_each(|direction_planes| add_band_overlaps(direction_planes, band_index, totals));
        Ok(())
    })?;
    Ok(symmetrize_lower_triangle(matrix, graph_count))
}

impl EdgeStore {
    fn limit_threads_for_overlaps<'a>(&self, runtime: &Runtime<'a>) -> Result<Runtime<'a>> {
        runtime.limit_threads_by_memory(
            "the matrix of shared-edge counts",
            0,
            8 * self.shape.graph_count().pow(2),
        )
    }

    /// Returns the row-major matrix of shared-edge counts, with each graph's edge count on the
    /// diagonal.
    pub fn count_shared_edges(&self, runtime: &Runtime) -> Result<Vec<u64>> {
        let runtime = &self.limit_threads_for_overlaps(runtime)?;
        if let Some(planes) = self.bit_planes() {
            return count_plane_overlaps(runtime, planes, self.shape.graph_count());
        }
        let init = || OverlapCounter::new(self.shape);
        let counters = self.fold_masks(
            runtime,
            init,
            #[inline(always)]
            |counter, mask, pair_count| counter.add_mask(mask, pair_count),
            VertexIdMode::Any,
        )?;
        Ok(merge_counters(counters.into_iter(), self.shape.graph_count()))
    }
}
