//! The hash table of each interner shard, and the queues of pending labels.
//!
//! A lookup in a table of millions of labels is a cache miss, so labels are queued by shard and
//! resolved in batches: each shard is locked once, and its slots are prefetched. Integers and text
//! of up to 24 bytes are stored inline in the slot, which avoids a second miss. A label hashes to a
//! cache line of two slots, which the first pass tests without branching. Only new, long or
//! displaced labels need the second pass, which uses linear probing.

use super::{DIRECT_LABEL_LIMIT, Label};
use crate::hash::hash_key;
use crate::runtime::buffer::PageBuffer;
use crate::runtime::simd::prefetch;
use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};
use std::hash::BuildHasher;
use std::hint::select_unpredictable;

pub(super) const SHARD_BITS: u32 = 5;
pub(super) const SHARD_COUNT: usize = 1 << SHARD_BITS;
const PREFETCH_DISTANCE: usize = 40;
/// Sentinel values of the length field that mark integer labels.
const UNSIGNED_INTEGER_TAG: u32 = u32::MAX;
const NEGATIVE_INTEGER_TAG: u32 = u32::MAX - 1;

const MAX_INLINE_BYTES: usize = 24;

/// A label's length, and either three possibly overlapping words of its content or, above
/// `MAX_INLINE_BYTES`, its hash.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed(4))]
struct LabelKey {
    words: [u64; 3],
    len: u32,
}

/// Returns the byte offsets of the three words that cover a text of 8 to 24 bytes.
#[inline(always)]
fn compute_word_offsets(len: usize) -> [usize; 3] {
    [0, (len - 8) / 2, len - 8]
}

impl LabelKey {
    #[inline(always)]
    fn compute_hash(self) -> u64 {
        let [first, second, third] = self.words;
        hash_key(
            first ^ hash_key(second.rotate_left(21) ^ third.wrapping_mul(0xBF58_476D_1CE4_E5B9)),
        )
    }

    #[inline(always)]
    fn is_long(self) -> bool {
        (MAX_INLINE_BYTES as u32 + 1..NEGATIVE_INTEGER_TAG).contains(&{ self.len })
    }

    #[inline(always)]
    fn equals(self, other: Self) -> bool {
        let (a, b) = (self.words, other.words);
        let words = (a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]);
        words | u64::from(self.len ^ other.len) == 0
    }
}

/// A hash table slot. `entry_number` is the entry index plus 1, or 0 if the slot is empty.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct HashSlot {
    key: LabelKey,
    entry_number: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct CacheLine([HashSlot; 2]);

/// A stored label: its inline value or the offset of its text, and its length.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct LabelEntry([u8; 8], u32);

#[derive(Default, Serialize, Deserialize)]
pub(super) struct LabelShard {
    pub(super) entries: Vec<LabelEntry>,
    text: Vec<u8>,
}

impl LabelShard {
    pub(super) fn size_bytes(&self) -> usize {
        size_of_val(&self.entries[..]) + self.text.len()
    }

    pub(super) fn get_label(&self, index: usize) -> Label<'_> {
        let LabelEntry(bytes, len) = &self.entries[index];
        let word = u64::from_le_bytes(*bytes);
        match *len {
            UNSIGNED_INTEGER_TAG => Label::Integer(word.into()),
            NEGATIVE_INTEGER_TAG => Label::Integer((word as i64).into()),
            0..=8 => Label::Text(&bytes[..*len as usize]),
            _ => Label::Text(&self.text[word as usize..][..*len as usize]),
        }
    }
}

#[derive(Default)]
pub(super) struct InternTable {
    lines: PageBuffer<CacheLine>,
    pub(super) shard: LabelShard,
}

#[inline(always)]
fn compute_initial_line(hash: u32, line_count: usize) -> usize {
    ((u64::from(hash) * line_count as u64) >> 32) as usize
}

/// Returns the 32 bits of `hash` below the bits that select the shard.
#[inline(always)]
fn extract_line_hash(hash: u64) -> u32 {
    (hash >> (32 - SHARD_BITS)) as u32
}

impl LabelShard {
    fn push(&mut self, key: LabelKey, long_text: Option<&[u8]>) {
        let (words, len, start) = (key.words, key.len as usize, self.text.len());
        if let Some(text) = long_text {
            self.text.extend(text);
        } else if (9..=MAX_INLINE_BYTES).contains(&len) {
            self.text.resize(start + len, 0);
            for (word, offset) in words.into_iter().zip(compute_word_offsets(len)) {
                self.text[start + offset..][..8].copy_from_slice(&word.to_le_bytes());
            }
        }
        let word = if self.text.len() > start { start as u64 } else { words[0] };
        self.entries.push(LabelEntry(word.to_le_bytes(), key.len));
    }
}

impl InternTable {
    pub(super) fn size_bytes(&self) -> usize {
        size_of_val(&self.lines[..]) + self.shard.size_bytes()
    }

    fn reserve(&mut self, additional_count: usize) {
        let line_count = (self.shard.entries.len() + additional_count).next_power_of_two();
        if line_count > self.lines.len() {
            let old_lines = std::mem::replace(&mut self.lines, PageBuffer::zeroed(line_count));
            let slots: &mut [HashSlot] = bytemuck::cast_slice_mut(&mut self.lines);
            for slot in
                old_lines.iter().flat_map(|line| &line.0).filter(|slot| slot.entry_number != 0)
            {
                let mut slot_index = 2 * compute_initial_line(
                    extract_line_hash(slot.key.compute_hash()),
                    line_count,
                );
                while slots[slot_index].entry_number != 0 {
                    slot_index = (slot_index + 1) & (slots.len() - 1);
                }
                slots[slot_index] = *slot;
            }
        }
    }

