//! Adjacency bitmaps: batches of one graph's arcs on a small vertex set, with one bit per pair.
//!
//! A vertex's *bitmap index* is half its label id, or its row in a labelled matrix. The pair `low <
//! high` has bit `high (high - 1) / 2 + low`. This position is independent of the vertex count, so
//! the bitmaps of different graphs are aligned and need no merging. A bitmap is built only if it is
//! no larger than the equivalent run, so memory stays linear in the edge count.

use super::BUCKET_COUNT;
use crate::Result;
use crate::bitwise::{count_all_ones, extract_bits, iter_ones, transpose_bits, union_into};
use crate::runtime::simd::vectorised;
use serde::{Deserialize, Serialize};

/// Maximum vertex count of a bitmap. A matrix of this size is read in a fraction of a second.
pub(crate) const MAX_BITMAP_VERTICES: usize = 1 << 14;

/// Returns the number of unordered pairs among the first `vertex_count` bitmap indices.
#[inline(always)]
pub(super) fn count_bitmap_pairs(vertex_count: u32) -> u32 {
    vertex_count * vertex_count.wrapping_sub(1) / 2
}

/// The maximum and the parities of a set of label ids.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct LabelIdExtent {
    max_id: u32,
    has_even: bool,
    has_odd: bool,
}

impl LabelIdExtent {
    #[inline(always)]
    pub fn from_ids(label_ids: &[u32]) -> Self {
        let (max_id, any_bits, common_bits) =
            label_ids.iter().fold((0, 0, 1), |(max_id, any_bits, common_bits), &label_id| {
                (label_id.max(max_id), any_bits | label_id, common_bits & label_id)
            });
        Self { max_id, has_even: common_bits & 1 == 0, has_odd: any_bits & 1 == 1 }
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            max_id: self.max_id.max(other.max_id),
            has_even: self.has_even | other.has_even,
            has_odd: self.has_odd | other.has_odd,
        }
    }

    fn count_vertices(self) -> u32 {
        self.max_id / 2 + 1
    }

    /// Returns whether a bitmap can represent these ids. Mixed parities are not supported, because
    /// an even and an odd id could map to the same bitmap index.
    pub fn fits_bitmap(self) -> bool {
        self.count_vertices() as usize <= MAX_BITMAP_VERTICES && !(self.has_even && self.has_odd)
    }

    fn count_plane_words(self) -> usize {
        count_bitmap_pairs(self.count_vertices()).div_ceil(64) as usize
    }

    pub fn compute_bitmap_bytes(self) -> usize {
        2 * 8 * self.count_plane_words()
    }

    /// Returns whether a bitmap is more efficient than a run of `arc_count` arcs with its bucket
    /// offsets. Below four arcs per word, a bitmap would still be smaller, but slower to scan.
    pub fn is_bitmap_efficient(self, arc_count: usize) -> bool {
        self.fits_bitmap() && 4 * self.count_plane_words() <= arc_count + BUCKET_COUNT
    }
}

/// Converts ascending bit positions to pairs of bitmap indices.
pub(super) struct TriangularIndexCursor {
    high: u32,
}

impl TriangularIndexCursor {
    pub fn from_bit_index(bit: usize) -> Self {
        Self { high: (2 * bit).isqrt() as u32 }
    }

    #[inline(always)]
    pub fn advance_to(&mut self, bit: usize) -> [u32; 2] {
        while count_bitmap_pairs(self.high + 1) as usize <= bit {
            self.high += 1;
        }
        [bit as u32 - count_bitmap_pairs(self.high), self.high]
    }
}

#[derive(Serialize, Deserialize)]
pub struct AdjacencyBitmap {
    pub(crate) graph_index: usize,
    pub(crate) extent: LabelIdExtent,
    /// The arcs from the lower bitmap index to the higher, and the reverse arcs. Trailing zero
    /// words may be omitted.
    pub(crate) planes: [Vec<u64>; 2],
    /// The label id at each bitmap index, if the source is a labelled matrix.
    pub(crate) row_label_ids: Option<Vec<u32>>,
}

impl AdjacencyBitmap {
    /// Builds a bitmap from `edges`, which must be within `extent` and contain no self-loops.
    pub(crate) fn from_edges(
        graph_index: usize,
        extent: LabelIdExtent,
        edges: &[[u32; 2]],
    ) -> Self {
        let word_count = extent.count_plane_words();
        let (mut planes, mut bits) = (vec![0u64; 2 * word_count], [0; 256]);
        vectorised!(for edges in edges.chunks(bits.len()) {
            for (bit, &[source, target]) in bits.iter_mut().zip(edges) {
                let plane_offset = if source > target { 64 * word_count as u32 } else { 0 };
                *bit = plane_offset
                    + count_bitmap_pairs(source.max(target) / 2)
                    + source.min(target) / 2;
            }
            bits[..edges.len()]
                .iter()
                .for_each(|&bit| planes[bit as usize / 64] |= 1 << (bit % 64));
        });
        let backward = planes.split_off(word_count);
        planes.shrink_to_fit();
        Self { graph_index, extent, planes: [planes, backward], row_label_ids: None }
    }

