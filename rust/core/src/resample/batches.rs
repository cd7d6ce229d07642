//! Distributes batches of resamples among threads, and iterates over each batch's matrix entries.
//!
//! Only entries above the diagonal are stored, and each contributes to both of its rows. They are
//! sorted by band of columns and then by row, so that rows are read sequentially and columns stay
//! in the cache. They are split into *tiles*, small enough that one batch's values for a tile also
//! fit in the cache.

use super::lanes::{LANE_COUNT, SimdLanes};
use super::protocol::{PairSelection, RemoteShards, SelectedPair, ShardRequest};
use crate::runtime::buffer::PageBuffer;
use crate::runtime::simd::prefetch;
use crate::runtime::spill::SpillableArray;
use crate::runtime::wire;
use crate::{Result, Runtime};
use bytemuck::{Pod, Zeroable, cast_slice};

/// The number of contrasts per matrix multiplication when multiplication dominates the cost.
const MAX_CONTRASTS_PER_PRODUCT: usize = 128;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct MatrixEntry {
    pub row: u32,
    pub column: u32,
    /// The per-entry constant that [`ResampleSource::compute_z`] combines with the resampled
    /// values.
    pub constant: f32,
}

pub trait ResampleSource: Sync {
    /// One batch's values for one entry and one contrast.
    type Values: Pod + Send;
    type Workspace: Default + Send;

    fn compute_z(entry: &MatrixEntry, values: &Self::Values) -> SimdLanes;

    fn resample_count(&self) -> usize;

    /// Returns the number of contrasts per resample.
    fn contrast_count(&self) -> usize {
        1
    }

    fn tiles(&self) -> &[SpillableArray<MatrixEntry>];

    /// Returns the remote shards that store the other entries, if any.
    fn remote_shards(&self) -> Option<RemoteShards<'_>> {
        None
    }

    /// Returns how many batches to fill at once and cache, or 0 if recomputing is as fast as
    /// loading.
    fn max_cached_batches(&self) -> usize;

    /// Fills one tile of each of `batches`, which start at index `first_batch`, in entry-major
    /// order.
    fn fill_tile(
        &self,
        workspace: &mut Self::Workspace,
        tile_index: usize,
        first_batch: usize,
        batches: &mut [&mut [Self::Values]],
    ) -> Result<()>;
}

pub(super) fn compute_max_batches_per_product(contrast_count: usize) -> usize {
    (MAX_CONTRASTS_PER_PRODUCT / LANE_COUNT / contrast_count).max(1)
}

pub struct ResampleBatch<'a, D: ResampleSource> {
    pub(super) source: &'a D,
    pub(super) index: usize,
    /// The values of all entries, if they are cached.
    cached_values: Option<&'a [D::Values]>,
    workspace: &'a mut D::Workspace,
    read_buffers: &'a mut (PageBuffer<MatrixEntry>, PageBuffer<u32>),
}

impl<D: ResampleSource> ResampleBatch<'_, D> {
    /// Returns the number of lanes that contain a resample.
    pub fn len(&self) -> usize {
        (self.source.resample_count() - self.index * LANE_COUNT).min(LANE_COUNT)
    }

    pub fn contrast_count(&self) -> usize {
        self.source.contrast_count()
    }

    /// Calls `visit` with each tile's entries and their values.
    #[inline(always)]
    pub fn for_each_tile(
        &mut self,
        runtime: &Runtime,
        mut visit: impl FnMut(&[MatrixEntry], &[D::Values]),
    ) -> Result<()> {
        let mut start = 0;
        for (tile_index, entries) in self.source.tiles().iter().enumerate() {
            if tile_index % 16 == 0 {
                runtime.check_cancelled()?;
            }
            let entries = entries.read_all(&mut self.read_buffers.0)?;
            let len = entries.len() * self.source.contrast_count();
            let values = match self.cached_values {
                Some(cache) => &cache[start..][..len],
                None => {
                    let values = get_aligned_slice(&mut self.read_buffers.1, len);
                    self.source.fill_tile(
                        self.workspace,
                        tile_index,
                        self.index,
                        &mut [&mut *values],
                    )?;
                    values
                }
            };
            visit(entries, values);
            start += len;
        }
        Ok(())
    }

    /// Adds to `rows` the sums that the remote shards, if any, compute for the request.
    pub(super) fn add_remote_sums(
        &self,
        create_request: impl Fn() -> ShardRequest,
        rows: &mut [SimdLanes],
    ) -> Result<()> {
        let Some(shards) = self.source.remote_shards() else {
            return Ok(());
        };
        let request = create_request();
        let (input_len, output_len) = request.get_lane_layout(self.contrast_count());
        let input: Vec<SimdLanes> = rows
            .chunks_exact(input_len + output_len)
            .flat_map(|row| &row[..input_len])
            .copied()
            .collect();
        (shards.send_request)(
            self.index,
            &wire::to_bytes(&request)?,
            cast_slice(&input),
            &mut |response| {
                let sums = cast_slice::<_, SimdLanes>(response).chunks_exact(output_len);
                for (row, sums) in rows.chunks_exact_mut(input_len + output_len).zip(sums) {
                    row[input_len..].iter_mut().zip(sums).for_each(|(total, &sum)| *total += sum);
                }
            },
        )
    }

    /// Appends to `lists` the pairs that the remote shards, if any, select.
    pub(super) fn append_remote_pairs(
        &self,
        selection: PairSelection,
        lists: &mut [Vec<SelectedPair>],
    ) -> Result<()> {
        let Some(shards) = self.source.remote_shards() else {
            return Ok(());
        };
        let encoded_request = wire::to_bytes(&ShardRequest::SuprathresholdPairs(selection))?;
        (shards.send_request)(self.index, &encoded_request, &[], &mut |response| {
            let (lengths, mut remaining) = response.split_at(lists.len());
            for (list, &len) in lists.iter_mut().zip(lengths) {
                let words;
                (words, remaining) = remaining.split_at(3 * len as usize);
                list.extend_from_slice(words.as_chunks().0);
            }
        })
    }
}

