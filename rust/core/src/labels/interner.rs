//! Assigns odd label ids to text labels, and to integers that cannot be encoded directly.

use super::intern_table::{
    CacheLine, InternTable, LabelShard, PendingLabels, SHARD_BITS, SHARD_COUNT,
};
use super::{BIPARTITE_PREFIXES, Label, LabelIdSet};
use crate::error::bail;
use crate::limits::MAX_VERTICES;
use crate::{Hint, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

/// Maximum number of labels that are queued at once.
const MAX_BATCH_LEN: usize = 1 << 14;

/// A sharded, thread-safe label interner.
///
/// Once the labels exceed `max_bytes`, only the first shard accepts more, and the returned ids are
/// invalid. That shard is an unbiased sample, from which the memory error estimates the total
/// requirement.
#[derive(Default)]
pub struct LabelInterner {
    tables: [Mutex<InternTable>; SHARD_COUNT],
    used_bytes: AtomicUsize,
    max_bytes: usize,
    is_full: AtomicBool,
}

impl LabelInterner {
    pub fn with_memory_limit(max_bytes: usize) -> Self {
        Self { max_bytes, ..Self::default() }
    }

    pub fn used_bytes(&self) -> usize {
        self.used_bytes.load(Relaxed)
    }

    pub fn is_full(&self) -> bool {
        self.is_full.load(Relaxed)
    }

    /// Returns a sufficient byte count for all labels, or `None` if they fit in `max_bytes`.
    pub fn estimate_required_bytes(&self) -> Option<usize> {
        self.is_full().then(|| {
            let sample = &self.tables[0].lock().unwrap().shard;
            let (entry_count, entry_bytes) =
                (sample.entries.len(), sample.size_bytes() / sample.entries.len().max(1));
            let max_entry_count = entry_count + 6 * entry_count.isqrt() + 16;
            let line_count =
                (max_entry_count + 4 * MAX_BATCH_LEN / SHARD_COUNT).next_power_of_two();
            (SHARD_COUNT
                * (line_count * size_of::<CacheLine>() + max_entry_count * entry_bytes * 5 / 4))
                .max(self.used_bytes())
        })
    }

    /// Interns the `pending` labels, and writes their ids to `label_ids`.
    pub fn resolve_pending_labels(
        &self,
        pending: &mut PendingLabels,
        label_ids: &mut [u32],
    ) -> Result<()> {
        if self.is_full() {
            pending.queues[1..].iter_mut().for_each(Vec::clear);
        }
        // The first pass skips shards that another thread has locked.
        for is_blocking in [false, true] {
            for (shard_index, queue) in pending.queues.iter_mut().enumerate() {
                let table = &self.tables[shard_index];
                let mut table = match (queue.is_empty(), is_blocking) {
                    (true, _) => continue,
                    (_, true) => table.lock().unwrap(),
                    (_, false) => match table.try_lock() {
                        Ok(table) => table,
                        Err(_) => continue,
                    },
                };
                let previous_bytes = table.size_bytes();
                table.resolve_queries(queue, &pending.texts, |output_index, entry_index| {
                    label_ids[output_index] = encode_interned_id(shard_index, entry_index)
                });
                let added_bytes = table.size_bytes() - previous_bytes;
                if added_bytes > 0
                    && !self.is_full()
                    && self.used_bytes.fetch_add(added_bytes, Relaxed) + added_bytes
                        > self.max_bytes
                {
                    self.is_full.store(true, Relaxed);
                }
                if table.size_bytes() > self.max_bytes {
                    bail!(
                        Memory,
                        [Hint::new("memory_limit").with_suffix("with a much larger value")],
                        "the vertex labels require more than {SHARD_COUNT} times the memory limit"
                    );
                }
                if table.shard.entries.len() >= 1 << (30 - SHARD_BITS) {
                    bail!(Limit, [], "the vertex count exceeds the limit of {MAX_VERTICES}");
                }
                queue.clear();
            }
        }
        pending.texts.clear();
        Ok(())
    }

    pub fn intern_labels<'a>(&self, labels: impl Iterator<Item = Label<'a>>) -> Result<Vec<u32>> {
        let (mut pending, mut label_ids) = (PendingLabels::default(), Vec::new());
        for batch in &labels.chunks(MAX_BATCH_LEN) {
            let start = label_ids.len();
            label_ids.extend(
                batch
                    .enumerate()
                    .map(|(output_index, label)| pending.encode_or_enqueue(label, output_index)),
            );
            self.resolve_pending_labels(&mut pending, &mut label_ids[start..])?;
        }
        Ok(label_ids)
    }

    /// Interns a vertex list, and returns an error if it contains a duplicate label.
    pub fn intern_distinct_labels<'a>(
        &self,
        labels: impl Iterator<Item = Label<'a>> + Clone,
    ) -> Result<Vec<u32>> {
        let (label_ids, mut seen) = (self.intern_labels(labels.clone())?, LabelIdSet::default());
        for (label, &label_id) in labels.zip(&label_ids) {
            if seen.contains(label_id) && !self.is_full() {
                bail!("vertex labels must be unique; the label {label} names two vertices");
            }
            seen.extend(&[label_id]);
        }
        Ok(label_ids)
    }

    /// Replaces each endpoint in `edges` with the id of its label prefixed by the corresponding
    /// element of [`BIPARTITE_PREFIXES`].
    pub fn add_bipartite_prefixes(
        &self,
        edges: &mut [[u32; 2]],
        pending: &mut PendingLabels,
    ) -> Result<()> {
        let (label_ids, mut text) = (edges.as_flattened_mut(), Vec::new());
        for (output_index, &label_id) in label_ids.iter().enumerate() {
            text.clear();
            text.extend(BIPARTITE_PREFIXES[output_index % 2].as_bytes());
            let table_index = label_id as usize / 2;
            let table =
                (label_id % 2 == 1).then(|| self.tables[table_index % SHARD_COUNT].lock().unwrap());
            match table.as_ref().map_or(Label::Integer(table_index as i128), |table| {
                table.shard.get_label(table_index / SHARD_COUNT)
            }) {
                Label::Integer(value) => text.extend(itoa::Buffer::new().format(value).as_bytes()),
                Label::Text(label_text) => text.extend(label_text),
            }
            pending.encode_or_enqueue(Label::Text(&text), output_index);
        }
        self.resolve_pending_labels(pending, label_ids)
    }

    pub(crate) fn finish(self) -> LabelDictionary {
        LabelDictionary(self.tables.map(|table| table.into_inner().unwrap().shard))
    }
}

