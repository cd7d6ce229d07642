//! Copies some of the graphs of a store.

use super::{EdgeStorage, EdgeStore, LoadedEdges, VertexIdMode};
use crate::error::bail;
use crate::store::{EdgeRun, FilterSummary, StoreSchema, StoreShape, WeightSummary};
use crate::{PageBuffer, Result, Runtime};
use itertools::Itertools;
use std::ops::Range;

impl EdgeStore {
    /// Returns a copy of the edges in which graph `i` is graph `sources[i]` of this store.
    pub fn copy_graphs(&self, runtime: &Runtime, sources: &[usize]) -> Result<LoadedEdges> {
        let graphs = sources.iter().copied().enumerate();
        let copy_bytes =
            self.compute_footprint().memory_bytes / self.shape.graph_count() * sources.len();
        if self.is_dense() && sources.len() > self.shape.graph_count() {
            runtime.check_memory("copying the graphs", copy_bytes)?;
        }
        Ok(match &self.storage {
            EdgeStorage::Buckets(runs) => LoadedEdges::Runs(copy_runs(runtime, runs, sources)?),
            EdgeStorage::Bitmaps(bitmaps) => {
                LoadedEdges::Bitmaps(runtime.map(graphs, |(index, source)| {
                    Ok(bitmaps.copy_graph(&self.shape, source, index))
                })?)
            }
            EdgeStorage::Dense(dense) => LoadedEdges::TriangularMatrices(
                runtime.map(graphs, |(index, source)| Ok(dense.copy_graph(source, index)))?,
            ),
            EdgeStorage::Merged(_) => bail!("cannot copy graphs from merged records"),
        })
    }

    /// Returns a store of the graphs in `graph_range`, with the same vertex indices. Its masks are
    /// shorter, so a pass is faster. Returns `None` unless the edges are in runs.
    pub(crate) fn slice_runs(
        &self,
        runtime: &Runtime,
        graph_range: Range<usize>,
    ) -> Result<Option<Self>> {
        let EdgeStorage::Buckets(runs) = &self.storage else { return Ok(None) };
        let schema = StoreSchema {
            shape: StoreShape { graph_count: graph_range.len(), ..self.shape },
            graphs: self.schema.graphs[graph_range.clone()].to_vec(),
            vertex_set: self.schema.vertex_set.clone(),
            missing_pair_keys: self.schema.missing_pair_keys.clone(),
            ..*self.schema
        };
        let runs = copy_runs(runtime, runs, &graph_range.collect_vec())?;
        Ok(Some(Self::from_runs(schema, runs)))
    }

    /// Finds the non-isolated vertices and the range of the weights. Returns one summary per thread.
    pub fn summarize_edges(&self, runtime: &Runtime) -> Result<Vec<FilterSummary>> {
        // A weighted store remains weighted, even if its graphs have no weight other than 1.
        let initial_weights = Vec::from_iter(self.max_abs_weight().map(|_| f64::MIN_POSITIVE));
        let init = || FilterSummary {
            range: WeightSummary::from_values(&initial_weights),
            ..FilterSummary::new(self.shape.graph_count())
        };
        self.fold(runtime, VertexIdMode::Any, init, |summary, batch| {
            summary.add_records(batch.records, batch.stride, batch.weights);
            Ok(())
        })
    }
}

/// Returns copies of `runs` in which graph `i` is graph `sources[i]`.
fn copy_runs(runtime: &Runtime, runs: &[EdgeRun], sources: &[usize]) -> Result<Vec<EdgeRun>> {
    let runs_by_graph = runs.iter().into_group_map_by(|run| run.graph_index);
    let selected = sources.iter().enumerate().flat_map(|(graph_index, source)| {
        runs_by_graph.get(source).into_iter().flatten().map(move |run| (graph_index, run))
    });
    let spill_area = runtime.create_spill_area(2);
    runtime.map(selected.collect_vec().into_iter(), |(graph_index, run)| {
        let mut words = PageBuffer::zeroed(run.words.len());
        run.words.copy_to(0, &mut words)?;
        Ok(EdgeRun {
            graph_index,
            is_weighted: run.is_weighted,
            bucket_offsets: run.bucket_offsets.clone(),
            words: spill_area.store_prefix(&mut words, run.words.len())?,
        })
    })
}
