//! Counts the set bits that each pair of bit vectors has in common, by AND and popcount.
//!
//! A band of rows is interleaved in the L1 cache, and every other row is streamed against it once.

use crate::runtime::simd::vectorised;
use fearless_simd::prelude::*;
use fearless_simd::{Simd, u64x8};

/// The number of rows in a band.
pub const BAND_HEIGHT: usize = 8;
/// The number of words of each row that are processed at once.
const CHUNK_WORDS: usize = 512;

/// Eight words of each row of a band.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct SimdBlock([[u64; 8]; BAND_HEIGHT]);

#[inline(always)]
fn get_suffix(row: &impl AsRef<[u64]>, start: usize) -> &[u64] {
    row.as_ref().get(start..).unwrap_or_default()
}

/// Splits `words` into full vectors of eight words and a zero-padded remainder.
#[inline(always)]
fn split_into_vectors(words: &[u64]) -> (&[[u64; 8]], [u64; 8]) {
    let (vectors, remainder) = words.as_chunks();
    (vectors, std::array::from_fn(|index| remainder.get(index).copied().unwrap_or(0)))
}

#[inline(always)]
fn count_row_overlaps<S: Simd>(
    simd: S,
    band: &[SimdBlock],
    row: &[u64],
) -> [u64x8<S>; BAND_HEIGHT] {
    let (mut sums, (vectors, padded_tail)) =
        ([u64x8::splat(simd, 0); BAND_HEIGHT], split_into_vectors(row));
    for (band, row) in
        [(band, vectors), (band.get(vectors.len()..).unwrap_or_default(), &[padded_tail])]
    {
        for (simd_block, vector) in band.iter().zip(row) {
            let vector = u64x8::from_slice(simd, vector);
            for (sum, band_vector) in sums.iter_mut().zip(&simd_block.0) {
                *sum += (u64x8::from_slice(simd, band_vector) & vector).count_ones();
            }
        }
    }
    sums
}

/// Adds the overlaps of band `band_index` to `totals`, which is that band of the overlap matrix of
/// `rows`. Columns after the band's last row are skipped. Short rows are treated as zero-padded.
pub fn add_band_overlaps(rows: &[impl AsRef<[u64]>], band_index: usize, totals: &mut [u64]) {
    let (first_row, row_count) = (BAND_HEIGHT * band_index, rows.len());
    let band_rows = &rows[first_row..row_count.min(first_row + BAND_HEIGHT)];
    let word_count = band_rows.iter().map(|row| row.as_ref().len()).max().unwrap_or(0);
    let mut band = Vec::new();
    vectorised!(simd => for start in (0..word_count).step_by(CHUNK_WORDS) {
        band.clear();
        band.resize((word_count - start).min(CHUNK_WORDS).div_ceil(8), SimdBlock::default());
        for (index, row) in band_rows.iter().enumerate() {
            let (vectors, padded_tail) = split_into_vectors(get_suffix(row, start));
            let blocks = band.iter_mut().zip(vectors.iter().chain([&padded_tail]));
            blocks.for_each(|(simd_block, vector)| simd_block.0[index] = *vector);
        }
        for (column, row) in rows[..first_row + band_rows.len()].iter().enumerate() {
            let overlaps = count_row_overlaps(simd, &band, get_suffix(row, start));
            for (totals, lanes) in totals.chunks_exact_mut(row_count).zip(overlaps) {
                totals[column] += lanes.iter().sum::<u64>();
            }
        }
    });
}
