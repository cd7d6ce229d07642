//! Operations on bit vectors, which are stored in words with the least significant bit first.

/// Iterates over the positions of the set bits in `word`.
#[inline(always)]
pub fn iter_word_ones(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        bit
    })
}

/// Iterates over the positions of the set bits in `bits`.
#[inline(always)]
pub fn iter_ones(bits: &[u64]) -> impl Iterator<Item = usize> {
    bits.iter()
        .enumerate()
        .flat_map(|(word_index, &word)| iter_word_ones(word).map(move |bit| 64 * word_index + bit))
}

/// Returns the `min(len, 64)` bits that start at `offset`.
#[inline(always)]
pub fn extract_bits(bits: &[u64], offset: usize, len: usize) -> u64 {
    let word = match bits {
        [word] => word >> offset,
        _ => {
            let next = bits.get(offset / 64 + 1).copied().unwrap_or(0);
            ((u128::from(next) << 64 | u128::from(bits[offset / 64])) >> (offset % 64)) as u64
        }
    };
    word & (u64::MAX >> (64 - len.min(64)))
}

/// Sums `count(start, remaining_len)` over the 64-bit windows that cover `len` bits.
#[inline(always)]
pub fn sum_over_windows(len: usize, count: impl Fn(usize, usize) -> u32) -> u32 {
    let mut total = count(0, len);
    let mut start = 64;
    while start < len {
        total += count(start, len - start);
        start += 64;
    }
    total
}

#[inline(always)]
pub fn count_ones_in_range(bits: &[u64], offset: usize, len: usize) -> u32 {
    sum_over_windows(
        len,
        #[inline(always)]
        |start, len| extract_bits(bits, offset + start, len).count_ones(),
    )
}

#[inline(always)]
pub fn count_all_ones(bits: &[u64]) -> u64 {
    bits.iter().map(|word| u64::from(word.count_ones())).sum()
}

/// Computes `target |= source`, and grows `target` if necessary.
#[inline(always)]
pub fn union_into(target: &mut Vec<u64>, source: &[u64]) {
    target.resize(target.len().max(source.len()), 0);
    target.iter_mut().zip(source).for_each(|(a, b)| *a |= b);
}

/// Transposes a 64 x 64 bit matrix: swaps bit `j` of word `i` with bit `i` of word `j`.
#[inline(always)]
pub fn transpose_bits(matrix: &mut [u64; 64]) {
    /// Swaps the two off-diagonal quadrants of every block of side `2 * HALF`.
    #[inline(always)]
    fn swap_quadrants<const HALF: usize>(matrix: &mut [u64; 64]) {
        let (original, low_mask) = (*matrix, u64::MAX / ((1 << HALF) + 1));
        for (row, word) in matrix.iter_mut().enumerate() {
            *word = match row & HALF {
                0 => original[row] & low_mask | original[row ^ HALF] << HALF & !low_mask,
                _ => original[row] & !low_mask | original[row ^ HALF] >> HALF & low_mask,
            };
        }
    }
    swap_quadrants::<32>(matrix);
    swap_quadrants::<16>(matrix);
    swap_quadrants::<8>(matrix);
    swap_quadrants::<4>(matrix);
    swap_quadrants::<2>(matrix);
    swap_quadrants::<1>(matrix);
}
