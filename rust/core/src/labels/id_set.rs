//! A growable bitset of label ids.

use crate::bitwise::{count_all_ones, iter_ones, union_into};
use fearless_simd::prelude::*;
use fearless_simd::{Simd, u32x16};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Selects the even label ids in a word, which encode small integers directly.
const EVEN_BITS_MASK: u64 = 0x5555_5555_5555_5555;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LabelIdSet(pub(super) Vec<u64>);

impl LabelIdSet {
    pub fn from_ids(label_ids: &[u32]) -> Self {
        let mut set = Self::default();
        set.extend(label_ids);
        set
    }

    #[inline(always)]
    pub fn extend(&mut self, label_ids: &[u32]) {
        let Some(max_id) = label_ids.iter().copied().reduce(u32::max) else { return };
        self.grow(max_id as usize / 64 + 1);
        let words = &mut self.0[..];
        for &label_id in label_ids {
            // SAFETY: the set was just grown to contain `max_id`.
            unsafe { *words.get_unchecked_mut(label_id as usize / 64) |= 1 << (label_id % 64) };
        }
    }

    /// Adds both endpoints of every edge.
    #[inline(always)]
    pub fn extend_from_edges<S: Simd>(&mut self, simd: S, edges: &[[u32; 2]]) {
        let repeated_source_count =
            edges.array_windows().take(32).filter(|[edge, next]| edge[0] == next[0]).count();
        if repeated_source_count < 12 {
            return self.extend(edges.as_flattened());
        }
        // In sorted input, consecutive edges have the same source, so each store would depend on
        // the previous one. Skip endpoints that equal those of the previous edge.
        let mut label_ids = [0; 1024];
        self.extend(&edges[0]);
        let endpoints = edges.as_flattened();
        let (previous, (current, remainder)) =
            (endpoints.as_chunks::<16>().0, endpoints[2..].as_chunks::<16>());
        for (previous, current) in previous.chunks(64).zip(current.chunks(64)) {
            let mut count = 0;
            for (previous, current) in previous.iter().zip(current) {
                let current = u32x16::from_slice(simd, current);
                let changed = current.simd_ne(u32x16::from_slice(simd, previous));
                current.compress(changed).store_slice(&mut label_ids[count..][..16]);
                count += changed.to_bitmask().count_ones() as usize;
            }
            self.extend(&label_ids[..count]);
        }
        self.extend(remainder);
    }

    fn grow(&mut self, word_count: usize) {
        if self.0.len() < word_count {
            self.0.resize(word_count, 0);
        }
    }

    #[inline(always)]
    pub fn contains(&self, label_id: u32) -> bool {
        (self.0.get(label_id as usize / 64)).is_some_and(|word| word >> (label_id % 64) & 1 == 1)
    }

    pub fn union_with(&mut self, other: &Self) {
        union_into(&mut self.0, &other.0);
    }

    pub fn union(&self, other: &Self) -> Self {
        let mut result = self.clone();
        result.union_with(other);
        result
    }

    pub fn intersection(mut self, other: &Self) -> Self {
        self.0.truncate(other.0.len());
        self.0.iter_mut().zip(&other.0).for_each(|(a, b)| *a &= b);
        self
    }

    pub fn difference(mut self, other: &Self) -> Self {
        self.0.iter_mut().zip(&other.0).for_each(|(a, b)| *a &= !b);
        self
    }

    pub fn count_ids(&self) -> u64 {
        count_all_ones(&self.0)
    }

    /// Counts the members of the range `integers` whose direct label id is in the set.
    pub fn count_direct_integers(&self, integers: &Range<u64>) -> u64 {
        let mask_below = |bound: u64, word_index: u64| {
            !u64::MAX.unbounded_shl(2 * bound.saturating_sub(32 * word_index).min(32) as u32)
        };
        let words = self.0.iter().zip(0..);
        let masked_words = words.map(|(bits, word_index)| {
            bits & mask_below(integers.end, word_index) & !mask_below(integers.start, word_index)
        });
        masked_words.map(|bits| u64::from((bits & EVEN_BITS_MASK).count_ones())).sum()
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> {
        iter_ones(&self.0).map(|label_id| label_id as u32)
    }
}
