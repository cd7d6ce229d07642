//! Merges the arcs of a bucket range into one record per pair, with an open-addressing hash table.
//!
//! Arcs are buffered and probed in batches. Whether an arc is new is unpredictable, and a branch
//! misprediction costs more than an insertion, so probing is branchless. Each arc is
//! unconditionally written after the last record, and is retained only if its slot was empty. Each
//! remaining arc is then compared with the record in its slot. If the keys differ, it probes the
//! next slot in the next batch.

use super::run::BUCKET_BITS;
use crate::hash::hash_key;
use crate::runtime::buffer::PageBuffer;
use crate::runtime::simd::prefetch;
use bytemuck::Zeroable;
use std::hint::select_unpredictable;

/// Minimum number of slots per record, which is the inverse of the maximum load factor.
const MIN_SLOTS_PER_RECORD: usize = 3;
/// Maximum number of arcs in a probe batch.
const PROBE_BATCH_LEN: usize = 512;

/// The two mask bits that an arc sets, for `[forward, backward]` arcs. The two may be equal.
pub type MaskBitPositions = [[usize; 2]; 2];

pub struct EdgeMerger {
    stride: usize,
    /// The offset of each pair's record, plus `base`. A value below `base` marks an empty slot, so
    /// increasing `base` clears the table.
    slots: PageBuffer<u32>,
    base: u32,
    /// The records. For multi-word masks, all words after `end` are zero.
    records: PageBuffer<u64>,
    end: usize,
    batch: Box<ProbeBatch>,
    pending_count: usize,
    /// Whether the input is large enough to benefit from huge pages.
    use_huge_pages: bool,
}

#[derive(Zeroable)]
struct ProbeBatch {
    /// Each arc's key, followed by its mask if that is one word, or else by its two bit positions.
    arcs: [[u64; 2]; PROBE_BATCH_LEN],
    probe_hashes: [u32; PROBE_BATCH_LEN],
    /// The batch index and the slot value of each unresolved arc.
    unresolved: [u64; PROBE_BATCH_LEN],
}

#[inline(always)]
fn compute_probe_hash(key: u64) -> u32 {
    (hash_key(key) >> (32 - BUCKET_BITS)) as u32
}

/// Returns the right shift that converts a probe hash to a slot index.
#[inline(always)]
fn compute_slot_shift(slot_count: usize) -> u32 {
    32 - slot_count.trailing_zeros()
}

impl EdgeMerger {
    pub fn new(stride: usize, use_huge_pages: bool) -> Self {
        Self {
            stride,
            slots: PageBuffer::default(),
            base: 1,
            records: PageBuffer::default(),
            end: 0,
            batch: Box::new(ProbeBatch::zeroed()),
            pending_count: 0,
            use_huge_pages,
        }
    }

    /// Removes all pairs, and reserves capacity for about `expected_count` new pairs.
    pub fn reset(&mut self, expected_count: usize) {
        if self.stride > 2 && self.end > 0 {
            self.records[..=self.end].fill(0);
        }
        self.base += self.end as u32;
        if self.base >= 1 << 20 {
            self.slots.fill(0);
            self.base = 1;
        }
        self.end = 0;
        self.reserve(expected_count);
    }

    /// Inserts the pending arcs, and returns the records.
    pub fn flush_records(&mut self) -> &mut [u64] {
        while self.pending_count > 0 {
            self.probe_batch(&[]);
        }
        &mut self.records[..self.end]
    }

    /// Writes the record offset of each arc to `record_offsets`. All `arcs` must have been inserted
    /// and flushed. `displaced` is scratch space.
    #[inline(always)]
    pub fn find_record_offsets(
        &self,
        arcs: &[u64],
        record_offsets: &mut Vec<u32>,
        displaced: &mut Vec<usize>,
    ) {
        let (slots, records, mut displaced_count) = (&self.slots[..], &self.records[..], 0);
        let initial_slot =
            |arc: u64| (compute_probe_hash(arc >> 1) >> compute_slot_shift(slots.len())) as usize;
        record_offsets.resize(arcs.len(), 0);
        displaced.resize(arcs.len(), 0);
        // The first pass is branchless, and resolves the majority that are in their initial slot.
        for (index, (offset, &arc)) in record_offsets.iter_mut().zip(arcs).enumerate() {
            *offset = slots[initial_slot(arc)] - self.base;
            displaced[displaced_count] = index;
            displaced_count += usize::from(records[*offset as usize] != arc >> 1);
        }
        for &index in &displaced[..displaced_count] {
            let mut slot_index = initial_slot(arcs[index]);
            while records[record_offsets[index] as usize] != arcs[index] >> 1 {
                slot_index = (slot_index + 1) & (slots.len() - 1);
                record_offsets[index] = slots[slot_index] - self.base;
            }
        }
    }