    /// Builds a bitmap from a bit matrix whose rows are word-aligned.
    pub(crate) fn from_matrix(
        graph_index: usize,
        vertex_count: usize,
        bits: &[u64],
        row_label_ids: Option<Vec<u32>>,
    ) -> Self {
        let (row_words, mut transposed) = (vertex_count.div_ceil(64), vec![0; bits.len()]);
        vectorised!(for tile_row in 0..row_words {
            for tile_column in 0..=tile_row {
                let mut tile = [0; 64];
                let rows = bits[64 * tile_column * row_words..].chunks_exact(row_words);
                tile.iter_mut().zip(rows).for_each(|(word, row)| *word = row[tile_row]);
                transpose_bits(&mut tile);
                let rows = transposed[64 * tile_row * row_words..].chunks_exact_mut(row_words);
                rows.zip(tile).for_each(|(row, word)| row[tile_column] = word);
            }
        });
        let extent = LabelIdExtent::from_ids(&[2 * (vertex_count as u32).saturating_sub(1)]);
        let planes = [&transposed, bits].map(|bits| {
            vectorised!(pack_lower_triangle(bits, row_words, extent.count_plane_words()))
        });
        Self { graph_index, extent, planes, row_label_ids }
    }

    /// Returns the label id at each bitmap index. The `bitmaps` must be aligned with each other.
    pub(super) fn list_label_ids<'a>(bitmaps: impl Iterator<Item = &'a Self>) -> Vec<u32> {
        let Some(largest_bitmap) = bitmaps.max_by_key(|bitmap| bitmap.extent.count_vertices())
        else {
            return Vec::new();
        };
        let default_ids = (0..largest_bitmap.extent.count_vertices())
            .map(|bitmap_index| 2 * bitmap_index + u32::from(largest_bitmap.extent.has_odd));
        largest_bitmap.row_label_ids.clone().unwrap_or_else(|| default_ids.collect())
    }

    /// Counts the arcs in each plane.
    pub(crate) fn count_arcs(&self) -> [u64; 2] {
        self.planes.each_ref().map(|plane| vectorised!(count_all_ones(plane)))
    }

    /// Passes the edges to `visit` as label ids, in batches to bound memory use.
    pub(crate) fn for_each_edge_batch(
        &self,
        mut visit: impl FnMut(&[[u32; 2]]) -> Result<()>,
    ) -> Result<()> {
        let (label_ids, mut edges) = (Self::list_label_ids([self].into_iter()), Vec::new());
        for (plane, is_backward) in self.planes.iter().zip([false, true]) {
            let mut cursor = TriangularIndexCursor::from_bit_index(0);
            for (words, start) in plane.chunks(256).zip((0..).step_by(64 * 256)) {
                edges.clear();
                iter_ones(words).for_each(|bit| {
                    let [low, high] = cursor
                        .advance_to(start + bit)
                        .map(|bitmap_index| label_ids[bitmap_index as usize]);
                    edges.push(if is_backward { [high, low] } else { [low, high] });
                });
                visit(&edges)?;
            }
        }
        Ok(())
    }

    /// Returns the label ids of the vertices that have an edge.
    pub(crate) fn list_non_isolated_ids(&self) -> Vec<u32> {
        let (label_ids, mut union) = (Self::list_label_ids([self].into_iter()), Vec::new());
        vectorised!(self.planes.iter().for_each(|plane| union_into(&mut union, plane)));
        let mut non_isolated = [0u64; MAX_BITMAP_VERTICES / 64];
        union.resize(count_bitmap_pairs(label_ids.len() as u32).div_ceil(64) as usize, 0);
        for high in 1..label_ids.len() {
            for first in (0..high).step_by(64) {
                let neighbors = extract_bits(
                    &union,
                    count_bitmap_pairs(high as u32) as usize + first,
                    high - first,
                );
                non_isolated[first / 64] |= neighbors;
                non_isolated[high / 64] |= u64::from(neighbors != 0) << (high % 64);
            }
        }
        iter_ones(&non_isolated).map(|bitmap_index| label_ids[bitmap_index]).collect()
    }
}

/// Packs the strict lower triangle of `bits`, which has `row_words` words per row, into a plane.
#[inline(always)]
fn pack_lower_triangle(bits: &[u64], row_words: usize, word_count: usize) -> Vec<u64> {
    let mut plane = vec![0; word_count + 2];
    for (high, row) in bits.chunks_exact(row_words.max(1)).enumerate() {
        let bit_offset = count_bitmap_pairs(high as u32) as usize;
        let (output, shift) = (&mut plane[bit_offset / 64..][..high / 64 + 2], bit_offset % 64);
        let mut carry = output[0] & !(u64::MAX << shift);
        for (output_word, &word) in output.iter_mut().zip(&row[..=high / 64]) {
            (*output_word, carry) = (carry | word << shift, word >> 1 >> (63 - shift));
        }
        output[high / 64 + 1] = carry;
    }
    // Each row overwrites the bits that the previous row wrote beyond its diagonal, so only those
    // of the last row must be cleared.
    let end = count_bitmap_pairs((bits.len() / row_words.max(1)) as u32) as usize;
    plane[end / 64] &= !(u64::MAX << (end % 64));
    plane.truncate(word_count);
    plane
}
