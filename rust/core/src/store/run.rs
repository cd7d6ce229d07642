//! Runs: batches of one graph's arcs, sorted into buckets by a hash of the vertex pair.
//!
//! All occurrences of a pair map to the same bucket in every run, so buckets can be merged
//! independently: on threads, from disk or on other machines. Hashing the pair instead of a vertex
//! distributes the edges of a hub evenly. A run uses 8 bytes per arc, or 16 with weights, and has
//! no spare capacity.

use crate::hash::{hash_key, pack_pair_key};
use crate::labels::remap_label_id;
use crate::runtime::buffer::{HUGE_PAGE_BYTES, PageBuffer};
use crate::runtime::simd::prefetch;
use crate::runtime::sort::compute_exclusive_prefix_sums;
use crate::runtime::spill::{SpillArea, SpillableArray};
use crate::{Result, StorageFootprint};
use serde::{Deserialize, Serialize};
use std::ops::Range;

pub(super) const BUCKET_BITS: u32 = 10;
pub const BUCKET_COUNT: usize = 1 << BUCKET_BITS;
/// Number of arcs in a full run.
pub(crate) const RUN_CAPACITY: usize = HUGE_PAGE_BYTES / 8;

#[derive(Serialize, Deserialize)]
pub struct EdgeRun {
    pub graph_index: usize,
    /// Whether each arc is followed by the bit pattern of its weight. Otherwise all weights are 1.
    pub is_weighted: bool,
    /// The word offset of each bucket, followed by the total word count.
    pub bucket_offsets: Vec<u32>,
    pub words: SpillableArray<u64>,
}

/// A contiguous slice of a run.
#[derive(Clone, Copy)]
pub(super) struct RunSegment<'a> {
    pub graph_index: usize,
    pub is_weighted: bool,
    pub words: &'a [u64],
}

impl RunSegment<'_> {
    #[inline(always)]
    pub fn append_to(self, arcs: &mut Vec<u64>, weights: &mut Vec<f64>) {
        if self.is_weighted {
            let rows = self.words.as_chunks::<2>().0;
            let start = arcs.len();
            arcs.resize(start + rows.len(), 0);
            weights.resize(arcs.len(), 0.0);
            for ((arc, weight), row) in
                arcs[start..].iter_mut().zip(&mut weights[start..]).zip(rows)
            {
                (*arc, *weight) = (row[0], f64::from_bits(row[1]));
            }
        } else {
            arcs.extend(self.words);
            weights.resize(arcs.len(), 1.0);
        }
    }
}

/// Encodes an arc as its pair key, followed by one bit that is set if `source > target`.
#[inline(always)]
pub(crate) fn encode_arc([source, target]: [u32; 2]) -> u64 {
    pack_pair_key(source.min(target), source.max(target)) << 1 | u64::from(source > target)
}

fn decode_arc(arc: u64) -> [u32; 2] {
    let (low, high) = ((arc >> 33) as u32, (arc >> 1) as u32);
    if arc & 1 == 0 { [low, high] } else { [high, low] }
}

/// Accumulates arcs and sorts them into a run.
#[derive(Default)]
pub(crate) struct RunBuilder {
    arcs: Vec<u64>,
    buckets: Vec<u16>,
    /// The number of valid entries. `arcs` and `buckets` are not truncated between runs, which
    /// avoids zeroing them again.
    len: usize,
    /// One weight per arc, or empty if the run is unweighted.
    pub weights: Vec<f64>,
    sorted: PageBuffer<u64>,
}

