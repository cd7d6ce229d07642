//! The edge store, which provides one iteration interface for all storage formats.

mod selection;

use super::bitmap_store::BitmapStore;
use super::edge_batch::{EdgeBatch, PAIRS_PER_BATCH, RawEdgeBatch};
use super::triangle::{self, PackedTriangularMatrix};
use super::{AdjacencyBitmap, DenseWeights, EdgeRun, StoreSchema, StoreShape, sweep};
use crate::bitwise::count_all_ones;
use crate::labels::VertexIndexMap;
use crate::runtime::buffer::PageBuffer;
use crate::runtime::get_or_try_init;
use crate::runtime::simd::vectorised;
use crate::{Result, Runtime, SpillableArray, StorageFootprint};
use serde::{Deserialize, Serialize};
use std::sync::{Arc, Mutex, OnceLock};

/// The edges in the representation that the reader produced.
#[derive(Serialize, Deserialize)]
pub enum LoadedEdges {
    Runs(Vec<EdgeRun>),
    Bitmaps(Vec<AdjacencyBitmap>),
    TriangularMatrices(Vec<PackedTriangularMatrix>),
}

/// Merged records in unspecified order. Each is the key `low << 32 | high` of two vertex indices,
/// followed by the mask. `weights` has one entry per set mask bit, or is empty.
pub struct MergedEdges<R = SpillableArray<u64>, W = SpillableArray<f64>> {
    pub records: R,
    pub weights: W,
}

enum EdgeStorage {
    Buckets(Vec<EdgeRun>),
    Bitmaps(BitmapStore),
    Dense(DenseWeights),
    /// The output of [`EdgeStore::merge_edges`], from local or remote shards.
    Merged(Vec<MergedEdges>),
}

/// The edges of a collection of graphs, grouped by vertex pair.
pub struct EdgeStore {
    pub shape: StoreShape,
    schema: Arc<StoreSchema>,
    storage: EdgeStorage,
    index_map: OnceLock<VertexIndexMap>,
}

/// The vertex numbering that a kernel requires in pair keys.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum VertexIdMode {
    /// Label ids or vertex indices, whichever the storage contains.
    Any,
    VertexIndices,
}

impl EdgeStore {
    fn from_storage(schema: impl Into<Arc<StoreSchema>>, storage: EdgeStorage) -> Self {
        let schema = schema.into();
        Self { shape: schema.shape, schema, storage, index_map: OnceLock::new() }
    }

    /// Creates a store of all edges, and selects the most efficient storage for them.
    pub fn new(runtime: &Runtime, schema: StoreSchema, edges: LoadedEdges) -> Result<Self> {
        let storage = match edges {
            LoadedEdges::Runs(runs) => {
                return Self::from_runs(schema, runs).densify_if_efficient(runtime);
            }
            LoadedEdges::Bitmaps(bitmaps) => EdgeStorage::Bitmaps(BitmapStore::new(
                &schema.shape,
                bitmaps,
                &schema.compute_mask_positions(),
            )),
            LoadedEdges::TriangularMatrices(matrices) => EdgeStorage::Dense(
                DenseWeights::from_triangular_matrices(runtime, &schema, matrices)?,
            ),
        };
        Ok(Self::from_storage(schema, storage))
    }

    /// Creates a store from runs, which may cover only a subset of the buckets.
    pub fn from_runs(schema: StoreSchema, mut runs: Vec<EdgeRun>) -> Self {
        runs.sort_by_key(|run| run.graph_index);
        Self::from_storage(schema, EdgeStorage::Buckets(runs))
    }

    pub fn from_merged(schema: StoreSchema, shards: Vec<MergedEdges>) -> Self {
        Self::from_storage(schema, EdgeStorage::Merged(shards))
    }

    /// Returns a store of the same graphs that has only `pairs`, on `vertex_count` vertices.
    pub fn with_pairs(&self, pairs: MergedEdges, vertex_count: usize) -> Self {
        let store = Self::from_storage(self.schema.clone(), EdgeStorage::Merged(vec![pairs]));
        Self { shape: StoreShape { vertex_count, ..self.shape }, ..store }
    }

