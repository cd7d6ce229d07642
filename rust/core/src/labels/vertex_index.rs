//! Maps the label id of each non-isolated vertex to its index in sorted label order.

use super::interner::LabelDictionary;
use super::{Label, LabelIdSet};
use crate::runtime::sort::sort_in_parallel;
use crate::{Result, Runtime};

pub enum VertexIndexMap {
    /// The labels are consecutive integers that start at this value.
    Consecutive(u32),
    Lookup {
        even: Vec<RankBlock>,
        /// The vertex index of each odd label id, at position `label_id / 2`. Empty if all ids
        /// are even.
        odd: Vec<u32>,
    },
}

/// For 32 consecutive even label ids: the mask of the non-isolated ones, and the vertex index of
/// the first.
type RankBlock = (u32, u32);

/// Returns the vertex index of an even `label_id`.
#[inline(always)]
pub fn find_rank(blocks: &[RankBlock], label_id: u32) -> u32 {
    let (mask, first_index) = blocks[label_id as usize / 64];
    first_index + (mask & ((1 << (label_id / 2 % 32)) - 1)).count_ones()
}

/// Number of sort keys that one task computes.
const LABELS_PER_TASK: usize = 1 << 16;

/// Returns a key with the same order as [`Label`], provided that all text labels have a common
/// prefix of `prefix_len` bytes. Labels whose next 15 bytes also match get equal keys.
fn compute_sort_key(label: Label, prefix_len: usize) -> u128 {
    match label {
        Label::Integer(value) => (value - i128::from(i64::MIN)) as u128,
        Label::Text(text) => {
            let (mut bytes, len) = ([0; 16], (text.len() - prefix_len).min(15));
            bytes[0] = 1;
            bytes[1..=len].copy_from_slice(&text[prefix_len..][..len]);
            u128::from_be_bytes(bytes)
        }
    }
}

/// Returns the length of the common prefix of all text labels, such as `9606.ENSP00000`.
fn find_common_prefix_len<'a>(labels: impl Iterator<Item = Label<'a>>) -> usize {
    let texts = labels.filter_map(|label| match label {
        Label::Text(text) => Some(text),
        Label::Integer(_) => None,
    });
    let prefix = texts.reduce(|prefix, text| {
        &prefix[..prefix.iter().zip(text).take_while(|(a, b)| a == b).count()]
    });
    prefix.map_or(0, <[u8]>::len)
}

impl LabelDictionary {
    /// Returns the interned (odd) members of `label_ids`, sorted by label.
    pub(super) fn sort_interned_ids(
        &self,
        runtime: &Runtime,
        label_ids: &LabelIdSet,
    ) -> Result<Vec<u32>> {
        let label = |label_id| self.get_label(label_id);
        let mut keyed: Vec<_> = label_ids
            .iter()
            .filter(|label_id| label_id % 2 == 1)
            .map(|label_id| (0, label_id))
            .collect();
        let prefix_len = find_common_prefix_len(keyed.iter().map(|&(_, label_id)| label(label_id)));
        runtime.map(keyed.chunks_mut(LABELS_PER_TASK), |chunk| {
            chunk
                .iter_mut()
                .for_each(|(key, label_id)| *key = compute_sort_key(label(*label_id), prefix_len));
            Ok(())
        })?;
        sort_in_parallel(runtime, &mut keyed, |a, b| {
            a.0.cmp(&b.0).then_with(|| label(a.1).cmp(&label(b.1)))
        })?;
        Ok(keyed.iter().map(|&(_, label_id)| label_id).collect())
    }

    /// Returns all of `label_ids` sorted by label. `interned` must be the result of
    /// [`Self::sort_interned_ids`] for the same set.
    pub(super) fn merge_in_label_order(
        &self,
        label_ids: &LabelIdSet,
        interned: &[u32],
    ) -> Vec<u32> {
        let negative_count =
            interned.partition_point(|&label_id| self.get_label(label_id) < Label::Integer(0));
        let mut sorted = interned[..negative_count].to_vec();
        sorted.extend(label_ids.iter().filter(|label_id| label_id % 2 == 0));
        sorted.extend(&interned[negative_count..]);
        sorted
    }
}

impl VertexIndexMap {
    /// Builds the map from `sorted_ids`, which are the members of `id_set` sorted by label.
    pub(super) fn new(
        sorted_ids: &[u32],
        id_set: &LabelIdSet,
        dictionary: &LabelDictionary,
    ) -> Self {
        let first = sorted_ids.first().map_or(0, |label_id| label_id / 2);
        if sorted_ids.iter().zip(first..).all(|(&label_id, label)| label_id == 2 * label) {
            return Self::Consecutive(first);
        }
        let mut even = vec![(0, 0); id_set.0.len()];
        let has_odd_id = sorted_ids.iter().any(|label_id| label_id % 2 == 1);
        let mut odd = vec![0; if has_odd_id { dictionary.compute_table_len() } else { 0 }];
        for (vertex_index, &label_id) in sorted_ids.iter().enumerate().rev() {
            match label_id % 2 {
                0 => {
                    let block = &mut even[label_id as usize / 64];
                    *block = (block.0 | 1 << (label_id / 2 % 32), vertex_index as u32);
                }
                _ => odd[label_id as usize / 2] = vertex_index as u32,
            }
        }
        Self::Lookup { even, odd }
    }

    #[inline(always)]
    pub fn get_index(&self, label_id: u32) -> u32 {
        match self {
            Self::Consecutive(first) => label_id / 2 - first,
            Self::Lookup { odd, .. } if label_id % 2 == 1 => odd[label_id as usize / 2],
            Self::Lookup { even, .. } => find_rank(even, label_id),
        }
    }

    /// Returns the table for [`find_rank`] if it covers all ids, whose order it then preserves.
    pub fn as_monotonic(&self) -> Option<&[RankBlock]> {
        match self {
            Self::Lookup { even, odd } if odd.is_empty() => Some(even),
            _ => None,
        }
    }
}
