//! Run-time selection of the SIMD instruction set, and prefetching.

/// Compiles `$body` once per instruction set, and runs the best version that the CPU supports.
/// Functions that the body calls in its hot loop must be inlined.
macro_rules! vectorised {
    ($simd:ident => $body:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), $simd => $body)
    };
    ($body:expr) => {
        $crate::runtime::simd::vectorised!(_simd => $body)
    };
}
pub(crate) use vectorised;

/// Prefetches the cache line of `items[index]`. `index` may be out of bounds.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    let _address = items.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and SSE is part of x86-64.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_address.cast());
    }
}