    fn densify_if_efficient(self, runtime: &Runtime) -> Result<Self> {
        let shape = self.shape;
        let is_efficient = self.max_abs_weight().is_some()
            && triangle::is_dense(
                self.compute_max_pair_count() / shape.graph_count(),
                shape.directions_per_pair() * triangle::count_vertex_pairs(shape.vertex_count),
            )
            && DenseWeights::estimate_bytes(&self.schema) <= runtime.memory_budget() / 4;
        if !is_efficient {
            return Ok(self);
        }
        let dense_from_runs = match &self.storage {
            EdgeStorage::Buckets(runs) if !self.schema.needs_filtering() => {
                DenseWeights::from_runs(runtime, &self.schema, runs, self.get_index_map(runtime)?)?
            }
            _ => None,
        };
        let dense = match dense_from_runs {
            Some(dense) => dense,
            None => DenseWeights::from_batches(runtime, &self.schema, |visit| {
                let id_mode = VertexIdMode::VertexIndices;
                self.fold(runtime, id_mode, || (), |(), batch| visit(batch)).map(drop)
            })?,
        };
        Ok(Self { storage: EdgeStorage::Dense(dense), ..self })
    }

    fn get_index_map(&self, runtime: &Runtime) -> Result<&VertexIndexMap> {
        get_or_try_init(&self.index_map, || self.schema.vertex_set.build_index_map(runtime))
    }

    /// Returns one bit vector over the pairs per mask bit, if the storage is a bitmap store.
    pub(crate) fn bit_planes(&self) -> Option<&[Vec<u64>]> {
        match &self.storage {
            EdgeStorage::Bitmaps(bitmaps) => Some(&bitmaps.planes),
            _ => None,
        }
    }

    pub(crate) fn dense_weights(&self) -> Option<&DenseWeights> {
        match &self.storage {
            EdgeStorage::Dense(dense) => Some(dense),
            _ => None,
        }
    }

    /// Returns the maximum absolute weight, or `None` if the graphs are unweighted.
    pub fn max_abs_weight(&self) -> Option<f64> {
        self.schema.max_abs_weight
    }

    /// Returns whether the storage supports random access with [`Self::gather_weights`].
    pub fn is_dense(&self) -> bool {
        matches!(self.storage, EdgeStorage::Bitmaps(_) | EdgeStorage::Dense(_))
    }

    /// Writes each graph's weight for each of `arcs`, which are `[source, target]` vertex indices.
    /// `weights` has one row per graph, with 0 for absent edges. Requires a dense store.
    pub fn gather_weights(
        &self,
        runtime: &Runtime,
        arcs: &[[u32; 2]],
        weights: &mut [f64],
    ) -> Result<()> {
        match &self.storage {
            _ if arcs.is_empty() => {}
            EdgeStorage::Dense(dense) => dense.gather_weights(arcs, weights),
            EdgeStorage::Bitmaps(bitmaps) => {
                bitmaps.gather_weights(runtime, &self.schema, arcs, weights)?
            }
            _ => unreachable!("gather_weights requires a dense store"),
        }
        Ok(())
    }

    /// Returns an upper bound on the number of pairs.
    pub(crate) fn compute_max_pair_count(&self) -> usize {
        match &self.storage {
            EdgeStorage::Buckets(runs) => runs.iter().map(EdgeRun::count_arcs).sum(),
            EdgeStorage::Bitmaps(bitmaps) => bitmaps.count_pairs(),
            EdgeStorage::Dense(dense) => dense.pair_count(),
            EdgeStorage::Merged(shards) => {
                shards.iter().map(|shard| shard.records.len()).sum::<usize>() / self.shape.stride()
            }
        }
    }

    /// Returns the memory and disk usage of the pairs and their labels.
    pub fn compute_footprint(&self) -> StorageFootprint {
        let in_memory = |memory_bytes| StorageFootprint { memory_bytes, disk_bytes: 0 };
        self.schema.vertex_set.compute_footprint()
            + match &self.storage {
                EdgeStorage::Buckets(runs) => runs.iter().map(EdgeRun::compute_footprint).sum(),
                EdgeStorage::Bitmaps(bitmaps) => in_memory(bitmaps.size_bytes()),
                EdgeStorage::Dense(dense) => in_memory(dense.size_bytes()),
                EdgeStorage::Merged(shards) => shards
                    .iter()
                    .map(|shard| {
                        shard.records.compute_footprint() + shard.weights.compute_footprint()
                    })
                    .sum(),
            }
    }

