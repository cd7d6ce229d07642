//! Array storage that uses memory up to a budget, and spills to disk beyond it.
//!
//! The spill file is anonymous, so other processes cannot open it, and the operating system deletes
//! it however the process exits.

use crate::runtime::buffer::PageBuffer;
use crate::{Error, Result};
use bytemuck::Pod;
use positioned_io::{RandomAccessFile, ReadAt, WriteAt};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

pub struct SpillFile {
    file: RandomAccessFile,
    directory: PathBuf,
}

fn map_spill_error(directory: &Path) -> impl Fn(io::Error) -> Error {
    move |source| Error::Spill { directory: directory.to_owned(), source }
}

/// The number of bytes that a data structure occupies in memory and on disk.
#[derive(Clone, Copy, Default)]
pub struct StorageFootprint {
    pub memory_bytes: usize,
    pub disk_bytes: usize,
}

impl std::ops::Add for StorageFootprint {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            memory_bytes: self.memory_bytes + other.memory_bytes,
            disk_bytes: self.disk_bytes + other.disk_bytes,
        }
    }
}

impl std::iter::Sum for StorageFootprint {
    fn sum<I: Iterator<Item = Self>>(footprints: I) -> Self {
        footprints.fold(Self::default(), |total, footprint| total + footprint)
    }
}

/// An immutable array, stored either in memory or in a spill file.
pub enum SpillableArray<T> {
    Memory(Box<dyn AsRef<[T]> + Send + Sync>),
    Disk { spill: Arc<SpillFile>, offset: u64, len: usize },
}

impl<T: Pod> SpillableArray<T> {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Memory(items) => (**items).as_ref().len(),
            Self::Disk { len, .. } => *len,
        }
    }

    pub(crate) fn compute_footprint(&self) -> StorageFootprint {
        let (byte_count, memory_bytes) =
            (self.len() * size_of::<T>(), self.as_memory_slice().map_or(0, size_of_val));
        StorageFootprint { memory_bytes, disk_bytes: byte_count - memory_bytes }
    }

    pub(crate) fn as_memory_slice(&self) -> Option<&[T]> {
        match self {
            Self::Memory(items) => Some((**items).as_ref()),
            Self::Disk { .. } => None,
        }
    }

    pub fn into_memory(self) -> Result<impl AsRef<[T]> + Send + Sync + 'static>
    where
        T: Send + Sync,
    {
        struct BoxedItems<T>(Box<dyn AsRef<[T]> + Send + Sync>);
        impl<T> AsRef<[T]> for BoxedItems<T> {
            fn as_ref(&self) -> &[T] {
                (*self.0).as_ref()
            }
        }
        if let Self::Memory(items) = self {
            return Ok(BoxedItems(items));
        }
        let mut items = PageBuffer::zeroed(self.len());
        self.copy_to(0, &mut items)?;
        Ok(BoxedItems(Box::new(items)))
    }

    pub(crate) fn copy_to(&self, start: usize, target: &mut [T]) -> Result<()> {
        match self {
            Self::Memory(items) => {
                target.copy_from_slice(&(**items).as_ref()[start..][..target.len()]);
                Ok(())
            }
            Self::Disk { spill, offset, .. } => {
                let file_offset = offset + (start * size_of::<T>()) as u64;
                let target_bytes = bytemuck::cast_slice_mut(target);
                (spill.file.read_exact_at(file_offset, target_bytes))
                    .map_err(map_spill_error(&spill.directory))
            }
        }
    }

    /// Borrows `range` if it is in memory, and otherwise reads it into `scratch`.
    pub(crate) fn read<'a>(
        &'a self,
        range: Range<usize>,
        scratch: &'a mut PageBuffer<T>,
    ) -> Result<&'a [T]> {
        if let Some(items) = self.as_memory_slice() {
            return Ok(&items[range]);
        }
        let target = scratch.resize_scratch(range.len());
        self.copy_to(range.start, target)?;
        Ok(target)
    }

    pub(crate) fn read_all<'a>(&'a self, scratch: &'a mut PageBuffer<T>) -> Result<&'a [T]> {
        self.read(0..self.len(), scratch)
    }
}

impl<T: Pod + Serialize> Serialize for SpillableArray<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut scratch = PageBuffer::default();
        self.read_all(&mut scratch).map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de, T: Deserialize<'de> + Send + Sync + 'static> Deserialize<'de> for SpillableArray<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::Memory(Box::new(Vec::deserialize(deserializer)?)))
    }
}

/// A memory budget, with a temporary file for the arrays that exceed it.
pub struct SpillArea {
    budget_bytes: usize,
    directory: PathBuf,
    usage: Mutex<SpillUsage>,
}

#[derive(Default)]
struct SpillUsage {
    memory_bytes: usize,
    disk_bytes: u64,
    spill: Option<Arc<SpillFile>>,
}

impl SpillArea {
    pub fn new(budget_bytes: usize, directory: &Path) -> Self {
        Self { budget_bytes, directory: directory.to_owned(), usage: Mutex::default() }
    }

    /// Returns an area that never spills.
    pub fn unlimited() -> Self {
        Self::new(usize::MAX, "".as_ref())
    }

    /// Reserves `byte_count` bytes if they fit in the budget, and returns whether they did.
    pub fn try_reserve(&self, byte_count: usize) -> bool {
        let mut usage = self.usage.lock().unwrap();
        let fits = usage.memory_bytes + byte_count <= self.budget_bytes;
        usage.memory_bytes += if fits { byte_count } else { 0 };
        fits
    }

    /// Reserves `byte_count` bytes even if they exceed the budget, for data that cannot be spilled.
    pub fn force_reserve(&self, byte_count: usize) {
        self.usage.lock().unwrap().memory_bytes += byte_count;
    }

    pub fn release(&self, byte_count: usize) {
        self.usage.lock().unwrap().memory_bytes -= byte_count;
    }

    pub fn store_vec<T: Pod + Send + Sync>(&self, mut items: Vec<T>) -> Result<SpillableArray<T>> {
        items.shrink_to_fit();
        let len = items.len();
        self.store_prefix(&mut PageBuffer::Heap(items), len)
    }

    /// Stores the first `len` elements of `items`. May take ownership of the buffer if they stay in
    /// memory, and otherwise leaves it for reuse.
    pub fn store_prefix<T: Pod + Send + Sync>(
        &self,
        items: &mut PageBuffer<T>,
        len: usize,
    ) -> Result<SpillableArray<T>> {
        let byte_count = len * size_of::<T>();
        if self.try_reserve(byte_count) {
            return Ok(SpillableArray::Memory(if len == items.len() {
                Box::new(std::mem::take(items))
            } else {
                Box::new(items[..len].to_vec())
            }));
        }
        let mut usage = self.usage.lock().unwrap();
        let spill = match &usage.spill {
            Some(spill) => spill.clone(),
            None => Arc::new(SpillFile {
                file: tempfile::tempfile_in(&self.directory)
                    .and_then(RandomAccessFile::try_new)
                    .map_err(map_spill_error(&self.directory))?,
                directory: self.directory.clone(),
            }),
        };
        let offset = usage.disk_bytes;
        usage.disk_bytes += byte_count as u64;
        usage.spill = Some(spill.clone());
        drop(usage);
        ((&spill.file).write_all_at(offset, bytemuck::cast_slice(&items[..len])))
            .map_err(map_spill_error(&self.directory))?;
        Ok(SpillableArray::Disk { spill, offset, len })
    }
}
