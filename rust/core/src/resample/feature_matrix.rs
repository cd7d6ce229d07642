//! The edge feature matrix: one row of per-observation values for each arc that varies.
//!
//! An arc's values are divided by the norm of its residuals, so their product with a unit contrast
//! is a partial correlation. The order, tiling and layout depend only on the values and not on the
//! store, so results are bit-identical across stores.

use super::batches::MatrixEntry;
use crate::linalg::entry_order::{BAND_BITS, compute_entry_key};
use crate::linalg::model::ArcFit;
use crate::linalg::router::BandBuffer;
use crate::linalg::{NuisanceModel, StoreView};
use crate::runtime::buffer::PageBuffer;
use crate::runtime::sort::{compute_bit_width, radix_sort};
use crate::runtime::spill::{SpillArea, SpillableArray};
use crate::store::StoreShape;
use crate::{Result, Runtime};
use bytemuck::{Pod, Zeroable};
use std::ops::Range;

const MAX_TILE_ENTRIES: usize = 2048;
const MAX_TILE_VALUES: usize = 1 << 18;
/// The average number of edges that one task sorts, up to `MAX_PARTITIONS` tasks.
const EDGES_PER_PARTITION: usize = 1 << 14;
const MAX_PARTITIONS: usize = 2048;
/// The width of the bit field that stores an arc's number of values.
const COUNT_BITS: u32 = 16;
pub(super) const FIRST_VALUE_FLAG: u32 = 1 << 31;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct SparseValue {
    pub observation: u32,
    pub value: f32,
}

pub(super) enum TileValues {
    /// One value per observation for each entry, in entry-major order.
    Dense(SpillableArray<f32>),
    /// The stored values in entry-major order. Each entry's first value has [`FIRST_VALUE_FLAG`]
    /// added to its observation index.
    Sparse(SpillableArray<SparseValue>),
}

/// Per-row sums over the arcs that vary.
#[derive(Clone)]
pub struct RowSums {
    /// The sums of the residual variances, in units of the squared `scale` of the matrix.
    pub variances: Vec<f64>,
    pub counts: Vec<f64>,
    pub kurtoses: Vec<f64>,
}

pub struct EdgeFeatureMatrix {
    pub(super) shape: StoreShape,
    pub(super) observation_count: usize,
    pub(super) residual_df: f32,
    /// The entries. Each `constant` is the norm of the arc's residuals divided by `scale`.
    pub(super) tiles: Vec<SpillableArray<MatrixEntry>>,
    pub(super) values: Vec<TileValues>,
    pub row_sums: RowSums,
}

/// Splits each band of columns into ranges of rows, which are built independently.
struct RowPartitioning {
    row_count: usize,
    row_bits: u32,
    partitions_per_band: usize,
}

impl RowPartitioning {
    fn new(row_count: usize, edge_count: usize) -> Self {
        let band_count = row_count.div_ceil(1 << BAND_BITS).max(1);
        let target_count =
            ((edge_count / EDGES_PER_PARTITION).min(MAX_PARTITIONS) / band_count).max(1);
        let row_bits = row_count.div_ceil(target_count).next_power_of_two().trailing_zeros();
        Self { row_count, row_bits, partitions_per_band: row_count.div_ceil(1 << row_bits).max(1) }
    }

    fn partition_count(&self) -> usize {
        self.row_count.div_ceil(1 << BAND_BITS) * self.partitions_per_band
    }

    #[inline(always)]
    fn find_partition(&self, row: u32, column: u32) -> usize {
        (column >> BAND_BITS) as usize * self.partitions_per_band
            + (u64::from(row) >> self.row_bits) as usize
    }

    /// Returns the row range and the column range of `partition`.
    fn get_ranges(&self, partition: usize) -> [Range<u32>; 2] {
        let get_range = |index: usize, bits: u32| {
            (index << bits) as u32..((index + 1) << bits).min(self.row_count) as u32
        };
        [
            get_range(partition % self.partitions_per_band, self.row_bits),
            get_range(partition / self.partitions_per_band, BAND_BITS),
        ]
    }
}

