//! The sliding window of snapshots, and the measurement of new graphs against it.

use super::degrees::{DegreeComparison, rank_degree_deviations};
use super::edge_keys::{add_baseline_counts, sort_edge_keys};
use super::edge_lists::{EdgeList, extract_edge_lists, plan_batches};
use super::heavy_edges::{HeavyEdges, find_heavy_threshold};
use super::shared_array::SharedArray;
use super::snapshot::GraphSnapshot;
use super::summary::summarize_graph;
use super::top_k::VertexRanking;
use super::vertex_ids::{BaselineVertices, PackedLabels, VertexIdMap};
use crate::bitwise::union_into;
use crate::error::bail;
use crate::store::EdgeStore;
use crate::{Result, Runtime};
use itertools::{Itertools, izip};
use serde::Serialize;

/// The most recent graphs of a series.
pub struct Baseline {
    pub(super) window: usize,
    pub(super) vertices: BaselineVertices,
    /// The last `window + 1` graphs, oldest first. The extra one allows replacing the latest.
    pub(super) snapshots: Vec<GraphSnapshot>,
}

/// The measurements of one graph against its baseline.
#[derive(Serialize)]
pub struct GraphMeasures<'a> {
    pub edge_count: usize,
    /// The sum of absolute weights, with the largest ones capped or rescaled.
    pub total_weight: f64,
    /// The weight that is equivalent to one edge. It is 1 for unweighted graphs.
    pub weight_scale: f64,
    /// The number of non-isolated vertices. This and the measures of familiarity ignore the edges
    /// that are persistently heavy.
    pub active_vertex_count: usize,
    /// The mean familiarity of a vertex's edges, summed over the non-isolated vertices, or `None`
    /// if this graph or the baseline has no edges. An edge's familiarity is the square root of the
    /// fraction of baseline graphs that contain it.
    pub familiarity_sum: Option<f64>,
    /// Vertices ranked by deviation from their baseline degree, scaled to this graph's total
    /// weight.
    pub by_relative_degree: VertexRanking<'a>,
    /// Vertices ranked by deviation from their baseline degree at the median total weight.
    pub by_absolute_degree: VertexRanking<'a>,
    /// Vertices ranked by the sum of 1 minus familiarity over their edges.
    pub by_novelty: VertexRanking<'a>,
}

impl Baseline {
    /// Returns an empty baseline that measures each graph against up to `window` graphs.
    pub fn new(window: usize) -> Self {
        let labels = PackedLabels::from_iter([]);
        let vertices = BaselineVertices { labels, ids: SharedArray::new([]) };
        Self { window, vertices, snapshots: Vec::new() }
    }

    pub fn window(&self) -> usize {
        self.window
    }

    pub fn vertex_count(&self) -> usize {
        self.vertices.ids.len()
    }

    /// Returns an error if the arrays are inconsistent, as they can be in a damaged state file.
    pub(super) fn validate(&self) -> Result<()> {
        let (window, graph_count) = (self.window, self.snapshots.len());
        if graph_count > window + 1 {
            bail!("the baseline must have at most window={window} + 1 graphs; got {graph_count}");
        }
        let word_counts = self.snapshots.iter().map(|snapshot| snapshot.active_bitmap.len());
        let known_ids = self.vertices.validate(64 * word_counts.max().unwrap_or(0))?;
        for (graph_index, snapshot) in self.snapshots.iter().enumerate() {
            if !snapshot.is_valid(&known_ids) {
                bail!(
                    "baseline graph {graph_index} must contain only vertex ids of the label \
                     table and valid weights; got an unknown id or an invalid weight"
                );
            }
        }
        Ok(())
    }

    /// Returns the baseline as it was before the latest graph.
    pub fn remove_latest(&self) -> Self {
        let snapshots = self.snapshots[..self.snapshots.len().saturating_sub(1)].to_vec();
        let vertices = VertexIdMap::new(&self.vertices, &PackedLabels::from_iter([]))
            .collect_vertices(&collect_used_ids(&snapshots));
        Self { window: self.window, vertices, snapshots }
    }

