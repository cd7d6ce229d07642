//! Finishes loading: merges the state of all workers into one edge collection and its metadata.

use super::density::{self, CandidateEdges};
use super::loader::Loader;
use super::metadata::{Directedness, LoadMetadata, ReadStatistics};
use super::store_builder::StoreBuilder;
use super::worker::WorkerState;
use crate::labels::{LabelIdSet, VertexSet, VertexUsageBuilder};
use crate::store::{LoadedEdges, encode_arc};
use crate::{Result, Runtime};
use itertools::Itertools;
use std::mem::take;
use std::sync::Arc;

impl Loader {
    /// Returns the metadata and the edges of everything that was read.
    pub fn finish(mut self, runtime: &Runtime) -> Result<(LoadMetadata, LoadedEdges)> {
        let partitions = self.split_tables(runtime)?;
        if let Some(label_bytes) = self.interner.estimate_required_bytes() {
            runtime.check_memory(
                "storing the vertex labels",
                label_bytes.max(self.estimate_candidate_bytes()),
            )?;
        }
        self.check_candidate_memory(runtime)?;
        let idle_workers = take(self.idle_workers.get_mut().unwrap());
        let mut workers = idle_workers.into_iter().map(|(worker, _)| worker).collect_vec();
        let (declared, dictionary) = (
            self.declared_label_ids.as_deref().map(LabelIdSet::from_ids),
            Arc::new(take(&mut self.interner).finish()),
        );
        let (vertex_count, is_bipartite) = (self.options.vertex_count, self.options.bipartite);
        let build_vertex_set = |vertex_usage| {
            Arc::new(VertexSet::new(
                vertex_usage,
                declared.clone(),
                vertex_count,
                is_bipartite,
                dictionary.clone(),
            ))
        };
        let missing_pairs = workers.iter_mut().flat_map(|worker| take(&mut worker.missing_pairs));
        let mut metadata = LoadMetadata {
            graphs: vec![ReadStatistics::default(); self.min_graph_count],
            vertex_set: Arc::default(),
            missing_pairs: Arc::new(missing_pairs.sorted_unstable().dedup().collect()),
            deferred_transform: self.weight_rules.deferred,
            partitions,
        };
        collect_statistics(&mut metadata.graphs, &mut workers);
        let mut vertex_usage = VertexUsageBuilder::default();
        if let Some(density) = self.options.density {
            for store in workers.iter_mut().map(|worker| &mut worker.store) {
                store.vertices.finish_graph(store.graph, &self.spill_area)?;
                vertex_usage.append(take(&mut store.vertices));
            }
            metadata.vertex_set = build_vertex_set(vertex_usage.clone());
            let selection_workers =
                self.select_by_density(runtime, density, &metadata, &mut workers)?;
            workers.extend(selection_workers);
            collect_statistics(&mut metadata.graphs, &mut workers);
            metadata.deferred_transform = None;
        }
        let stores = workers.into_iter().map(|worker| worker.store).collect();
        let needs_runs =
            self.needs_runs || self.shared_vertex_groups.is_some() || metadata.needs_filter_pass();
        let (edges, stored_vertex_usage) = StoreBuilder::merge(
            runtime,
            stores,
            metadata.graphs.len(),
            needs_runs,
            &self.spill_area,
        )?;
        vertex_usage.append(stored_vertex_usage);
        metadata.vertex_set = build_vertex_set(vertex_usage);
        Ok((metadata, edges))
    }

    /// Applies `density` to each graph's candidate edges. Returns workers that hold the selected
    /// edges.
    fn select_by_density(
        &self,
        runtime: &Runtime,
        density: f64,
        metadata: &LoadMetadata,
        workers: &mut [WorkerState],
    ) -> Result<Vec<WorkerState>> {
        let restricted = self
            .shared_vertex_groups
            .as_ref()
            .map(|groups| metadata.restrict_to_shared_vertices(groups))
            .transpose()?;
        let LoadMetadata { graphs, vertex_set, missing_pairs, deferred_transform, .. } =
            restricted.as_ref().unwrap_or(metadata);
        let (counts, directed) = (
            vertex_set.validate_and_count_vertices()?,
            metadata.resolve_directed(self.options.directed)?,
        );
        let is_retained = |edge| {
            vertex_set.retains_edge(edge)
                && missing_pairs.binary_search(&(encode_arc(edge) >> 1)).is_err()
        };
        let candidates = graphs.iter().enumerate().map(|(graph, statistics)| {
            let chunks = workers.iter_mut().filter_map(|worker| worker.candidates.remove(&graph));
            (graph, statistics, chunks.collect_vec())
        });
        runtime.fold(
            candidates,
            WorkerState::default,
            |worker, (graph, graph_statistics, mut chunks)| {
                worker.store.switch_graph(graph, &self.spill_area)?;
                let (statistics, is_directed) = (
                    worker.statistics_mut(),
                    directed && graph_statistics.directedness != Directedness::Symmetric,
                );
                let count_rows = |chunks: &[CandidateEdges]| {
                    chunks.iter().map(|chunk| chunk.edges.len() as u64).sum::<u64>()
                };
                if vertex_set.is_restricted() || !missing_pairs.is_empty() {
                    statistics.excluded_count += chunks
                        .iter_mut()
                        .map(|chunk| chunk.retain(is_retained) as u64)
                        .sum::<u64>();
                }
                let mut candidate_count = count_rows(&chunks);
                if let Some(deferred_transform) = *deferred_transform {
                    let mut combined = CandidateEdges::combine_duplicates(
                        chunks,
                        deferred_transform,
                        graph_statistics.precision.unwrap_or_default(),
                        is_directed,
                    )
                    .map_err(|error| error.with_location(&graph_statistics.name))?;
                    statistics.edge_count += candidate_count - combined.edges.len() as u64;
                    candidate_count = combined.edges.len() as u64;
                    combined.drop_zeros();
                    chunks = vec![combined];
                }
                let pair_count =
                    if is_directed { counts.directed_pair_count } else { counts.pair_count };
                let selected_edges = density::select_top_edges_by_weight(
                    &chunks,
                    density::compute_target_edge_count(density, pair_count),
                    is_directed,
                );
                statistics.below_threshold_count += candidate_count - selected_edges.len() as u64;
                worker.store_unweighted_edges(&selected_edges, &self.spill_area)
            },
        )
    }
}

/// Moves the per-graph statistics of `workers` into `graphs`, growing it as needed.
fn collect_statistics(graphs: &mut Vec<ReadStatistics>, workers: &mut [WorkerState]) {
    for (graph, statistics) in workers.iter_mut().flat_map(|worker| take(&mut worker.statistics)) {
        graphs.resize_with(graphs.len().max(graph + 1), ReadStatistics::default);
        graphs[graph].merge(&statistics);
    }
}
