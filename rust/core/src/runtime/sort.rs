//! A stable radix sort for short keys, and a cancellable parallel comparison sort.

use crate::runtime::simd::prefetch;
use crate::{Result, Runtime};
use std::cmp::Ordering;

const MAX_DIGIT_BITS: u32 = 12;
/// Maximum number of items that one task sorts.
const MAX_CHUNK_LEN: usize = 1 << 15;

/// Returns the number of bits needed to represent `max_value`.
pub fn compute_bit_width(max_value: u64) -> u32 {
    u64::BITS - max_value.leading_zeros()
}

/// Sorts by the low `bit_count` bits of `key`. Returns the slice that contains the result, which is
/// either `items` or `scratch`.
pub fn radix_sort<'a, T: Copy>(
    mut items: &'a mut [T],
    mut scratch: &'a mut [T],
    bit_count: u32,
    key: impl Fn(&T) -> u64,
) -> &'a mut [T] {
    let pass_count =
        bit_count.div_ceil(compute_bit_width(items.len() as u64).clamp(6, MAX_DIGIT_BITS));
    let digit_bits = bit_count.div_ceil(pass_count.max(1));
    let mut offsets = vec![0usize; 1 << digit_bits];
    for pass in 0..pass_count {
        let digit =
            |item: &T| (key(item) >> (pass * digit_bits)) as usize & ((1 << digit_bits) - 1);
        offsets.fill(0);
        items.iter().for_each(|item| offsets[digit(item)] += 1);
        compute_exclusive_prefix_sums(&mut offsets);
        for item in items.iter() {
            let offset = &mut offsets[digit(item)];
            scratch[*offset] = *item;
            prefetch(scratch, *offset + 64 / size_of::<T>());
            *offset += 1;
        }
        std::mem::swap(&mut items, &mut scratch);
    }
    items
}

/// Partitions `items` recursively at the median, and then sorts the chunks in parallel.
pub fn sort_in_parallel<T: Send>(
    runtime: &Runtime,
    items: &mut [T],
    compare: impl Fn(&T, &T) -> Ordering + Sync,
) -> Result<()> {
    let mut chunks = vec![items];
    while chunks[0].len() > MAX_CHUNK_LEN {
        let halves = runtime.map(chunks.into_iter(), |chunk| {
            let (lower, _, upper) = chunk.select_nth_unstable_by(chunk.len() / 2, &compare);
            Ok([lower, upper])
        })?;
        chunks = halves.into_flattened();
    }
    runtime.map(chunks.into_iter(), |chunk| {
        chunk.sort_unstable_by(&compare);
        Ok(())
    })?;
    Ok(())
}

/// Replaces each element of `counts` with the sum of the preceding elements.
pub fn compute_exclusive_prefix_sums<T: Copy + Default + std::ops::Add<Output = T>>(
    counts: &mut [T],
) {
    let mut total = T::default();
    for count in counts {
        (*count, total) = (total, total + *count);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hash::mix_bits;
    use crate::testing::{create_runtime, create_seeded_config};
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(create_seeded_config(24))]

        #[test]
        fn radix_sort_matches_stable_sort(len in 0..10_000u64, bit_count in 0..=64u32, seed: u64) {
            let mut items: Vec<_> = (0..len).map(|index| (mix_bits(seed ^ index), index)).collect();
            let (mut expected, mut scratch) = (items.clone(), items.clone());
            expected.sort_by_key(|item| item.0 & !u64::MAX.unbounded_shl(bit_count));
            let key = |item: &(u64, u64)| item.0 & !u64::MAX.unbounded_shl(bit_count);
            prop_assert_eq!(radix_sort(&mut items, &mut scratch, bit_count, key), &expected[..]);
        }

        #[test]
        fn parallel_sort_matches_sequential_sort(
            len in 0..5 * MAX_CHUNK_LEN as u64,
            distinct_count in 1..100_000u64,
            thread_count in 1..4usize,
        ) {
            let mut items: Vec<_> =
                (0..len).map(|index| mix_bits(index) % distinct_count).collect();
            let mut expected = items.clone();
            expected.sort();
            sort_in_parallel(&create_runtime(thread_count), &mut items, u64::cmp).unwrap();
            prop_assert_eq!(items, expected);
        }
    }
}