#[inline(always)]
fn encode_interned_id(shard_index: usize, entry_index: u32) -> u32 {
    (entry_index << SHARD_BITS | shard_index as u32) << 1 | 1
}

/// The read-only map from label ids to labels.
#[derive(Default, Serialize, Deserialize)]
pub struct LabelDictionary([LabelShard; SHARD_COUNT]);

impl LabelDictionary {
    pub fn get_label(&self, label_id: u32) -> Label<'_> {
        let table_index = label_id as usize / 2;
        match label_id % 2 {
            0 => Label::Integer(table_index as i128),
            _ => self.0[table_index % SHARD_COUNT].get_label(table_index / SHARD_COUNT),
        }
    }

    pub fn size_bytes(&self) -> usize {
        self.0.iter().map(LabelShard::size_bytes).sum()
    }

    /// Iterates over every interned label and its id.
    pub fn iter(&self) -> impl Iterator<Item = (u32, Label<'_>)> {
        self.0.iter().enumerate().flat_map(|(shard_index, shard)| {
            (0..shard.entries.len()).map(move |entry_index| {
                (encode_interned_id(shard_index, entry_index as u32), shard.get_label(entry_index))
            })
        })
    }

    /// Returns the length of a table indexed by `label_id / 2` that covers every odd label id.
    pub fn compute_table_len(&self) -> usize {
        SHARD_COUNT * self.0.iter().map(|shard| shard.entries.len()).max().unwrap_or(0)
    }
}
