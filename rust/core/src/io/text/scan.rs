//! Finds every separator and line end, 64 bytes at a time.

use super::chunks::PADDING_BYTES;
use fearless_simd::prelude::*;
use fearless_simd::{Simd, mask8x64, u8x64};

/// Properties of a chunk that determine which row parsers can be used.
pub struct ChunkFlags {
    pub has_quotes: bool,
    pub is_ascii: bool,
}

/// Returns the offsets of the separators and line ends in a padded chunk, and the chunk's flags. A
/// CRLF has one offset, that of its CR. `output` is a reusable buffer for the offsets.
#[inline(always)]
pub fn scan_separators<'a, S: Simd>(
    simd: S,
    padded: &[u8],
    separators: [u8; 2],
    output: &'a mut Vec<u32>,
) -> (&'a [u32], ChunkFlags) {
    let len = padded.len() - PADDING_BYTES;
    let (mut separator_count, mut cr_carry, mut quote_mask, mut non_ascii_mask) = (0, 0, 0, 0);
    let lane_indices = u8x64::from_fn(simd, |index| index as u8);
    for start in (0..len).step_by(64) {
        let bytes = u8x64::from_slice(simd, &padded[start..][..64]);
        let valid_mask = u64::MAX >> (64 - (len - start).min(64));
        let cr_mask = bytes.simd_eq(b'\r').to_bitmask();
        let lf_mask = bytes.simd_eq(b'\n').to_bitmask() & !(cr_mask << 1 | cr_carry);
        let delimiter_mask =
            (bytes.simd_eq(separators[0]) | bytes.simd_eq(separators[1])).to_bitmask();
        cr_carry = cr_mask >> 63;
        quote_mask |= bytes.simd_eq(b'"').to_bitmask() & valid_mask;
        non_ascii_mask |= bytes.simd_gt(0x7f).to_bitmask() & valid_mask;

        let separator_mask = (cr_mask | lf_mask | delimiter_mask) & valid_mask;
        if output.len() < separator_count + 64 {
            output.resize(2 * separator_count + 1024, 0);
        }
        let offsets =
            lane_indices.compress(mask8x64::from_bitmask(simd, separator_mask)).to_array();
        let groups = output[separator_count..][..64]
            .as_chunks_mut::<16>()
            .0
            .iter_mut()
            .zip(offsets.as_chunks::<16>().0);
        for (destination, offsets) in
            groups.take((separator_mask.count_ones() as usize).div_ceil(16))
        {
            destination
                .iter_mut()
                .zip(offsets)
                .for_each(|(element, &offset)| *element = start as u32 + u32::from(offset));
        }
        separator_count += separator_mask.count_ones() as usize;
    }
    let flags = ChunkFlags { has_quotes: quote_mask != 0, is_ascii: non_ascii_mask == 0 };
    (&output[..separator_count], flags)
}
