//! Computes a graph's snapshot and edge familiarity from its edge list.

use super::edge_keys::{DeltaEncodedKeys, SortedKeys};
use super::edge_lists::EdgeList;
use super::heavy_edges::{HeavyEdges, PersistentEdges};
use super::shared_array::SharedArray;
use super::snapshot::GraphSnapshot;
use super::top_k::{TopK, VertexRanking};
use super::vertex_ids::VertexIdMap;
use super::weights::{FIXED_POINT_SCALE, WeightTotals, scale_weights};
use crate::bitwise::iter_ones;

/// Sums over one vertex's edges. `strength` and `familiarity` are in fixed point.
#[derive(Clone, Copy, Default)]
pub struct VertexSums {
    is_active: bool,
    /// `degree` and `familiarity` exclude persistent edges.
    degree: u32,
    strength: u64,
    familiarity: u64,
}

/// A snapshot with the fields of `GraphMeasures` that are computed from the edge list.
pub struct SnapshotSummary<'a> {
    pub snapshot: GraphSnapshot,
    pub edge_count: usize,
    pub active_vertex_count: usize,
    pub familiarity_sum: Option<f64>,
    pub by_novelty: VertexRanking<'a>,
}

/// Summarizes `list` against `baseline`, which has the heavy edges of each nonempty baseline graph.
/// `vertex_sums` is a scratch buffer that is all zeros before and after the call.
pub fn summarize_graph<'a>(
    mut list: EdgeList,
    sorted: &SortedKeys,
    heavy_edges: HeavyEdges,
    baseline: &[&HeavyEdges],
    id_map: &VertexIdMap<'a>,
    vertex_sums: &mut Vec<VertexSums>,
) -> SnapshotSummary<'a> {
    let baseline_graph_count = baseline.len();
    vertex_sums.resize(id_map.id_count(), VertexSums::default());
    let familiarity_by_count: Vec<u64> = (0..=baseline_graph_count)
        .map(|count| count as f64 / baseline_graph_count.max(1) as f64)
        .map(|edge_frequency| (edge_frequency.sqrt() * FIXED_POINT_SCALE) as u64)
        .collect();
    let persistent = PersistentEdges::find(baseline, sorted, &list.edges);
    for (edge_index, edge) in list.edges.iter().enumerate() {
        // Persistent edges are always familiar, so they would mask the novelty of the others.
        let is_persistent = persistent.contains(edge_index);
        for id in edge.endpoints {
            let sums = &mut vertex_sums[id as usize];
            sums.is_active = true;
            if is_persistent {
                continue;
            }
            sums.degree += 1;
            sums.familiarity +=
                familiarity_by_count[baseline_graph_count.min(edge.baseline_count as usize)];
        }
    }
    if persistent.count_edges() > 0 {
        // A graph whose weights are all 1 stores none.
        list.weights.resize(list.edges.len(), 1.0);
    }
    let WeightTotals { scaled_total, total_weight, weight_scale } =
        accumulate_strengths(&list, &persistent, vertex_sums);
    let pack_active_bits = |chunk: &[VertexSums]| {
        chunk.iter().rfold(0, |word, sums| 2 * word + u64::from(sums.is_active))
    };
    let active_bitmap: Vec<u64> = vertex_sums.chunks(64).map(pack_active_bits).collect();
    let (mut relative_strengths, mut familiarity_sum) = (Vec::new(), 0);
    let (mut by_novelty, mut active_vertex_count) = (TopK::new(id_map), 0);
    for id in iter_ones(&active_bitmap) {
        let sums = std::mem::take(&mut vertex_sums[id]);
        let strength =
            if list.weights.is_empty() { u64::from(sums.degree) << 32 } else { sums.strength };
        relative_strengths.push((strength as f64 / scaled_total) as f32);
        familiarity_sum += sums.familiarity / u64::from(sums.degree.max(1));
        active_vertex_count += usize::from(sums.degree > 0);
        let novelty = f64::from(sums.degree) - sums.familiarity as f64 / FIXED_POINT_SCALE;
        by_novelty.push(id, novelty as f32);
    }
    SnapshotSummary {
        edge_count: list.edges.len(),
        active_vertex_count,
        familiarity_sum: (!relative_strengths.is_empty() && baseline_graph_count > 0)
            .then_some(familiarity_sum as f64 / FIXED_POINT_SCALE),
        by_novelty: by_novelty.into_ranking(),
        snapshot: GraphSnapshot {
            total_weight,
            weight_scale,
            active_bitmap: SharedArray::new(active_bitmap),
            relative_strengths: SharedArray::new(relative_strengths),
            edge_keys: DeltaEncodedKeys::new(&sorted.keys),
            heavy_edges,
        },
    }
}

/// Accumulates each vertex's strength if the graph has weights, and returns the totals.
fn accumulate_strengths(
    list: &EdgeList,
    persistent: &PersistentEdges,
    vertex_sums: &mut [VertexSums],
) -> WeightTotals {
    if list.weights.is_empty() {
        let edge_count = list.edges.len() as f64;
        let scaled_total = edge_count * FIXED_POINT_SCALE;
        return WeightTotals { scaled_total, total_weight: edge_count, weight_scale: 1.0 };
    }
    scale_weights(&list.weights, persistent, |edge_index, scaled_weight| {
        for id in list.edges[edge_index].endpoints {
            let strength = &mut vertex_sums[id as usize].strength;
            *strength = strength.saturating_add(scaled_weight);
        }
    })
}