/// Prefetches the rows of the entry that a loop at `index` reaches soon, if `rows`, which has
/// `row_len` vectors per row, exceeds the cache.
#[inline(always)]
pub(super) fn prefetch_rows(
    rows: &[SimdLanes],
    row_len: usize,
    entries: &[MatrixEntry],
    index: usize,
) {
    const MIN_VECTOR_COUNT: usize = 1 << 13;
    const DISTANCE: usize = 12;
    if rows.len() > MIN_VECTOR_COUNT
        && let Some(entry) = entries.get(index + DISTANCE)
    {
        for offset in 0..row_len.min(3) {
            prefetch(rows, entry.row as usize * row_len + offset);
            prefetch(rows, entry.column as usize * row_len + offset);
        }
    }
}

/// Returns `len` elements of `buffer`, aligned to a cache line. A vector that spans two cache lines
/// takes twice as long to load.
pub(super) fn get_aligned_slice<T: Pod>(buffer: &mut PageBuffer<u32>, len: usize) -> &mut [T] {
    let word_count = len * size_of::<T>() / 4;
    let storage = buffer.resize_scratch(word_count + 16);
    let padding = storage.as_ptr().align_offset(64);
    bytemuck::cast_slice_mut(&mut storage[padding..][..word_count])
}

/// Returns the memory requirement to check for one thread that allocates `thread_bytes`.
pub(super) fn to_required_bytes(thread_bytes: usize) -> usize {
    thread_bytes / 4 * 3
}

/// Calls `process_batch` on each batch, with a scratch slice of `scratch_len` vectors and a
/// per-thread state that occupies `state_bytes`. Returns the results in batch order, and the
/// states.
pub fn map_batches<D: ResampleSource, S: Send, R: Send>(
    runtime: &Runtime,
    source: &D,
    (scratch_len, state_bytes): (usize, usize),
    init: impl Fn() -> S + Sync,
    process_batch: impl Fn(&mut S, &mut ResampleBatch<D>, &mut [SimdLanes]) -> Result<R> + Sync,
) -> Result<(Vec<R>, Vec<S>)> {
    let batch_count = source.resample_count().div_ceil(LANE_COUNT);
    let value_count =
        source.tiles().iter().map(SpillableArray::len).sum::<usize>() * source.contrast_count();
    // The feature matrix uses a quarter of the memory limit, and resampling nearly all of the rest.
    let (thread_bytes, budget_bytes) =
        (scratch_len * size_of::<SimdLanes>() + state_bytes, runtime.memory_budget() / 3 * 2);
    runtime.check_memory("resampling", to_required_bytes(thread_bytes))?;
    let thread_count = (budget_bytes / thread_bytes.max(1)).clamp(1, runtime.thread_count());
    let cache_capacity = (budget_bytes / thread_count).saturating_sub(thread_bytes)
        / (value_count * size_of::<D::Values>()).max(1);
    // The number of batches filled at once can change the last bit of a product, so it is not
    // reduced to distribute the batches over more threads.
    let cached_count = source.max_cached_batches().min(cache_capacity);

    let init_worker =
        || (init(), Vec::new(), D::Workspace::default(), <[PageBuffer<u32>; 2]>::default());
    let first_batches = (0..batch_count).step_by(cached_count.max(1));
    let states = runtime.fold_with_threads(
        thread_count,
        first_batches,
        init_worker,
        |state, first_batch| {
            let (state, results, workspace, [cache, scratch]) = state;
            let group_len = cached_count.max(1).min(batch_count - first_batch);
            let cache =
                get_aligned_slice::<D::Values>(cache, value_count * cached_count.min(group_len));
            let mut offset = 0;
            for (tile_index, entries) in
                source.tiles().iter().enumerate().filter(|_| cached_count > 0)
            {
                runtime.check_cancelled()?;
                let range = offset..offset + entries.len() * source.contrast_count();
                let mut tile_values: Vec<_> = cache
                    .chunks_mut(value_count)
                    .map(|batch_values| &mut batch_values[range.clone()])
                    .collect();
                source.fill_tile(workspace, tile_index, first_batch, &mut tile_values)?;
                offset = range.end;
            }
            let read_buffers = &mut Default::default();
            for batch_index in first_batch..first_batch + group_len {
                let cache = (cached_count > 0)
                    .then(|| &cache[(batch_index - first_batch) * value_count..][..value_count]);
                let mut batch = ResampleBatch {
                    source,
                    index: batch_index,
                    cached_values: cache,
                    workspace,
                    read_buffers,
                };
                results.push((
                    batch_index,
                    process_batch(state, &mut batch, get_aligned_slice(scratch, scratch_len))?,
                ));
            }
            Ok(())
        },
    )?;
    let (states, results): (Vec<_>, Vec<_>) =
        states.into_iter().map(|(state, results, ..)| (state, results)).unzip();
    let mut results: Vec<_> = results.into_iter().flatten().collect();
    results.sort_by_key(|(batch_index, _)| *batch_index);
    Ok((results.into_iter().map(|(_, result)| result).collect(), states))
}
