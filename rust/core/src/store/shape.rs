//! The dimensions of a graph collection, and the mask of the graphs that contain a pair.
//!
//! Bit `k` of a mask corresponds to graph `k`. For directed graphs, the first `graph_count` bits
//! are for the arc from the lower vertex to the higher, and the next `graph_count` bits are for the
//! reverse arc.

use crate::bitwise::{extract_bits, iter_word_ones};

#[derive(Clone, Copy, Debug)]
pub struct StoreShape {
    pub graph_count: usize,
    pub directed: bool,
    /// The number of non-isolated vertices.
    pub vertex_count: usize,
}

impl StoreShape {
    #[inline(always)]
    pub fn graph_count(&self) -> usize {
        self.graph_count
    }

    /// Returns 2 for directed graphs, and 1 for undirected graphs.
    #[inline(always)]
    pub fn directions_per_pair(&self) -> usize {
        1 + usize::from(self.directed)
    }

    /// Returns the number of words in a merged record: the key, then the mask.
    pub fn stride(&self) -> usize {
        1 + (self.directions_per_pair() * self.graph_count()).div_ceil(64)
    }

    /// Returns the dimension of the symmetric matrices that kernels use. A directed matrix `M` is
    /// represented by its dilation `[[0, M], [M', 0]]`, which has the same norm, and whose row sums
    /// are the row and column sums of `M`.
    pub fn matrix_dimension(&self) -> usize {
        self.directions_per_pair() * self.vertex_count
    }

    /// Returns the upper-triangular matrix entry for one `direction` of the pair `low < high`.
    #[inline(always)]
    pub(crate) fn arc_to_entry(&self, low: u32, high: u32, direction: usize) -> (u32, u32) {
        let column_offset = (self.matrix_dimension() - self.vertex_count) as u32;
        if direction == 0 { (low, high + column_offset) } else { (high, low + column_offset) }
    }

    /// Returns `(low, high, direction)` for a matrix entry.
    #[inline(always)]
    pub(crate) fn entry_to_arc(&self, row: u32, column: u32) -> (u32, u32, usize) {
        let vertex = self.column_to_vertex(column);
        (row.min(vertex), row.max(vertex), usize::from(row > vertex))
    }

    /// Returns the vertex index of a matrix column.
    #[inline(always)]
    pub(crate) fn column_to_vertex(&self, column: u32) -> u32 {
        column - (self.matrix_dimension() - self.vertex_count) as u32
    }

    /// Calls `visit` with the index of each graph that contains the arc in `direction`.
    #[inline(always)]
    pub(crate) fn for_each_graph_containing(
        &self,
        mask: &[u64],
        direction: usize,
        mut visit: impl FnMut(usize),
    ) {
        let graph_count = self.graph_count();
        if let [_] = mask {
            return iter_word_ones(extract_bits(mask, direction * graph_count, graph_count))
                .for_each(visit);
        }
        // Most words of a multi-word mask are zero, and a branch per word would be mispredicted.
        let (start_bit, end_bit) = (direction * graph_count, (direction + 1) * graph_count);
        for (words, first_word) in mask[start_bit / 64..end_bit.div_ceil(64)]
            .chunks(64)
            .zip((start_bit / 64..).step_by(64))
        {
            let nonzero_words = words
                .iter()
                .rev()
                .fold(0, |nonzero_words, &word| 2 * nonzero_words + u64::from(word != 0));
            for word_index in iter_word_ones(nonzero_words) {
                for bit in iter_word_ones(words[word_index]) {
                    let graph_index =
                        (64 * (first_word + word_index) + bit).wrapping_sub(start_bit);
                    if graph_index < graph_count {
                        visit(graph_index);
                    }
                }
            }
        }
    }

    /// Returns the mask whose bits for `direction` are set for the graphs that satisfy
    /// `is_selected`.
    pub(crate) fn build_mask(
        &self,
        direction: usize,
        is_selected: impl Fn(usize) -> bool,
    ) -> Vec<u64> {
        let mut mask = vec![0; self.stride() - 1];
        for bit in (0..self.graph_count())
            .filter(|&graph_index| is_selected(graph_index))
            .map(|graph_index| direction * self.graph_count() + graph_index)
        {
            mask[bit / 64] |= 1 << (bit % 64);
        }
        mask
    }

    /// Swaps the forward and backward halves of `mask`.
    #[inline(always)]
    pub(crate) fn swap_directions(&self, mask: &mut [u64]) {
        let graph_count = self.graph_count();
        for start in (0..graph_count).step_by(64) {
            let len = graph_count - start;
            let difference =
                extract_bits(mask, start, len) ^ extract_bits(mask, graph_count + start, len);
            for offset in [start, graph_count + start] {
                let shifted = u128::from(difference) << (offset % 64);
                mask[offset / 64] ^= shifted as u64;
                if let Some(next) = mask.get_mut(offset / 64 + 1) {
                    *next ^= (shifted >> 64) as u64;
                }
            }
        }
    }
}
