//! Extracts one edge list per graph from the vertex pairs and masks of an edge store.

use crate::bitwise::count_ones_in_range;
use crate::runtime::simd::vectorised;
use crate::store::{EdgeStore, VertexIdMode};
use crate::{Result, Runtime};
use itertools::Itertools;
use std::mem::take;
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct SnapshotEdge {
    /// The source and the target.
    pub endpoints: [u32; 2],
    /// The number of baseline graphs that contain this edge.
    pub baseline_count: u32,
}

/// The edges of one graph, in unspecified order.
#[derive(Clone, Default)]
pub struct EdgeList {
    pub edges: Vec<SnapshotEdge>,
    /// The absolute weight of each edge. Empty for unweighted graphs.
    pub weights: Vec<f64>,
}

impl EdgeList {
    pub fn concat(chunks: Vec<Self>) -> Self {
        let concatenated = chunks.into_iter().reduce(|mut list, chunk| {
            list.edges.extend(chunk.edges);
            list.weights.extend(chunk.weights);
            list
        });
        concatenated.unwrap_or_default()
    }
}

/// The estimated memory for one vertex's label, id and sums.
const BYTES_PER_VERTEX: usize = 96;
/// Limits the length of the masks in a batch.
const MAX_BATCH_GRAPHS: usize = 1024;

/// Splits the graphs into ranges whose edge lists fit in memory together with the snapshots.
pub fn plan_batches(
    runtime: &Runtime,
    store: &EdgeStore,
    max_edge_counts: &[usize],
    window: usize,
) -> Result<Vec<Range<usize>>> {
    let weight_bytes = store.max_abs_weight().map_or(0, |_| size_of::<f64>());
    // The factor of 3 covers capacity doubling and the buffer for sorting the keys.
    let edge_bytes = 3 * (size_of::<SnapshotEdge>() + weight_bytes);
    let vertex_count = store.shape.vertex_count;
    let estimate_snapshot_bytes = |&edge_count: &usize| {
        // A quarter of the edges of a heavy-tailed graph are heavy, with a key and a weight each.
        (4 + weight_bytes / 2) * edge_count
            + 4 * vertex_count.min(2 * edge_count)
            + vertex_count / 8
    };
    let snapshot_bytes: usize =
        max_edge_counts.iter().k_largest(window + 1).map(estimate_snapshot_bytes).sum();
    let baseline_bytes = snapshot_bytes + BYTES_PER_VERTEX * vertex_count;
    let max_list_bytes = max_edge_counts.iter().max().map_or(0, |count| count * edge_bytes);
    runtime.check_memory("the series", max_list_bytes.max(baseline_bytes))?;

    let max_graphs = if store.is_dense() { usize::MAX } else { MAX_BATCH_GRAPHS };
    let (mut batches, mut batch_start, mut batch_bytes) = (Vec::new(), 0, 0);
    for (graph_index, edge_count) in max_edge_counts.iter().enumerate() {
        batch_bytes += edge_count * edge_bytes;
        if batch_bytes > runtime.memory_budget() / 2 || graph_index - batch_start == max_graphs {
            batches.push(batch_start..graph_index);
            (batch_start, batch_bytes) = (graph_index, edge_count * edge_bytes);
        }
    }
    batches.push(batch_start..max_edge_counts.len());
    Ok(batches)
}

/// Returns the edge list of each graph in `graph_range`, as one chunk per thread. Endpoints are the
/// store's vertex indices, and `baseline_count` covers the store's preceding `window` graphs.
pub fn extract_edge_lists(
    runtime: &Runtime,
    store: &EdgeStore,
    graph_range: Range<usize>,
    window: usize,
) -> Result<Vec<Vec<EdgeList>>> {
    // A pass takes time proportional to the store's graph count, so a long series is sliced.
    let first_graph = graph_range.start.saturating_sub(window);
    let slice = match store.shape.graph_count() > MAX_BATCH_GRAPHS {
        true => store.slice_runs(runtime, first_graph..graph_range.end)?,
        false => None,
    };
    let (store, graph_range) = match &slice {
        Some(slice) => (slice, graph_range.start - first_graph..graph_range.end - first_graph),
        None => (store, graph_range),
    };
    let shape = store.shape;
    let mut thread_lists = store.fold(
        runtime,
        VertexIdMode::VertexIndices,
        || vec![EdgeList::default(); graph_range.len()],
        |lists, batch| {
            vectorised!(batch.for_each_weighted_pair(
                #[inline(always)]
                |low, high, mask, weights| {
                    let mut weights = weights.iter();
                    for direction in 0..shape.directions_per_pair() {
                        let endpoints = if direction == 0 { [low, high] } else { [high, low] };
                        shape.for_each_graph_containing(
                            mask,
                            direction,
                            #[inline(always)]
                            |graph_index| {
                                let weight = weights.next();
                                let list_index = graph_index.wrapping_sub(graph_range.start);
                                let Some(list) = lists.get_mut(list_index) else { return };
                                let bit_count = graph_index.min(window);
                                let first_bit =
                                    direction * shape.graph_count() + graph_index - bit_count;
                                let baseline_count = if bit_count > 0 {
                                    count_ones_in_range(mask, first_bit, bit_count)
                                } else {
                                    0
                                };
                                list.edges.push(SnapshotEdge { endpoints, baseline_count });
                                list.weights.extend(weight.map(|weight| weight.abs()));
                            },
                        );
                    }
                }
            ));
            Ok(())
        },
    )?;
    let take_chunks =
        |index: usize| thread_lists.iter_mut().map(|lists| take(&mut lists[index])).collect();
    Ok((0..graph_range.len()).map(take_chunks).collect())
}