    /// Reserves capacity for `additional_count` new pairs.
    fn reserve(&mut self, additional_count: usize) {
        let word_count = self.end + (additional_count + 1) * self.stride;
        if self.records.len() < word_count {
            let mut records =
                PageBuffer::for_random_access(word_count + word_count / 2, self.use_huge_pages);
            records[..self.end].copy_from_slice(&self.records[..self.end]);
            self.records = records;
        }
        if self.slots.len() * self.stride < MIN_SLOTS_PER_RECORD * word_count {
            let slot_count = (MIN_SLOTS_PER_RECORD * word_count / self.stride).next_power_of_two();
            self.slots = PageBuffer::for_random_access(slot_count, self.use_huge_pages);
            for start in (0..self.end).step_by(self.stride) {
                let mut slot_index = (compute_probe_hash(self.records[start])
                    >> compute_slot_shift(slot_count))
                    as usize;
                while self.slots[slot_index] != 0 {
                    slot_index = (slot_index + 1) & (slot_count - 1);
                }
                self.slots[slot_index] = self.base + start as u32;
            }
            let ProbeBatch { arcs, probe_hashes, .. } = &mut *self.batch;
            probe_hashes
                .iter_mut()
                .zip(&arcs[..self.pending_count])
                .for_each(|(hash, arc)| *hash = compute_probe_hash(arc[0]));
        }
    }

    /// Inserts `arcs`, and prefetches `upcoming`, which is the input of the next call.
    #[inline(always)]
    pub fn insert(&mut self, mut arcs: &[u64], upcoming: &[u64], mask_positions: MaskBitPositions) {
        let [forward, backward] = mask_positions.map(|[first, second]| match self.stride {
            2 => 1 << first | 1 << second,
            _ => (first as u64) << 32 | second as u64,
        });
        prefetch(upcoming, 0);
        while !arcs.is_empty() {
            let chunk;
            (chunk, arcs) = arcs.split_at(arcs.len().min(PROBE_BATCH_LEN - self.pending_count));
            let ProbeBatch { arcs: staged, probe_hashes, .. } = &mut *self.batch;
            for (hash, &arc) in probe_hashes[self.pending_count..].iter_mut().zip(chunk) {
                *hash = compute_probe_hash(arc >> 1);
            }
            for (staged, &arc) in staged[self.pending_count..].iter_mut().zip(chunk) {
                *staged = [arc >> 1, forward ^ ((forward ^ backward) & (arc & 1).wrapping_neg())];
            }
            self.pending_count += chunk.len();
            while self.pending_count > PROBE_BATCH_LEN / 4 {
                self.probe_batch(if arcs.is_empty() { upcoming } else { arcs });
            }
        }
    }

    #[inline(always)]
    fn probe_batch(&mut self, upcoming: &[u64]) {
        self.reserve(self.pending_count);
        if self.stride == 2 {
            self.probe_batch_with_stride::<true>(2, upcoming)
        } else {
            self.probe_batch_with_stride::<false>(self.stride, upcoming)
        }
    }

    #[inline(always)]
    fn probe_batch_with_stride<const SINGLE_WORD_MASK: bool>(
        &mut self,
        stride: usize,
        upcoming: &[u64],
    ) {
        let (slots, records, base) = (&mut self.slots[..], &mut self.records[..], self.base);
        let ProbeBatch { arcs, probe_hashes, unresolved } = &mut *self.batch;
        let (shift, mut next_offset, mut unresolved_count) =
            (compute_slot_shift(slots.len()), base + self.end as u32, 0);
        for index in 0..self.pending_count.min(PROBE_BATCH_LEN) {
            prefetch(slots, (probe_hashes[(index + 16) % PROBE_BATCH_LEN] >> shift) as usize);
            prefetch(upcoming, index);
            // SAFETY: the shifted hash is a valid slot index, `reserve` allocated one more record
            // than there are pending arcs, and `unresolved_count <= index`.
            let (slot, record, entry) = unsafe {
                (
                    slots.get_unchecked_mut((probe_hashes[index] >> shift) as usize),
                    records
                        .get_unchecked_mut((next_offset - base) as usize..)
                        .get_unchecked_mut(..2),
                    unresolved.get_unchecked_mut(unresolved_count),
                )
            };
            let is_empty = *slot < base;
            *slot = select_unpredictable(is_empty, next_offset, *slot);
            *entry = (index as u64) << 32 | u64::from(*slot);
            let word_count = 1 + usize::from(SINGLE_WORD_MASK);
            record[..word_count].copy_from_slice(&arcs[index][..word_count]);
            next_offset += stride as u32 * u32::from(is_empty);
            unresolved_count += usize::from(!(is_empty & SINGLE_WORD_MASK));
        }
        let mut retry_count = 0;
        for &entry in &unresolved[..unresolved_count] {
            let (index, start) =
                ((entry >> 32) as usize % PROBE_BATCH_LEN, (entry as u32 - base) as usize);
            // SAFETY: an occupied slot contains the offset of a record.
            let record = unsafe { records.get_unchecked_mut(start..start + stride) };
            let [key, mask_bits] = arcs[index];
            let is_match = record[0] == key;
            if SINGLE_WORD_MASK {
                record[1] |= select_unpredictable(is_match, mask_bits, 0);
            } else {
                for bit in [mask_bits >> 32, mask_bits & 0xffff_ffff] {
                    record[1 + bit as usize / 64] |= u64::from(is_match) << (bit % 64);
                }
            }
            arcs[retry_count % PROBE_BATCH_LEN] = [key, mask_bits];
            probe_hashes[retry_count % PROBE_BATCH_LEN] =
                probe_hashes[index].wrapping_add(1 << shift);
            retry_count += usize::from(!is_match);
        }
        (self.end, self.pending_count) = ((next_offset - base) as usize, retry_count);
    }
}
