//! Iterates over the masks of a store, without their vertices. Short masks are deduplicated.

use crate::runtime::simd::vectorised;
use crate::store::{EdgeStore, VertexIdMode};
use crate::{Result, Runtime};

/// Masks of up to this many bits are counted in a histogram, and each distinct mask is visited
/// once.
const MAX_HISTOGRAM_BITS: usize = 10;
/// Each mask has several counters, so that consecutive increments rarely depend on each other.
const COUNTERS_PER_MASK: usize = 4;

impl EdgeStore {
    /// Calls `add` with masks and their pair counts, and returns each thread's state.
    pub(crate) fn fold_masks<S: Send>(
        &self,
        runtime: &Runtime,
        init: impl Fn() -> S + Sync,
        add: impl Fn(&mut S, &[u64], u64) + Sync,
        id_mode: VertexIdMode,
    ) -> Result<Vec<S>> {
        let bit_count = self.shape.directions_per_pair() * self.shape.graph_count();
        if bit_count > MAX_HISTOGRAM_BITS {
            return self.fold(runtime, id_mode, init, |state, batch| {
                vectorised!(batch.for_each_pair(
                    #[inline(always)]
                    |_, _, mask| add(state, mask, 1)
                ));
                Ok(())
            });
        }
        let counts = self.fold(
            runtime,
            id_mode,
            || vec![0u64; COUNTERS_PER_MASK << MAX_HISTOGRAM_BITS],
            |counts, batch| {
                let (counts, mut counter_index) =
                    (&mut counts[..COUNTERS_PER_MASK << MAX_HISTOGRAM_BITS], 0);
                batch.for_each_pair(|_, _, mask| {
                    counts[mask[0] as usize % (1 << MAX_HISTOGRAM_BITS) * COUNTERS_PER_MASK
                        + counter_index] += 1;
                    counter_index = (counter_index + 1) % COUNTERS_PER_MASK;
                });
                Ok(())
            },
        )?;
        let mut state = init();
        for (mask, count) in sum_count_vectors(counts)
            .chunks(COUNTERS_PER_MASK)
            .take(1 << bit_count)
            .map(|counters| counters.iter().sum())
            .enumerate()
            .filter(|&(_, count)| count > 0)
        {
            add(&mut state, &[mask as u64], count);
        }
        Ok(vec![state])
    }
}

/// Returns the elementwise sum of per-thread count vectors.
pub(crate) fn sum_count_vectors(vectors: impl IntoIterator<Item = Vec<u64>>) -> Vec<u64> {
    let add = |mut total: Vec<u64>, counts: Vec<u64>| {
        total.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
        total
    };
    vectors.into_iter().reduce(add).unwrap_or_default()
}
