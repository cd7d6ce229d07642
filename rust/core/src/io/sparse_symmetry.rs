//! Fast symmetry checks for a sparse matrix.
//!
//! [`SymmetryHash`] confirms exact symmetry while the entries are read. [`SparseSymmetryChecker`]
//! allows rounding errors, and tests whether the transposed entry of each entry is also stored.
//! Rows are sorted, so a scan of the upper triangle reaches the transposed entries of each row in
//! order, and one cursor per row finds them. In a large matrix each lookup would be a cache miss.
//! An entry is therefore deferred until the scan reaches the block of rows that contains its
//! transposed entry, and all entries deferred to a block are matched together.

use super::entries::EntryBatch;
use crate::hash::{mix_bits, pack_pair_key};
use crate::runtime::buffer::PageBuffer;
use crate::runtime::simd::prefetch;
use crate::runtime::sort::compute_bit_width;
use std::hash::{BuildHasher, RandomState};

/// A matrix with fewer entries is processed as one block.
const MIN_ENTRIES_FOR_BLOCKING: usize = 1 << 19;
/// The target number of entries per block, so that their column indices fit in the L2 cache.
const ENTRIES_PER_BLOCK: usize = 1 << 16;
/// Interleaved writes to more blocks would themselves cause cache misses.
const MAX_BLOCKS: usize = 512;

/// A keyed multiset hash of the entries above the diagonal, minus that of their transposed entries.
/// It is 0 for a symmetric matrix. The key is random, so no input makes a collision likely.
#[derive(Clone, Copy)]
pub struct SymmetryHash {
    pair_key: u64,
    weight_key: u64,
}

impl SymmetryHash {
    pub fn new() -> Self {
        let state = RandomState::new();
        Self { pair_key: state.hash_one(0), weight_key: state.hash_one(1) | 1 }
    }

    /// Returns the contribution of `entries`. Contributions are added modulo 2^64.
    #[inline(always)]
    pub fn hash_entries(self, entries: EntryBatch) -> u64 {
        if entries.has_unit_weights() {
            return self.sum_hashes(entries, |_| 0);
        }
        // A weight of 1 hashes to 0, as above.
        self.sum_hashes(entries, |weight| {
            mix_bits((weight.to_bits() ^ 1f64.to_bits()).wrapping_mul(self.weight_key))
        })
    }

    #[inline(always)]
    fn sum_hashes(self, entries: EntryBatch, hash_weight: impl Fn(f64) -> u64) -> u64 {
        let mut sum = 0u64;
        for (row, column, weight) in entries.iter() {
            let pair = pack_pair_key(row.min(column), row.max(column));
            let hash = mix_bits(pair ^ self.pair_key ^ hash_weight(weight));
            sum = sum.wrapping_add(if row < column { hash } else { 0 });
            sum = sum.wrapping_sub(if row > column { hash } else { 0 });
        }
        sum
    }
}

/// An entry's row and column in one word, and its value's bits.
type PackedEntry = [u64; 2];

pub struct SparseSymmetryChecker<'a, I, V, C> {
    pub row_offsets: &'a [u32],
    pub columns: &'a [I],
    pub get_value: V,
    pub are_close: C,
    /// The memory limit for deferred entries. If it is too small, no entry is deferred.
    pub max_buffer_bytes: usize,
}

impl<I, V, C> SparseSymmetryChecker<'_, I, V, C>
where
    I: Copy + Into<i64>,
    V: Fn(usize) -> Option<f64>,
    C: Fn(f64, f64) -> bool,
{
    /// Advances a row's `cursor`. Returns `None` if it did not point at the transposed entry of
    /// `entry`.
    #[inline(always)]
    fn match_transposed_entry(&self, entry: PackedEntry, cursor: &mut u32) -> Option<()> {
        let entry_index = *cursor as usize;
        *cursor = cursor.wrapping_add(1);
        let is_match = (*self.columns.get(entry_index)?).into() == (entry[0] >> 32) as i64
            && (self.are_close)(f64::from_bits(entry[1]), (self.get_value)(entry_index)?);
        is_match.then_some(())
    }

    /// Returns `None` if an entry has no matching transposed entry or an index is out of range.
    pub fn match_all_entries(&self) -> Option<()> {
        let (row_offsets, dimension) = (self.row_offsets, self.row_offsets.len() - 1);
        let entry_count = self.columns.len();
        let block_count = match (MIN_ENTRIES_FOR_BLOCKING
            ..=self.max_buffer_bytes / size_of::<PackedEntry>())
            .contains(&entry_count)
        {
            true => (entry_count / ENTRIES_PER_BLOCK).min(MAX_BLOCKS),
            false => 1,
        };
        let block_shift = compute_bit_width((dimension / block_count) as u64)
            - u32::from(block_count > 1 && dimension >= 2 * block_count);
        // In a symmetric matrix, a block has one entry for each entry deferred to it, so its entry
        // range is a large enough buffer.
        let mut deferred = PageBuffer::<PackedEntry>::zeroed(if dimension >> block_shift > 0 {
            entry_count
        } else {
            0
        });
        let mut deferred_ends: Vec<_> =
            row_offsets.iter().step_by(1 << block_shift).map(|&offset| offset as usize).collect();
        let mut cursors = Vec::new();
        for start_row in (0..dimension).step_by(1 << block_shift) {
            let end_row = dimension.min(start_row + (1 << block_shift));
            cursors.clear();
            cursors.extend(&row_offsets[start_row..end_row]);
            let entry_range = row_offsets[start_row] as usize..row_offsets[end_row] as usize;
            if block_count > 1 {
                // A sequential read loads the block into the cache much faster than random access.
                let cache_lines =
                    self.columns[entry_range.clone()].iter().step_by(64 / size_of::<I>());
                std::hint::black_box(
                    cache_lines.fold(0, |checksum, &column| checksum | column.into()),
                );
            }
            let deferred_range = entry_range.start..deferred_ends[start_row >> block_shift];
            for &entry in deferred.get(deferred_range).unwrap_or_default() {
                self.match_transposed_entry(
                    entry,
                    &mut cursors[entry[0] as u32 as usize - start_row],
                )?;
            }
            for row in start_row..end_row {
                let upper_entries =
                    cursors[row - start_row] as usize..row_offsets[row + 1] as usize;
                for (entry_index, &column) in
                    upper_entries.clone().zip(self.columns.get(upper_entries)?)
                {
                    let column = usize::try_from(column.into()).ok();
                    let column = column.filter(|column| (row..dimension).contains(column))?;
                    let value = (self.get_value)(entry_index)?;
                    let entry = [pack_pair_key(row as u32, column as u32), value.to_bits()];
                    if column >= end_row {
                        let end = &mut deferred_ends[column >> block_shift];
                        *deferred.get_mut(*end)? = entry;
                        prefetch(&deferred, *end + 8);
                        *end += 1;
                    } else if column > row {
                        self.match_transposed_entry(entry, &mut cursors[column - start_row])?;
                    }
                }
            }
            // Check that no block's deferred entries have overflowed into the next block's range.
            let limits = row_offsets.iter().step_by(1 << block_shift).skip(1);
            deferred_ends
                .iter()
                .zip(limits)
                .all(|(&end, &limit)| end <= limit as usize)
                .then_some(())?;
        }
        Some(())
    }
}