    /// Measures each graph of `store` against the graphs before it, and returns the resulting
    /// baseline with the measurements. `labels` lists the vertices of `store` in index order, and
    /// `max_edge_counts` is an upper bound on each graph's edge count.
    pub fn add_graphs<'a>(
        &'a self,
        runtime: &Runtime,
        store: &EdgeStore,
        labels: &'a PackedLabels,
        max_edge_counts: &[usize],
    ) -> Result<(Self, Vec<GraphMeasures<'a>>)> {
        let window = self.window;
        let mut updater = BaselineUpdater {
            runtime,
            window,
            directed: store.shape.directed,
            id_map: VertexIdMap::new(&self.vertices, labels),
            previous_snapshots: &self.snapshots,
            added_snapshots: Vec::new(),
        };
        let mut measures = Vec::new();
        for graph_range in plan_batches(runtime, store, max_edge_counts, window)? {
            let list_chunks = extract_edge_lists(runtime, store, graph_range, window)?;
            for graphs in &list_chunks.into_iter().chunks(window) {
                let evicted_count =
                    max_edge_counts.len().saturating_sub(measures.len() + window + 1);
                measures.extend(updater.add_graphs(graphs.collect(), evicted_count)?);
            }
        }
        let snapshots = updater.iter_snapshots().cloned().collect_vec();
        let vertices = updater.id_map.collect_vertices(&collect_used_ids(&snapshots));
        Ok((Self { window, vertices, snapshots }, measures))
    }
}

/// Returns a bitmap of the vertex ids that occur in any of `snapshots`.
fn collect_used_ids<'a>(snapshots: impl IntoIterator<Item = &'a GraphSnapshot>) -> Vec<u64> {
    let mut used_ids = Vec::new();
    for snapshot in snapshots {
        union_into(&mut used_ids, &snapshot.active_bitmap);
    }
    used_ids
}

/// The working state of [`Baseline::add_graphs`].
struct BaselineUpdater<'a, 'r> {
    runtime: &'r Runtime<'r>,
    window: usize,
    directed: bool,
    id_map: VertexIdMap<'a>,
    /// The snapshots that predate the update. Each new edge is looked up in these.
    previous_snapshots: &'a [GraphSnapshot],
    /// The snapshots added by the update. They need no lookup, because the store's mask for a
    /// vertex pair already records which of them contain an edge.
    added_snapshots: Vec<GraphSnapshot>,
}

