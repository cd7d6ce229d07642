//! Zero-initialized arrays that use huge pages when large.
//!
//! Faulting in fresh memory in 4 KiB pages costs more than the kernels that fill it. A memory map
//! is also returned to the system when dropped, which keeps resident memory within the limit.

use bytemuck::Pod;
use memmap2::MmapMut;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::ops::{Deref, DerefMut};

pub const HUGE_PAGE_BYTES: usize = 2 << 20;

/// A fixed-length array, backed by huge pages if it has at least `HUGE_PAGE_BYTES` bytes.
pub enum PageBuffer<T> {
    Heap(Vec<T>),
    Mapped(MmapMut, usize),
}

impl<T: Pod> PageBuffer<T> {
    pub fn zeroed(len: usize) -> Self {
        let byte_count = len * size_of::<T>();
        if byte_count >= HUGE_PAGE_BYTES
            && let Ok(map) = MmapMut::map_anon(byte_count.next_multiple_of(HUGE_PAGE_BYTES))
        {
            // A `madvise` failure only affects speed. The range excludes the last partial huge
            // page, so that resident memory is not rounded up to `HUGE_PAGE_BYTES`.
            #[cfg(target_os = "linux")]
            let _ = map.advise_range(
                memmap2::Advice::HugePage,
                0,
                byte_count - byte_count % HUGE_PAGE_BYTES,
            );
            return Self::Mapped(map, byte_count);
        }
        Self::Heap(vec![T::zeroed(); len])
    }

    /// Allocates a random-access table. One huge page instead of dozens of small pages avoids most
    /// TLB misses, but zeroing it is worthwhile only if the table `is_heavily_used`.
    pub fn for_random_access(len: usize, is_heavily_used: bool) -> Self {
        let use_huge_page = is_heavily_used && len * size_of::<T>() >= HUGE_PAGE_BYTES / 8;
        let mut table = Self::zeroed(if use_huge_page {
            len.max(HUGE_PAGE_BYTES / size_of::<T>())
        } else {
            len
        });
        table.truncate(len);
        table
    }

    pub fn truncate(&mut self, len: usize) {
        match self {
            Self::Heap(items) => items.truncate(len),
            Self::Mapped(_, byte_count) => *byte_count = (len * size_of::<T>()).min(*byte_count),
        }
    }

    /// Returns a slice of `len` items with unspecified contents, and reallocates if necessary.
    pub fn resize_scratch(&mut self, len: usize) -> &mut [T] {
        if self.len() < len {
            *self = Self::default();
            *self = Self::zeroed(len + len / 8);
        }
        &mut self[..len]
    }
}

impl<T> Default for PageBuffer<T> {
    fn default() -> Self {
        Self::Heap(Vec::new())
    }
}

impl<T: Pod> Deref for PageBuffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match self {
            Self::Heap(items) => items,
            Self::Mapped(map, byte_count) => bytemuck::cast_slice(&map[..*byte_count]),
        }
    }
}

impl<T: Pod> DerefMut for PageBuffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        match self {
            Self::Heap(items) => items,
            Self::Mapped(map, byte_count) => bytemuck::cast_slice_mut(&mut map[..*byte_count]),
        }
    }
}

impl<T: Pod> AsRef<[T]> for PageBuffer<T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<T: Pod> Clone for PageBuffer<T> {
    fn clone(&self) -> Self {
        let mut copy = Self::zeroed(self.len());
        copy.copy_from_slice(self);
        copy
    }
}

impl<T: Pod + Serialize> Serialize for PageBuffer<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self[..].serialize(serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for PageBuffer<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self::Heap)
    }
}
