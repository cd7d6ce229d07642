//! Immutable, reference-counted arrays, and their conversion to and from little-endian bytes.

use bytemuck::Pod;
use std::ops::Deref;
use std::sync::Arc;

/// An immutable array whose clones share one allocation.
#[derive(Clone)]
pub struct SharedArray<T>(Arc<dyn AsRef<[T]> + Send + Sync>);

/// A view of an array as another element type. The length and alignment must allow the cast.
struct CastView<T>(SharedArray<T>);

impl<T: Pod, U: Pod> AsRef<[U]> for CastView<T> {
    fn as_ref(&self) -> &[U] {
        bytemuck::cast_slice(&self.0)
    }
}

impl<T> SharedArray<T> {
    pub fn new(items: impl AsRef<[T]> + Send + Sync + 'static) -> Self {
        Self(Arc::new(items))
    }
}

impl<T: Pod + Send + Sync> SharedArray<T> {
    /// Decodes `bytes`, without a copy if they are aligned. Returns `None` if the length is not a
    /// multiple of the element size.
    pub(super) fn from_le_bytes(bytes: SharedArray<u8>) -> Option<Self> {
        if !bytes.len().is_multiple_of(size_of::<T>()) {
            return None;
        }
        let bytes = swap_if_big_endian(bytes, size_of::<T>());
        if bytemuck::try_cast_slice::<u8, T>(&bytes).is_ok() {
            return Some(Self::new(CastView(bytes)));
        }
        let items = bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned);
        Some(Self::new(items.collect::<Vec<T>>()))
    }

    pub(super) fn to_le_bytes(&self) -> SharedArray<u8> {
        swap_if_big_endian(SharedArray::new(CastView(self.clone())), size_of::<T>())
    }
}

/// Converts elements of `element_bytes` bytes between native and little-endian byte order.
fn swap_if_big_endian(bytes: SharedArray<u8>, element_bytes: usize) -> SharedArray<u8> {
    if cfg!(target_endian = "little") {
        return bytes;
    }
    let mut swapped = bytes.to_vec();
    swapped.chunks_exact_mut(element_bytes).for_each(<[u8]>::reverse);
    SharedArray::new(swapped)
}

impl<T> Deref for SharedArray<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        (*self.0).as_ref()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Bytes that start at an odd address.
    struct MisalignedBytes(Vec<u32>);

    impl AsRef<[u8]> for MisalignedBytes {
        fn as_ref(&self) -> &[u8] {
            &bytemuck::cast_slice(&self.0)[1..5]
        }
    }

    #[test]
    fn bytes_round_trip() {
        let bytes = SharedArray::new(vec![1u16, 0x0302]).to_le_bytes();
        assert_eq!(*bytes, [1, 0, 2, 3]);
        assert_eq!(*SharedArray::<u16>::from_le_bytes(bytes).unwrap(), [1, 0x0302]);
    }

    #[test]
    fn misaligned_bytes_are_copied() {
        let words = [[0, 1, 2, 3], [4, 0, 0, 0]].map(u32::from_ne_bytes);
        let bytes = SharedArray::new(MisalignedBytes(words.to_vec()));
        assert_eq!(*SharedArray::<u32>::from_le_bytes(bytes).unwrap(), [0x0403_0201]);
    }

    #[test]
    fn partial_element_is_rejected() {
        assert!(SharedArray::<u32>::from_le_bytes(SharedArray::new([0u8; 6])).is_none());
    }
}