impl<'a> BaselineUpdater<'a, '_> {
    fn iter_snapshots(&self) -> impl Iterator<Item = &GraphSnapshot> {
        self.previous_snapshots.iter().chain(&self.added_snapshots)
    }

    /// Measures and adds up to `window` graphs, each given as the chunks of its edge list. The
    /// graphs are processed in parallel, so no vertex id is reused within a call. The first
    /// `evicted_count` graphs leave the window before the update ends, so their edge keys need not
    /// be stored.
    fn add_graphs(
        &mut self,
        list_chunks: Vec<Vec<EdgeList>>,
        evicted_count: usize,
    ) -> Result<Vec<GraphMeasures<'a>>> {
        let (runtime, snapshot_count) = (self.runtime, self.iter_snapshots().count());
        let get_baseline_range = |index: usize| {
            (snapshot_count + index).saturating_sub(self.window)..snapshot_count + index
        };
        let mut lists =
            runtime.map(list_chunks.into_iter(), |chunks| Ok(EdgeList::concat(chunks)))?;
        let used_ids = collect_used_ids(self.iter_snapshots());
        self.id_map.assign_ids(runtime, &mut lists, &used_ids)?;

        let get_previous_snapshots = |index: usize| {
            self.previous_snapshots.get(get_baseline_range(index).start..).unwrap_or_default()
        };
        let thresholds =
            runtime.map(lists.iter(), |list| Ok(find_heavy_threshold(&list.weights)))?;
        let has_heavy_edges = thresholds.iter().any(Option::is_some)
            || self.iter_snapshots().any(|snapshot| !snapshot.heavy_edges.keys.is_empty());
        let keyed_graphs = runtime.map(lists.iter().enumerate(), |(index, list)| {
            let needs_keys = has_heavy_edges
                || index >= evicted_count
                || !get_previous_snapshots(index).is_empty();
            let sorted = sort_edge_keys(if needs_keys { &list.edges } else { &[] }, self.directed);
            Ok((HeavyEdges::select(&sorted, &list.weights, thresholds[index]), sorted))
        })?;
        let (new_heavy_edges, sorted_keys): (Vec<_>, Vec<_>) = keyed_graphs.into_iter().unzip();
        for (index, (list, keys)) in lists.iter_mut().zip(&sorted_keys).enumerate() {
            let baseline_keys = get_previous_snapshots(index).iter();
            let baseline_keys = baseline_keys.map(|snapshot| &snapshot.edge_keys).collect_vec();
            add_baseline_counts(runtime, &baseline_keys, keys, &mut list.edges)?;
        }

        let has_edges = (self.iter_snapshots())
            .map(|snapshot| !snapshot.relative_strengths.is_empty())
            .chain(lists.iter().map(|list| !list.edges.is_empty()))
            .collect_vec();
        let list_nonempty_baseline = |index: usize| {
            get_baseline_range(index).filter(|&graph_index| has_edges[graph_index]).collect_vec()
        };
        let heavy_edges = (self.iter_snapshots().map(|snapshot| &snapshot.heavy_edges))
            .chain(&new_heavy_edges)
            .collect_vec();
        let summaries = runtime.map_with_threads(
            usize::MAX,
            lists.into_iter().zip(sorted_keys).enumerate(),
            Vec::new,
            |vertex_sums, (index, (list, sorted))| {
                let baseline = list_nonempty_baseline(index).into_iter();
                let baseline = baseline.map(|graph_index| heavy_edges[graph_index]).collect_vec();
                let current = new_heavy_edges[index].clone();
                Ok(summarize_graph(list, &sorted, current, &baseline, &self.id_map, vertex_sums))
            },
        )?;

        let new_snapshots = summaries.iter().map(|summary| &summary.snapshot);
        let snapshots = self.iter_snapshots().chain(new_snapshots).collect_vec();
        let comparisons = (0..summaries.len())
            .map(|index| {
                let baseline_indices = list_nonempty_baseline(index);
                DegreeComparison::new(&snapshots, baseline_indices, snapshot_count + index)
            })
            .collect_vec();
        let rankings = rank_degree_deviations(runtime, &snapshots, &comparisons, &self.id_map)?;
        let mut measures = Vec::new();
        for (summary, comparison, [by_relative_degree, by_absolute_degree]) in
            izip!(summaries, comparisons, rankings)
        {
            measures.push(GraphMeasures {
                edge_count: summary.edge_count,
                total_weight: summary.snapshot.total_weight,
                weight_scale: comparison.weight_scale,
                active_vertex_count: summary.active_vertex_count,
                familiarity_sum: summary.familiarity_sum,
                by_relative_degree,
                by_absolute_degree,
                by_novelty: summary.by_novelty,
            });
            self.push_snapshot(summary.snapshot);
        }
        Ok(measures)
    }

    /// Appends `snapshot`, and evicts the oldest snapshot if there are more than `window + 1`.
    fn push_snapshot(&mut self, snapshot: GraphSnapshot) {
        self.added_snapshots.push(snapshot);
        if self.previous_snapshots.len() + self.added_snapshots.len() > self.window + 1
            && self.previous_snapshots.split_off_first().is_none()
        {
            self.added_snapshots.remove(0);
        }
    }
}