    /// Calls `on_resolved` with each query's output index and entry index. It may be called twice
    /// for a query, in which case only the last call has the correct entry index.
    pub(super) fn resolve_queries(
        &mut self,
        queries: &mut [LabelQuery],
        texts: &[u8],
        mut on_resolved: impl FnMut(usize, u32),
    ) {
        self.reserve(queries.len());
        let (lines, mut unresolved_count) = (&self.lines[..], 0);
        let prefetch_line =
            |query: &LabelQuery| prefetch(lines, compute_initial_line(query.hash, lines.len()));
        queries.iter().take(PREFETCH_DISTANCE).for_each(prefetch_line);
        for index in 0..queries.len() {
            prefetch(queries, index + 2 * PREFETCH_DISTANCE);
            queries.get(index + PREFETCH_DISTANCE).inspect(|upcoming| prefetch_line(upcoming));
            let query = queries[index];
            let line_index = compute_initial_line(query.hash, lines.len());
            let CacheLine([first, second]) = &lines[line_index];
            let entry_number =
                select_unpredictable(second.key.equals(query.key), second.entry_number, 0);
            let entry_number =
                select_unpredictable(first.key.equals(query.key), first.entry_number, entry_number);
            on_resolved(query.output_index as usize, entry_number.wrapping_sub(1));
            prefetch(lines, line_index + usize::from(entry_number == 0));
            queries[unresolved_count] = query;
            unresolved_count += usize::from((entry_number == 0) | query.key.is_long());
        }
        for query in &queries[..unresolved_count] {
            on_resolved(query.output_index as usize, self.probe(query, texts));
        }
    }

    /// Returns the entry index of the query's label, and inserts the label if it is new.
    #[inline(always)]
    fn probe(&mut self, query: &LabelQuery, texts: &[u8]) -> u32 {
        let long_text = query
            .key
            .is_long()
            .then(|| &texts[query.text_offset as usize..][..query.key.len as usize]);
        let mut slot_index = 2 * compute_initial_line(query.hash, self.lines.len());
        let (slots, shard): (&mut [HashSlot], _) =
            (bytemuck::cast_slice_mut(&mut self.lines), &mut self.shard);
        while let Some(entry_index) = slots[slot_index].entry_number.checked_sub(1)
            && !(slots[slot_index].key.equals(query.key)
                && long_text
                    .is_none_or(|text| shard.get_label(entry_index as usize) == Label::Text(text)))
        {
            slot_index = (slot_index + 1) & (slots.len() - 1);
        }
        if slots[slot_index].entry_number == 0 {
            shard.push(query.key, long_text);
            slots[slot_index] =
                HashSlot { key: query.key, entry_number: shard.entries.len() as u32 };
        }
        slots[slot_index].entry_number - 1
    }
}

#[derive(Clone, Copy)]
pub(super) struct LabelQuery {
    key: LabelKey,
    hash: u32,
    output_index: u32,
    /// The offset of a long label's text in `PendingLabels::texts`.
    text_offset: u64,
}

/// Labels that are queued for interning.
#[derive(Default)]
pub struct PendingLabels {
    pub(super) queues: [Vec<LabelQuery>; SHARD_COUNT],
    pub(super) texts: Vec<u8>,
}

/// Loads up to eight bytes as one little-endian word, without a loop.
#[inline(always)]
fn load_short_word(text: &[u8]) -> u64 {
    let len = text.len();
    match (text.first_chunk(), text.last_chunk()) {
        (Some(&first), Some(&last)) => {
            let [first, last] = [first, last].map(|half| u64::from(u32::from_le_bytes(half)));
            first | last << (8 * (len - 4))
        }
        _ => (text.iter().rev()).fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

impl PendingLabels {
    /// Returns the id of `label` if it is encoded directly. Otherwise enqueues the label and
    /// returns 0, and `LabelInterner::resolve_pending_labels` later writes the id at
    /// `output_index`.
    #[inline(always)]
    pub fn encode_or_enqueue(&mut self, label: Label, output_index: usize) -> u32 {
        let text_offset = self.texts.len() as u64;
        let (words, len) = match label {
            Label::Integer(value) if (value as u128) < DIRECT_LABEL_LIMIT.into() => {
                return 2 * value as u32;
            }
            Label::Integer(value) => (
                [value as u64, 0, 0],
                if value < 0 { NEGATIVE_INTEGER_TAG } else { UNSIGNED_INTEGER_TAG },
            ),
            Label::Text(text) if text.len() <= 8 => {
                ([load_short_word(text), 0, 0], text.len() as u32)
            }
            Label::Text(text) if text.len() <= MAX_INLINE_BYTES => {
                let word = |offset: usize| {
                    u64::from_le(bytemuck::pod_read_unaligned(&text[offset..offset + 8]))
                };
                let [first, second, third] = compute_word_offsets(text.len());
                ([word(first), word(second), word(third)], text.len() as u32)
            }
            Label::Text(text) => {
                self.texts.extend(text);
                ([foldhash::fast::FixedState::default().hash_one(text), 0, 0], text.len() as u32)
            }
        };
        let key = LabelKey { words, len };
        let hash = key.compute_hash();
        let query = LabelQuery {
            key,
            hash: extract_line_hash(hash),
            output_index: output_index as u32,
            text_offset,
        };
        let queue = &mut self.queues[(hash >> (64 - SHARD_BITS)) as usize];
        prefetch(queue, queue.len() + 3);
        queue.push(query);
        0
    }
}