    /// Passes every batch to `visit`, and returns each thread's state.
    pub(crate) fn fold<S: Send>(
        &self,
        runtime: &Runtime,
        id_mode: VertexIdMode,
        init: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, EdgeBatch) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        let (schema, stride) = (&*self.schema, self.shape.stride());
        let index_map = (id_mode == VertexIdMode::VertexIndices
            && !matches!(self.storage, EdgeStorage::Merged(_)))
        .then(|| self.get_index_map(runtime))
        .transpose()?;
        let visit_raw_batch = |state: &mut S, mut raw_batch: RawEdgeBatch| {
            if schema.max_abs_weight.is_none() {
                raw_batch.weights = &mut [];
            }
            if let Some(index_map) = index_map {
                raw_batch.map_to_vertex_indices(&self.shape, index_map);
            }
            visit(
                state,
                EdgeBatch { records: raw_batch.records, weights: raw_batch.weights, stride },
            )
        };
        match &self.storage {
            EdgeStorage::Buckets(runs) => {
                sweep::fold_runs(runtime, runs, schema, init, |state, mut raw_batch| {
                    if schema.needs_filtering() {
                        raw_batch = vectorised!(schema.filter_edges(raw_batch, |_, _| ()))?;
                    }
                    visit_raw_batch(state, raw_batch)
                })
            }
            EdgeStorage::Bitmaps(bitmaps) => bitmaps.fold(runtime, stride, init, visit_raw_batch),
            EdgeStorage::Dense(dense) => dense.fold(runtime, init, visit_raw_batch),
            EdgeStorage::Merged(shards) => {
                let batches: Vec<_> =
                    shards.iter().flat_map(|shard| shard.iter_batches(stride)).collect();
                runtime.fold(batches.into_iter(), init, visit)
            }
        }
    }

    /// Returns whether any edge joins two vertices that occur in every set of `graph_sets`.
    pub fn has_edge_on_shared_vertices(
        &self,
        runtime: &Runtime,
        graph_sets: &[Vec<usize>],
    ) -> Result<bool> {
        let (shared_ids, has_match) =
            (self.schema.vertex_set.collect_shared_ids(graph_sets)?, OnceLock::new());
        let result = self.fold(
            runtime,
            VertexIdMode::Any,
            || (),
            |(), batch| {
                batch.for_each_pair(|low, high, _| {
                    if shared_ids.contains(low) && shared_ids.contains(high) {
                        has_match.get_or_init(|| ());
                    }
                });
                // Stop the pass at the first matching edge.
                has_match.get().map_or(Ok(()), |()| Err(crate::Error::Interrupted))
            },
        );
        if has_match.get().is_some() { Ok(true) } else { result.map(|_| false) }
    }

    pub fn merge_edges(&self, runtime: &Runtime) -> Result<MergedEdges<PageBuffer<u64>, Vec<f64>>> {
        // Pages after the last record are never written, so they are never resident.
        let records = PageBuffer::zeroed(self.compute_max_pair_count() * self.shape.stride());
        let output = Mutex::new((MergedEdges { records, weights: Vec::new() }, 0));
        self.fold(
            runtime,
            VertexIdMode::VertexIndices,
            || (),
            |(), batch| {
                let (merged, len) = &mut *output.lock().unwrap();
                merged.records[*len..][..batch.records.len()].copy_from_slice(batch.records);
                merged.weights.extend(batch.weights);
                *len += batch.records.len();
                Ok(())
            },
        )?;
        let (mut merged, len) = output.into_inner().unwrap();
        merged.records.truncate(len);
        Ok(merged)
    }
}

impl MergedEdges {
    fn iter_batches(&self, stride: usize) -> impl Iterator<Item = EdgeBatch<'_>> {
        let mut remaining_weights = self.weights.as_memory_slice().unwrap_or_default();
        self.records.as_memory_slice().unwrap_or_default().chunks(PAIRS_PER_BATCH * stride).map(
            move |records| {
                let mut batch = EdgeBatch::new(records, stride);
                if !remaining_weights.is_empty() {
                    let weight_counts =
                        records.chunks_exact(stride).map(|record| count_all_ones(&record[1..]));
                    (batch.weights, remaining_weights) =
                        remaining_weights.split_at(weight_counts.sum::<u64>() as usize);
                }
                batch
            },
        )
    }
}