struct FeatureTile {
    entries: SpillableArray<MatrixEntry>,
    kurtoses: SpillableArray<f32>,
    values: TileValues,
}

/// Groups the sorted entries of one partition into tiles.
struct TileBuilder<'a> {
    observation_count: usize,
    spill_area: &'a SpillArea,
    entries: Vec<MatrixEntry>,
    kurtoses: Vec<f32>,
    value_counts: Vec<u16>,
    values: Vec<SparseValue>,
    finished_tiles: Vec<FeatureTile>,
}

impl<'a> TileBuilder<'a> {
    fn new(observation_count: usize, spill_area: &'a SpillArea) -> Self {
        let (entries, kurtoses, value_counts, values, finished_tiles) = Default::default();
        Self {
            observation_count,
            spill_area,
            entries,
            kurtoses,
            value_counts,
            values,
            finished_tiles,
        }
    }

    fn push_entry(
        &mut self,
        (row, column): (u32, u32),
        [constant, kurtosis]: [f32; 2],
        values: impl ExactSizeIterator<Item = SparseValue>,
    ) -> Result<()> {
        self.entries.push(MatrixEntry { row, column, constant });
        self.kurtoses.push(kurtosis);
        self.value_counts.push(values.len() as u16);
        self.values.extend(values);
        if self.entries.len() == MAX_TILE_ENTRIES || self.values.len() >= MAX_TILE_VALUES {
            self.flush_tile()?;
        }
        Ok(())
    }

    fn store_array<T: Pod + Send + Sync>(&self, items: Vec<T>) -> Result<SpillableArray<T>> {
        let len = items.len();
        self.spill_area.store_prefix(&mut PageBuffer::Heap(items), len)
    }

    fn flush_tile(&mut self) -> Result<()> {
        let dense_len = self.entries.len() * self.observation_count;
        if self.entries.is_empty() {
            return Ok(());
        }
        // A dense product is about four times as fast per value.
        let values = if 4 * self.values.len() >= dense_len {
            let (mut dense, mut sparse_values) = (vec![0.0; dense_len], self.values.iter());
            for (row, &count) in dense.chunks_mut(self.observation_count).zip(&self.value_counts) {
                for sparse_value in sparse_values.by_ref().take(count.into()) {
                    row[sparse_value.observation as usize] = sparse_value.value;
                }
            }
            TileValues::Dense(self.store_array(dense)?)
        } else {
            let mut first_index = 0;
            for &count in &self.value_counts {
                self.values[first_index].observation += FIRST_VALUE_FLAG;
                first_index += usize::from(count);
            }
            TileValues::Sparse(self.store_array(self.values.clone())?)
        };
        let (entries, kurtoses) =
            (self.store_array(self.entries.clone())?, self.store_array(self.kurtoses.clone())?);
        self.finished_tiles.push(FeatureTile { entries, kurtoses, values });
        self.entries.clear();
        self.kurtoses.clear();
        self.value_counts.clear();
        self.values.clear();
        Ok(())
    }

    fn take_tiles(&mut self) -> Result<Vec<FeatureTile>> {
        self.flush_tile()?;
        Ok(std::mem::take(&mut self.finished_tiles))
    }
}

/// Returns a fitted arc's `[constant, kurtosis]` and its standardised values.
fn standardise_fit<'a>(
    fit: &'a ArcFit,
    scale: f64,
) -> ([f32; 2], impl ExactSizeIterator<Item = SparseValue> + 'a) {
    let (residual_norm, factor) =
        (fit.residual_squares.sqrt(), fit.residual_squares.sqrt().recip());
    let values = fit.entries.iter();
    (
        [(residual_norm / scale) as f32, fit.kurtosis as f32],
        values.map(move |&(observation, value)| SparseValue {
            observation,
            value: (value * factor) as f32,
        }),
    )
}

struct FeatureMatrixBuilder<'a> {
    view: &'a StoreView,
    model: &'a NuisanceModel,
    scale: f64,
    partitioning: RowPartitioning,
    spill_area: SpillArea,
}

