//! Platform-independent hash functions for buckets, holdouts and resampling.

/// Hashes `key`. Only the high bits are well mixed, and buckets and tables use only those.
#[inline(always)]
pub fn hash_key(key: u64) -> u64 {
    let product = key.wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (product ^ (product >> 32)).wrapping_mul(0xD6E8_FEB8_6659_FD93)
}

/// Mixes all bits of `key`, well enough for a counter-based random number generator.
#[inline(always)]
pub fn mix_bits(key: u64) -> u64 {
    let hash = hash_key(key ^ (key >> 31));
    let product = (hash ^ (hash >> 29)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    product ^ (product >> 32)
}

#[inline(always)]
pub fn pack_pair_key(low: u32, high: u32) -> u64 {
    u64::from(low) << 32 | u64::from(high)
}

/// Returns entry `row` of the fixed Lanczos start vector. An all-ones vector would be orthogonal to
/// every degree-preserving change.
pub fn compute_start_entry(row: usize) -> f64 {
    let uniform = mix_bits(row as u64 + 1) as i64 as f64 / i64::MAX as f64;
    uniform + 0.25f64.copysign(uniform)
}
