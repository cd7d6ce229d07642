//! A linear combination of the graphs' adjacency matrices, and its product with a vector.
//!
//! Random access dominates the cost of a product, so the matrix is split into tiles whose slices of
//! the input and output vectors fit in the L2 cache together. Within a tile, entries are grouped by
//! value and occupy four bytes: a 16-bit row and a 16-bit column. They are sorted by column, so the
//! input is read sequentially, and each row's summation order is independent of the order of the
//! pairs. One thread processes a band of rows, reading it from disk if it does not fit in memory.
//! If there are too many distinct values to group by, each entry stores its value in four more
//! bytes.

use super::real::Real;
use crate::runtime::buffer::PageBuffer;
use crate::runtime::simd::prefetch;
use crate::runtime::spill::SpillableArray;
use crate::{Result, Runtime};

pub(super) const ROW_BITS: u32 = 16;
/// The height of a band is a multiple of this number of rows.
pub(super) const STRIP_ROWS: usize = 256;
/// The maximum number of entries read from disk at once.
pub(super) const ENTRIES_PER_READ: usize = 1 << 18;
/// The prefetch distance of a product, in entries and in columns.
const PREFETCH_DISTANCE: usize = 512;

/// A run of entries in one tile that have the same value.
pub(super) struct ValueGroup {
    pub first_column: u32,
    pub len: u32,
    pub value: f64,
}

/// A range of one band's tiles.
pub(super) struct TileRange {
    pub groups: Vec<ValueGroup>,
    pub entries: SpillableArray<u32>,
    /// Optional per-entry values, which multiply the value of the entry's group.
    pub values: Option<SpillableArray<f32>>,
}

pub struct SparseMatrix {
    pub(super) row_count: usize,
    pub(super) band_rows: usize,
    pub(super) bands: Vec<Vec<TileRange>>,
}

impl SparseMatrix {
    pub fn row_count(&self) -> usize {
        self.row_count
    }

    pub fn entry_count(&self) -> usize {
        self.bands.iter().flatten().map(|tile_range| tile_range.entries.len()).sum()
    }

    pub fn multiply_vector(&self, runtime: &Runtime, input: &[f64]) -> Result<PageBuffer<f64>> {
        let mut output = PageBuffer::zeroed(self.row_count);
        let bands = output.chunks_mut(self.band_rows).enumerate();
        runtime.fold(bands, PageBuffer::default, |scratch, (band, output)| {
            self.add_product(band, 1.0, input, output, scratch)
        })?;
        Ok(output)
    }

    /// Adds `factor` times one band's product to `output`.
    pub(super) fn add_product<T: Real>(
        &self,
        band: usize,
        factor: f64,
        input: &[T],
        output: &mut [T],
        scratch: &mut PageBuffer<u32>,
    ) -> Result<()> {
        assert!(
            input.len() == self.row_count
                && output.len() == self.band_rows.min(self.row_count - band * self.band_rows)
        );
        // SAFETY: both lengths are checked above.
        self.bands[band].iter().try_for_each(|tile_range| unsafe {
            tile_range.add_product(factor, input, output, scratch)
        })
    }
}

impl TileRange {
    /// # Safety
    ///
    /// `input` must span the matrix's columns, and `output` the band's rows.
    unsafe fn add_product<T: Real>(
        &self,
        factor: f64,
        input: &[T],
        output: &mut [T],
        scratch: &mut PageBuffer<u32>,
    ) -> Result<()> {
        let mut start = 0;
        let (mut buffered_entries, mut value_buffer): (&[u32], _) = (&[], PageBuffer::default());
        for group in &self.groups {
            if buffered_entries.len() < group.len as usize {
                buffered_entries = self
                    .entries
                    .read(start..(start + ENTRIES_PER_READ).min(self.entries.len()), scratch)?;
            }
            let entries;
            (entries, buffered_entries) = buffered_entries.split_at(group.len as usize);
            start += entries.len();
            let (input, value) =
                (&input[group.first_column as usize..], T::from_f64(factor * group.value));
            if let Some(values) = &self.values {
                let values = values.read(start - entries.len()..start, &mut value_buffer)?;
                for (&entry, &entry_value) in entries.iter().zip(values) {
                    let term = value * T::from_f64(entry_value.into());
                    let sum = &mut output[usize::from(entry as u16)];
                    *sum = *sum + term * input[(entry >> ROW_BITS) as usize];
                }
                continue;
            }
            let mut add_entry = |entry: u32| {
                // SAFETY: an entry's row lies in its band and its column in the matrix.
                unsafe {
                    let sum = output.get_unchecked_mut(usize::from(entry as u16));
                    *sum = *sum + value * *input.get_unchecked((entry >> ROW_BITS) as usize);
                }
            };
            let (chunks, remainder) = entries.as_chunks::<8>();
            for chunk in chunks {
                // Both access patterns are short sequential runs, which the hardware prefetcher
                // detects late.
                let column = (chunk[0] >> ROW_BITS) as usize;
                prefetch(chunk, PREFETCH_DISTANCE);
                for offset in (0..24).step_by(64 / size_of::<T>()) {
                    prefetch(input, column + PREFETCH_DISTANCE + offset);
                }
                chunk.iter().copied().for_each(&mut add_entry);
            }
            remainder.iter().copied().for_each(add_entry);
        }
        Ok(())
    }
}
