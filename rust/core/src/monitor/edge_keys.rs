//! Delta encoding of a graph's sorted edge keys, at about two bytes per edge.
//!
//! A key is the row-major index of a vertex pair in the strict lower triangle, so it does not
//! change when vertices are added.

use super::edge_lists::SnapshotEdge;
use super::shared_array::SharedArray;
use crate::runtime::simd::vectorised;
use crate::runtime::sort::{compute_bit_width, radix_sort};
use crate::{PageBuffer, Result, Runtime};
use bytemuck::Pod;

/// The number of deltas decoded at a time, chosen to fit in the L1 cache.
const DECODE_CHUNK_LEN: usize = 1024;
const LANES: usize = 8;

/// Deltas whose prefix sums are the keys. The element type's maximum is an escape value: it adds to
/// the sum but does not end a key.
#[derive(Clone)]
pub enum DeltaEncodedKeys {
    Narrow(SharedArray<u16>),
    Wide(SharedArray<u32>),
}

trait KeyDelta: Pod + Into<u64> + TryFrom<u64> {
    const ESCAPE: Self;
}

impl KeyDelta for u16 {
    const ESCAPE: Self = Self::MAX;
}

impl KeyDelta for u32 {
    const ESCAPE: Self = Self::MAX;
}

impl DeltaEncodedKeys {
    pub fn new(keys: &[u64]) -> Self {
        let max_escape_count = keys.last().map_or(0, |last| last / u64::from(u16::ESCAPE));
        if max_escape_count <= keys.len() as u64 {
            Self::Narrow(SharedArray::new(encode_deltas::<u16>(keys)))
        } else {
            Self::Wide(SharedArray::new(encode_deltas::<u32>(keys)))
        }
    }
}

fn encode_deltas<T: KeyDelta>(keys: &[u64]) -> Vec<T> {
    let (mut deltas, mut prefix_sum) = (Vec::with_capacity(keys.len()), 0);
    for &key in keys {
        while key - prefix_sum >= T::ESCAPE.into() {
            deltas.push(T::ESCAPE);
            prefix_sum += T::ESCAPE.into();
        }
        deltas.extend(T::try_from(key - prefix_sum).ok());
        prefix_sum = key;
    }
    deltas
}

pub struct SortedKeys {
    pub keys: Vec<u64>,
    /// The index in the edge list of each key's edge.
    edge_indices: Vec<u32>,
}

impl SortedKeys {
    /// Iterates over each key and the index of its edge.
    pub fn iter(&self) -> impl Iterator<Item = (u64, usize)> {
        self.keys.iter().zip(&self.edge_indices).map(|(&key, &index)| (key, index as usize))
    }
}

pub fn sort_edge_keys(edges: &[SnapshotEdge], directed: bool) -> SortedKeys {
    let mut buffer = PageBuffer::<[u32; 3]>::zeroed(2 * edges.len());
    let (records, scratch) = buffer.split_at_mut(edges.len());
    let mut key_bits = 0;
    for (edge_index, (record, edge)) in records.iter_mut().zip(edges).enumerate() {
        let [source, target] = edge.endpoints;
        let (low, high) = (u64::from(source.min(target)), u64::from(source.max(target)));
        let pair_index = high * (high - 1) / 2 + low;
        let key = pair_index << u8::from(directed) | u64::from(directed & (source > target));
        *record = [key as u32, (key >> 32) as u32, edge_index as u32];
        key_bits |= key;
    }
    let get_key = |record: &[u32; 3]| u64::from(record[1]) << 32 | u64::from(record[0]);
    let sorted = radix_sort(records, scratch, compute_bit_width(key_bits), get_key);
    SortedKeys {
        keys: sorted.iter().map(get_key).collect(),
        edge_indices: sorted.iter().map(|record| record[2]).collect(),
    }
}

/// Adds to each edge's `baseline_count` the number of graphs in `baseline_keys` that contain it.
/// `sorted` must be the sorted keys of `edges`.
pub fn add_baseline_counts(
    runtime: &Runtime,
    baseline_keys: &[&DeltaEncodedKeys],
    sorted: &SortedKeys,
    edges: &mut [SnapshotEdge],
) -> Result<()> {
    if baseline_keys.is_empty() {
        return Ok(());
    }
    let mut padded_keys = PageBuffer::zeroed(edges.len().next_multiple_of(LANES));
    padded_keys[..edges.len()].copy_from_slice(&sorted.keys);
    padded_keys[edges.len()..].fill(u64::MAX);
    let key_blocks = padded_keys.as_chunks().0;
    let thread_counts = runtime.fold(
        baseline_keys.iter().copied(),
        || vec![[0u16; LANES]; key_blocks.len()],
        |counts, encoded| {
            vectorised!(match encoded {
                DeltaEncodedKeys::Narrow(deltas) => count_common_keys(deltas, key_blocks, counts),
                DeltaEncodedKeys::Wide(deltas) => count_common_keys(deltas, key_blocks, counts),
            });
            Ok(())
        },
    )?;
    for counts in thread_counts {
        for (&edge_index, &count) in sorted.edge_indices.iter().zip(counts.as_flattened()) {
            edges[edge_index as usize].baseline_count += u32::from(count);
        }
    }
    Ok(())
}

/// Increments the count of each key in `key_blocks` that `deltas` also encodes. The merge compares
/// whole blocks and is branchless, because the choice of list to advance is unpredictable.
#[inline(always)]
fn count_common_keys<T: KeyDelta>(
    deltas: &[T],
    key_blocks: &[[u64; LANES]],
    counts: &mut [[u16; LANES]],
) {
    let (mut decoded, mut prefix_sum, mut key_index) = ([0u64; DECODE_CHUNK_LEN], 0u64, 0);
    for chunk in deltas.chunks(DECODE_CHUNK_LEN) {
        let mut decoded_count = 0;
        for &delta in chunk {
            prefix_sum = prefix_sum.wrapping_add(delta.into());
            decoded[decoded_count % DECODE_CHUNK_LEN] = prefix_sum;
            decoded_count += usize::from(delta.into() != T::ESCAPE.into());
        }
        let Some(&last_key) = decoded[..decoded_count].last() else { continue };
        let padded = &mut decoded[..decoded_count.next_multiple_of(LANES)];
        padded[decoded_count..].fill(last_key);
        let (decoded_blocks, mut decoded_index) = (padded.as_chunks::<LANES>().0, 0);
        while let (Some(decoded_block), Some(key_block)) =
            (decoded_blocks.get(decoded_index), key_blocks.get(key_index))
        {
            let mut is_match = [false; LANES];
            for key in decoded_block {
                (0..LANES).for_each(|lane| is_match[lane] |= key_block[lane] == *key);
            }
            let counts = &mut counts[key_index];
            (0..LANES)
                .for_each(|lane| counts[lane] = counts[lane].wrapping_add(is_match[lane].into()));
            decoded_index += usize::from(decoded_block[LANES - 1] <= key_block[LANES - 1]);
            key_index += usize::from(key_block[LANES - 1] <= decoded_block[LANES - 1]);
        }
    }
}
