//! Assigns pairs to folds, for holdout estimates.

use crate::hash::{mix_bits, pack_pair_key};
use crate::runtime::simd::vectorised;
use crate::store::{BatchBuffer, EdgeBatch};

pub const FOLD_COUNT: u64 = 10;

/// One of [`FOLD_COUNT`] equally likely folds, to which pairs are assigned by a hash with `seed`.
#[derive(Clone, Copy)]
pub struct Fold {
    pub seed: u64,
    pub index: u64,
}

impl Fold {
    #[inline(always)]
    pub fn contains(&self, low: u32, high: u32) -> bool {
        const HASH_RANGE_WIDTH: u64 = u64::MAX / FOLD_COUNT;
        mix_bits(pack_pair_key(low, high) ^ self.seed).wrapping_sub(self.index * HASH_RANGE_WIDTH)
            < HASH_RANGE_WIDTH
    }

    pub(crate) fn select_pairs<'a>(
        self,
        batch: EdgeBatch,
        buffer: &'a mut BatchBuffer,
    ) -> EdgeBatch<'a> {
        vectorised!(batch.select_pairs(
            buffer,
            #[inline(always)]
            |low, high, _, _| self.contains(low, high)
        ))
    }
}