impl RunBuilder {
    #[inline(always)]
    pub fn extend(&mut self, edges: impl ExactSizeIterator<Item = [u32; 2]>) {
        let start = self.len;
        self.len += edges.len();
        self.arcs.resize(self.arcs.len().max(self.len), 0);
        self.buckets.resize(self.arcs.len(), 0);
        for ((encoded, bucket), edge) in
            self.arcs[start..].iter_mut().zip(&mut self.buckets[start..]).zip(edges)
        {
            *encoded = encode_arc(edge);
            *bucket = (hash_key(*encoded >> 1) >> (64 - BUCKET_BITS)) as u16;
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn finish(&mut self, graph_index: usize, spill_area: &SpillArea) -> Result<EdgeRun> {
        let (len, is_weighted) = (std::mem::take(&mut self.len), !self.weights.is_empty());
        let (mut write_offsets, row_words) = ([0u32; BUCKET_COUNT], 1 + u32::from(is_weighted));
        self.buckets[..len]
            .iter()
            .for_each(|&bucket| write_offsets[bucket as usize % BUCKET_COUNT] += row_words);
        compute_exclusive_prefix_sums(&mut write_offsets);
        let word_count = len * row_words as usize;
        let bucket_offsets = write_offsets.iter().copied().chain([word_count as u32]).collect();
        if self.sorted.len() != word_count {
            self.sorted = PageBuffer::zeroed(word_count);
        }
        let sorted = &mut self.sorted[..];
        let mut write_row = |bucket: u16, row: &[u64]| {
            let offset = &mut write_offsets[bucket as usize % BUCKET_COUNT];
            sorted[*offset as usize..][..row.len()].copy_from_slice(row);
            prefetch(sorted, *offset as usize + 8);
            *offset += row.len() as u32;
        };
        let rows = self.arcs[..len].iter().zip(&self.buckets);
        if is_weighted {
            let rows = rows.zip(self.weights.drain(..));
            rows.for_each(|((&arc, &bucket), weight)| write_row(bucket, &[arc, weight.to_bits()]));
        } else {
            rows.for_each(|(&arc, &bucket)| write_row(bucket, &[arc]));
        }
        Ok(EdgeRun {
            graph_index,
            is_weighted,
            bucket_offsets,
            words: spill_area.store_prefix(&mut self.sorted, word_count)?,
        })
    }
}

impl EdgeRun {
    pub(super) fn get_word_range(&self, buckets: &Range<usize>) -> Range<usize> {
        self.bucket_offsets[buckets.start] as usize..self.bucket_offsets[buckets.end] as usize
    }

    /// Counts the arcs, including duplicates.
    pub(crate) fn count_arcs(&self) -> usize {
        self.words.len() >> u32::from(self.is_weighted)
    }

    pub(super) fn compute_footprint(&self) -> StorageFootprint {
        self.words.compute_footprint()
            + StorageFootprint {
                memory_bytes: size_of_val(&self.bucket_offsets[..]),
                disk_bytes: 0,
            }
    }

    /// Calls `visit` with each edge, as label ids, and its weight.
    #[inline(always)]
    pub(super) fn for_each_edge(&self, mut visit: impl FnMut([u32; 2], f64)) -> Result<()> {
        let (mut scratch, row_words) = (PageBuffer::default(), 1 + usize::from(self.is_weighted));
        for row in self.words.read_all(&mut scratch)?.chunks_exact(row_words) {
            visit(decode_arc(row[0]), row.get(1).map_or(1.0, |&bits| f64::from_bits(bits)));
        }
        Ok(())
    }

    pub(crate) fn collect_edges(&self) -> Result<Vec<[u32; 2]>> {
        let mut edges = Vec::with_capacity(self.count_arcs());
        self.for_each_edge(|edge, _| edges.push(edge))?;
        Ok(edges)
    }

    /// Returns a copy whose label ids are remapped by `table` to the ids common to all shards.
    pub fn remap_label_ids(&self, table: &[u32]) -> Result<Self> {
        let (mut builder, mut scratch) = (RunBuilder::default(), PageBuffer::default());
        builder.extend(
            self.collect_edges()?
                .into_iter()
                .map(|edge| edge.map(|label_id| remap_label_id(label_id, table))),
        );
        if self.is_weighted {
            let weights = self.words.read_all(&mut scratch)?.iter().skip(1).step_by(2);
            builder.weights.extend(weights.map(|&bits| f64::from_bits(bits)));
        }
        builder.finish(self.graph_index, &SpillArea::unlimited())
    }
}