impl FeatureMatrixBuilder<'_> {
    /// Builds the tiles by fetching the arcs from a dense store in sorted order.
    fn build_from_dense_store(&self, runtime: &Runtime) -> Result<Vec<Vec<FeatureTile>>> {
        const ARCS_PER_FETCH: usize = 56;
        let shape = self.view.shape;
        let create_builder = || TileBuilder::new(self.model.observation_count(), &self.spill_area);
        let init_worker = || (self.model.create_fit(), create_builder(), Vec::new());
        runtime.map_with_threads(
            runtime.thread_count(),
            0..self.partitioning.partition_count(),
            init_worker,
            |state, partition| {
                let ((fit, tile_builder, values), [rows, columns]) =
                    (state, self.partitioning.get_ranges(partition));
                let first_column = (shape.matrix_dimension() - shape.vertex_count) as u32;
                for row in rows.start..rows.end.min(shape.vertex_count as u32) {
                    let arcs: Vec<_> = (columns.start.max(first_column).max(row + 1)..columns.end)
                        .map(|column| [row, shape.column_to_vertex(column)])
                        .filter(|[source, target]| source != target)
                        .collect();
                    for arcs in arcs.chunks(ARCS_PER_FETCH) {
                        self.view.fetch_arc_values(runtime, arcs, values)?;
                        for (index, &[_, target]) in arcs.iter().enumerate() {
                            fit.fit_values(values[index..].iter().step_by(arcs.len()).copied());
                            if fit.residual_squares > 0.0 {
                                let (summary, sparse_values) = standardise_fit(fit, self.scale);
                                tile_builder.push_entry(
                                    (row, target + first_column),
                                    summary,
                                    sparse_values,
                                )?;
                            }
                        }
                    }
                }
                tile_builder.take_tiles()
            },
        )
    }

    /// Builds the tiles of any other store by sorting. Each arc is routed as one word for its key
    /// and value count, one word for its constant and kurtosis, and one word per value.
    fn build_by_sorting(&self, runtime: &Runtime) -> Result<Vec<Vec<FeatureTile>>> {
        let (view, shape) = (self.view, self.view.shape);
        let buffers = view.collect_by_band(
            runtime,
            self.partitioning.partition_count(),
            || self.model.create_fit(),
            |fit, router, low, high, mask, weights| {
                for arc in 0..shape.directions_per_pair() {
                    fit.fit_arc(view, mask, weights, arc);
                    if fit.residual_squares > 0.0 {
                        let (row, column) = shape.arc_to_entry(low, high, arc);
                        let partition = self.partitioning.find_partition(row, column);
                        let key =
                            u64::from(row) << BAND_BITS | u64::from(column % (1 << BAND_BITS));
                        let (summary, values) = standardise_fit(fit, self.scale);
                        router.send(partition, key << COUNT_BITS | values.len() as u64);
                        router.send(partition, bytemuck::cast(summary));
                        values.for_each(|value| router.send(partition, bytemuck::cast(value)));
                    }
                }
            },
        )?;
        let sort_bytes = 20 * buffers.iter().map(BandBuffer::len).max().unwrap_or(0);
        runtime.check_memory("sorting the pairs", sort_bytes)?;
        let create_builder = || TileBuilder::new(self.model.observation_count(), &self.spill_area);
        runtime.map_with_threads(
            (runtime.memory_budget() / 2 / sort_bytes.max(1)).max(1),
            buffers.into_iter().enumerate(),
            || (create_builder(), PageBuffer::default(), Vec::new(), PageBuffer::default()),
            |(tile_builder, word_buffer, order, sort_buffer), (partition, buffer)| {
                let (words, [rows, columns]) = (
                    &*buffer.concatenate_pages(word_buffer)?,
                    self.partitioning.get_ranges(partition),
                );
                let count_values = |offset: usize| words[offset] as usize % (1 << COUNT_BITS);
                let mut offset = 0;
                order.clear();
                while offset < words.len() {
                    order.push([words[offset] >> COUNT_BITS, offset as u64]);
                    offset += 2 + count_values(offset);
                }
                let (sort_buffer, row_bits) =
                    (sort_buffer.resize_scratch(order.len()), compute_bit_width(rows.len() as u64));
                let min_key = u64::from(rows.start) << BAND_BITS;
                for &mut [key, offset] in
                    radix_sort(order, sort_buffer, row_bits + BAND_BITS, |item| item[0] - min_key)
                {
                    let (offset, column) = (offset as usize, key as u32 % (1 << BAND_BITS));
                    let values = words[offset + 2..][..count_values(offset)]
                        .iter()
                        .map(|&word| bytemuck::cast(word));
                    let entry = ((key >> BAND_BITS) as u32, columns.start + column);
                    tile_builder.push_entry(entry, bytemuck::cast(words[offset + 1]), values)?;
                }
                tile_builder.take_tiles()
            },
        )
    }
}

