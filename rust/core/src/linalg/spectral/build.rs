//! Builds a [`SparseMatrix`] by sorting a linear combination of the graphs into bands and tiles.

use super::matrix::{ENTRIES_PER_READ, ROW_BITS, STRIP_ROWS, SparseMatrix, TileRange, ValueGroup};
use crate::linalg::fold::Fold;
use crate::linalg::router::{BandBuffer, BandRouter};
use crate::linalg::view::StoreView;
use crate::runtime::buffer::PageBuffer;
use crate::runtime::sort::{compute_bit_width, radix_sort};
use crate::runtime::spill::SpillArea;
use crate::{Result, Runtime};

const COLUMN_BITS: u32 = 14;
const MAX_BAND_ROWS: usize = 1 << 15;
/// Integer values up to this magnitude are exact. A wider range is rescaled to it and rounded.
const MAX_QUANTIZED_VALUE: usize = (1 << 16) - 1;
/// The minimum number of entries for which a band justifies a separate task.
const MIN_BAND_ENTRIES: usize = 1 << 15;
/// The memory that sorting requires for each word of an entry.
const SORT_BYTES_PER_WORD: usize = 24;

pub struct GraphCombination<'a> {
    /// One coefficient per graph.
    pub coefficients: &'a [f64],
    pub held_out: Option<Fold>,
    /// Two flags per vertex. Bit 0 excludes its edges from the graphs with positive coefficients,
    /// and bit 1 from those with negative coefficients. Supported only for a difference of two
    /// unweighted means.
    pub trimmed: Option<&'a [u8]>,
}

impl GraphCombination<'_> {
    /// Returns the scale and the two group sizes, if this is a multiple of a difference of two
    /// means.
    fn as_mean_difference(&self) -> Option<(f64, [usize; 2])> {
        let [added, subtracted] = [1.0, -1.0].map(|sign| {
            let group: Vec<_> = self.coefficients.iter().filter(|&&c| c * sign > 0.0).collect();
            let magnitude = sign * **group.first()?;
            let is_constant =
                group.iter().all(|&&c| (c * sign - magnitude).abs() <= 1e-12 * magnitude);
            is_constant.then_some((magnitude * group.len() as f64, group.len()))
        });
        let ((scale, added), (subtracted_scale, subtracted)) = (added?, subtracted?);
        ((scale - subtracted_scale).abs() <= 1e-12 * scale).then_some((scale, [added, subtracted]))
    }
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// Encodes an entry as a key that sorts by tile, then by value, then by column.
#[derive(Clone, Copy)]
struct EntryEncoding {
    max_value: i32,
    value_bits: u32,
    value_scale: f64,
}

impl EntryEncoding {
    #[inline(always)]
    fn encode_entry(self, row_in_band: u32, column: u32, value: i32) -> u64 {
        let group =
            u64::from(column >> COLUMN_BITS) << self.value_bits | (value + self.max_value) as u64;
        (group << COLUMN_BITS | u64::from(column % (1 << COLUMN_BITS))) << ROW_BITS
            | u64::from(row_in_band)
    }

    fn build_tile_range(self, sorted: &[u64], spill_area: &SpillArea) -> Result<TileRange> {
        let get_group = |entry: u64| entry >> (COLUMN_BITS + ROW_BITS);
        let (mut groups, mut remaining) = (Vec::new(), sorted);
        while let Some(&first_entry) = remaining.first() {
            let group = get_group(first_entry);
            let len = remaining[..remaining.len().min(ENTRIES_PER_READ)]
                .partition_point(|&entry| get_group(entry) == group);
            groups.push(ValueGroup {
                first_column: ((group >> self.value_bits) << COLUMN_BITS) as u32,
                len: len as u32,
                value: f64::from((group % (1 << self.value_bits)) as i32 - self.max_value)
                    * self.value_scale,
            });
            remaining = &remaining[len..];
        }
        let mut entries = PageBuffer::zeroed(sorted.len());
        for (packed_entry, sort_key) in entries.iter_mut().zip(sorted) {
            *packed_entry = (sort_key % (1 << (COLUMN_BITS + ROW_BITS))) as u32;
        }
        let entries = spill_area.store_prefix(&mut entries, sorted.len())?;
        Ok(TileRange { groups, entries, values: None })
    }
}

/// Routes the entries of the pairs that are not held out to their bands of rows, and sorts them.
struct SparseMatrixBuilder<'a> {
    view: &'a StoreView,
    combination: &'a GraphCombination<'a>,
    band_rows: usize,
}

impl SparseMatrixBuilder<'_> {
    /// Calls `send` with each arc's endpoints, whether it is outside the holdout, its direction,
    /// mask and weights, and the `(band, row, column)` of both of its symmetric entries.
    fn collect_entries(
        &self,
        runtime: &Runtime,
        send: impl Fn(
            &mut BandRouter<u64>,
            ([u32; 2], bool),
            usize,
            &[u64],
            &[f64],
            [(usize, u32, u32); 2],
        ) + Sync,
    ) -> Result<Vec<BandBuffer>> {
        let (shape, band_bits) = (self.view.shape, self.band_rows.trailing_zeros());
        self.view.collect_by_band(
            runtime,
            shape.matrix_dimension().div_ceil(self.band_rows),
            || (),
            #[inline(always)]
            |(), router, low, high, mask, weights| {
                let held_out = self.combination.held_out;
                let is_included = !held_out.is_some_and(|fold| fold.contains(low, high));
                for arc in 0..shape.directions_per_pair() {
                    let (row, column) = shape.arc_to_entry(low, high, arc);
                    let locate_entry = |row: u32, column| {
                        ((row >> band_bits) as usize, row & ((1 << band_bits) - 1), column)
                    };
                    let locations = [locate_entry(row, column), locate_entry(column, row)];
                    send(router, ([low, high], is_included), arc, mask, weights, locations);
                }
            },
        )
    }

    /// Sorts each band's entries, of `WORDS` words each, and passes them to `store_sorted`. A band
    /// that high-degree vertices make too large to sort at once is split into ranges of tiles.
    fn sort_bands<const WORDS: usize>(
        &self,
        runtime: &Runtime,
        band_buffers: Vec<BandBuffer>,
        encoding: EntryEncoding,
        store_sorted: impl Fn(&[[u64; WORDS]], &SpillArea) -> Result<TileRange> + Sync,
    ) -> Result<Vec<Vec<TileRange>>> {
        let row_count = self.view.shape.matrix_dimension();
        let key_bits = compute_bit_width(row_count as u64).max(COLUMN_BITS) + encoding.value_bits;
        let max_entries =
            runtime.memory_budget() / 4 / runtime.thread_count() / (WORDS * SORT_BYTES_PER_WORD);
        let get_tile = |entry: &[u64; WORDS]| {
            (entry[0] >> (encoding.value_bits + COLUMN_BITS + ROW_BITS)) as usize
        };
        let spill_area = runtime.create_spill_area(4);
        let create_scratch = || (PageBuffer::default(), PageBuffer::default());
        runtime.map_with_threads(
            runtime.thread_count(),
            band_buffers.into_iter(),
            create_scratch,
            |(word_buffer, sort_buffer), band| {
                let mut sort_words = |words: &mut [u64]| {
                    let sort_buffer = sort_buffer.resize_scratch(words.len()).as_chunks_mut().0;
                    store_sorted(
                        radix_sort(words.as_chunks_mut().0, sort_buffer, key_bits, |entry| {
                            entry[0] >> ROW_BITS
                        }),
                        &spill_area,
                    )
                };
                if band.len() / WORDS <= max_entries {
                    return Ok(vec![sort_words(band.concatenate_pages(word_buffer)?)?]);
                }
                let mut counts = vec![0; row_count.div_ceil(1 << COLUMN_BITS)];
                band.for_each_page(|page| {
                    page.as_chunks().0.iter().for_each(|entry| counts[get_tile(entry)] += 1)
                })?;
                let (mut tile_ranges, mut start) = (Vec::new(), 0);
                while start < counts.len() {
                    runtime.check_cancelled()?;
                    let (mut end, mut len) = (start + 1, counts[start]);
                    while end < counts.len() && len + counts[end] <= max_entries {
                        (end, len) = (end + 1, len + counts[end]);
                    }
                    let words = word_buffer.resize_scratch(len * WORDS);
                    let mut slots = words.as_chunks_mut().0.iter_mut();
                    band.for_each_page(|page| {
                        let selected = page
                            .as_chunks()
                            .0
                            .iter()
                            .filter(|entry| (start..end).contains(&get_tile(entry)));
                        selected.zip(&mut slots).for_each(|(entry, slot)| *slot = *entry);
                    })?;
                    tile_ranges.push(sort_words(words)?);
                    start = end;
                }
                Ok(tile_ranges)
            },
        )
    }

    /// Builds a difference of two unweighted means, whose few distinct values are computed by
    /// popcount.
    fn build_grouped_bands(
        &self,
        runtime: &Runtime,
        scale: f64,
        sizes: [usize; 2],
    ) -> Result<Vec<Vec<TileRange>>> {
        let (shape, GraphCombination { coefficients, trimmed, .. }) =
            (self.view.shape, self.combination);
        let max_value = (sizes[0] / gcd(sizes[0], sizes[1]) * sizes[1]).min(MAX_QUANTIZED_VALUE);
        // The increments have 16 fractional bits, so that rounding requires only a shift.
        let increments = sizes.map(|size| ((max_value << 16) / size) as i64);
        let masks = [0, shape.directions_per_pair() - 1].map(|arc| {
            [1.0, -1.0].map(|sign| shape.build_mask(arc, |graph| coefficients[graph] * sign > 0.0))
        });
        let encoding = EntryEncoding {
            max_value: max_value as i32,
            value_bits: compute_bit_width(2 * max_value as u64),
            value_scale: scale / max_value as f64,
        };
        let band_buffers = self.collect_entries(
            runtime,
            #[inline(always)]
            |router, ([low, high], is_included), arc, mask, _, locations| {
                let trim_bits = trimmed.map_or(0, |bits| bits[low as usize] | bits[high as usize]);
                let compute_term = |group: usize| {
                    let words = mask.iter().zip(&masks[arc][group]);
                    let count: u32 = words.map(|(a, b)| (a & b).count_ones()).sum();
                    i64::from(count) * increments[group] * i64::from(trim_bits >> group & 1 == 0)
                };
                let value = ((compute_term(0) - compute_term(1) + (1 << 15)) >> 16) as i32;
                for (band, row, column) in locations {
                    let entry = encoding.encode_entry(row, column, value);
                    router.send_if(band, entry, is_included & (value != 0));
                }
            },
        )?;
        self.sort_bands::<1>(runtime, band_buffers, encoding, |sorted, spill_area| {
            encoding.build_tile_range(sorted.as_flattened(), spill_area)
        })
    }

    fn build_explicit_bands(&self, runtime: &Runtime) -> Result<Vec<Vec<TileRange>>> {
        let encoding = EntryEncoding { max_value: 0, value_bits: 1, value_scale: 1.0 };
        let band_buffers = self.collect_entries(
            runtime,
            |router, (_, is_included), arc, mask, weights, locations| {
                // The first weight is factored out, so that a common offset cancels exactly.
                let (mut first_weight, mut deviations, mut coefficients) =
                    (None, CancellingSum::default(), CancellingSum::default());
                self.view.for_each_value(mask, weights, arc, |graph, weight| {
                    let coefficient = self.combination.coefficients[graph];
                    coefficients.add_term(coefficient);
                    deviations
                        .add_term(coefficient * (weight - *first_weight.get_or_insert(weight)));
                });
                deviations.add_term(first_weight.unwrap_or(0.0) * coefficients.to_f64());
                let value = deviations.to_f64();
                if is_included && value != 0.0 {
                    for (band, row, column) in locations {
                        router.send(band, encoding.encode_entry(row, column, 1));
                        router.send(band, value.to_bits());
                    }
                }
            },
        )?;
        self.sort_bands::<2>(runtime, band_buffers, encoding, |sorted, spill_area| {
            let keys: Vec<_> = sorted.iter().map(|entry| entry[0]).collect();
            let values = sorted.iter().map(|entry| f64::from_bits(entry[1]) as f32);
            let values =
                spill_area.store_prefix(&mut PageBuffer::Heap(values.collect()), keys.len())?;
            Ok(TileRange { values: Some(values), ..encoding.build_tile_range(&keys, spill_area)? })
        })
    }
}