impl EdgeFeatureMatrix {
    /// Builds the matrix. `edge_count` is the total over all graphs, and `scale` is the approximate
    /// magnitude of a typical residual.
    pub fn new(
        runtime: &Runtime,
        view: &StoreView,
        model: &NuisanceModel,
        edge_count: usize,
        scale: f64,
    ) -> Result<Self> {
        let (shape, row_count) = (view.shape, view.shape.matrix_dimension());
        runtime.check_memory("sums at each vertex", 48 * row_count)?;
        let (partitioning, spill_area) =
            (RowPartitioning::new(row_count, edge_count), runtime.create_spill_area(4));
        let builder = FeatureMatrixBuilder { view, model, scale, partitioning, spill_area };
        let partitions = match view.is_dense() {
            true => builder.build_from_dense_store(runtime)?,
            false => builder.build_by_sorting(runtime)?,
        };
        let (mut tiles, mut values, mut sums) = (Vec::new(), Vec::new(), vec![[0.0; 3]; row_count]);
        let mut read_buffer = (PageBuffer::default(), PageBuffer::default());
        for tile in partitions.into_iter().flatten() {
            runtime.check_cancelled()?;
            let kurtoses = tile.kurtoses.read_all(&mut read_buffer.1)?;
            for (entry, &kurtosis) in
                tile.entries.read_all(&mut read_buffer.0)?.iter().zip(kurtoses)
            {
                let terms = [f64::from(entry.constant).powi(2), 1.0, kurtosis.into()];
                for row in [entry.row, entry.column] {
                    sums[row as usize].iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
                }
            }
            tiles.push(tile.entries);
            values.push(tile.values);
        }
        let residual_df = model.residual_df();
        let row_sums = RowSums {
            variances: sums.iter().map(|sums| sums[0] / residual_df).collect(),
            counts: sums.iter().map(|sums| sums[1]).collect(),
            kurtoses: sums.iter().map(|sums| sums[2]).collect(),
        };
        let observation_count = model.observation_count();
        Ok(Self {
            shape,
            observation_count,
            residual_df: residual_df as f32,
            tiles,
            values,
            row_sums,
        })
    }

    /// Returns an empty proxy for a matrix whose entries are on remote shards. `row_sums` holds the
    /// totals over all shards.
    pub fn to_remote_proxy(&self, row_sums: RowSums) -> Self {
        Self { tiles: Vec::new(), values: Vec::new(), row_sums, ..*self }
    }

    pub fn entry_count(&self) -> usize {
        self.tiles.iter().map(SpillableArray::len).sum()
    }

    /// Returns the sort key of each entry. Keys are comparable across shards.
    pub fn compute_entry_keys(&self) -> Result<Vec<u64>> {
        let (mut keys, mut read_buffer) =
            (Vec::with_capacity(self.entry_count()), PageBuffer::default());
        for tile in &self.tiles {
            keys.extend(
                tile.read_all(&mut read_buffer)?
                    .iter()
                    .map(|entry| compute_entry_key(entry.row, entry.column)),
            );
        }
        Ok(keys)
    }
}