/// A sum that is 0 if it is only the rounding error of terms that cancel.
#[derive(Clone, Copy, Default)]
struct CancellingSum {
    sum: f64,
    absolute_sum: f64,
}

impl CancellingSum {
    #[inline(always)]
    fn add_term(&mut self, term: f64) {
        self.sum += term;
        self.absolute_sum += term.abs();
    }

    #[inline(always)]
    fn to_f64(self) -> f64 {
        if self.sum.abs() > 1e-14 * self.absolute_sum { self.sum } else { 0.0 }
    }
}

impl SparseMatrix {
    pub fn new(
        runtime: &Runtime,
        view: &StoreView,
        combination: &GraphCombination,
    ) -> Result<Self> {
        let row_count = view.shape.matrix_dimension();
        let mean_difference = combination.as_mean_difference().filter(|_| !view.is_weighted());
        // Use enough bands to occupy all threads, and to sort each band within the memory limit.
        let entry_count = 2 * view.store.compute_max_pair_count();
        let entry_bytes = SORT_BYTES_PER_WORD * if mean_difference.is_some() { 1 } else { 2 };
        let min_band_count =
            entry_count * entry_bytes * 8 * runtime.thread_count() / runtime.memory_budget();
        let band_count = (entry_count / MIN_BAND_ENTRIES)
            .clamp(1, 8 * runtime.thread_count())
            .max(min_band_count);
        let band_rows =
            row_count.div_ceil(band_count).next_power_of_two().clamp(STRIP_ROWS, MAX_BAND_ROWS);
        let builder = SparseMatrixBuilder { view, combination, band_rows };
        let bands = match mean_difference {
            Some((scale, sizes)) => builder.build_grouped_bands(runtime, scale, sizes)?,
            None => builder.build_explicit_bands(runtime)?,
        };
        Ok(Self { row_count, band_rows, bands })
    }
}
