//! Finds the edges whose weight is persistently far above the others.
//!
//! Such edges would dominate every sum of weights, and mask changes in the other edges. One graph
//! cannot distinguish them from a spike, so each snapshot records its heavy edges.

use super::edge_keys::SortedKeys;
use super::edge_lists::SnapshotEdge;
use super::median::compute_median;
use super::shared_array::SharedArray;
use itertools::Itertools;

/// A heavy weight exceeds this multiple of the median of the weights that are not heavy.
const HEAVY_RATIO: f64 = 10.0;
/// The search for that median starts at this rank, or at `1 / START_RANK_DIVISOR` of a larger
/// graph, so that a few tiny weights do not make all others heavy.
const MIN_START_RANK: usize = 8;
const START_RANK_DIVISOR: usize = 40;

/// The sorted keys of a graph's heavy edges, and their absolute weights.
#[derive(Clone)]
pub struct HeavyEdges {
    pub keys: SharedArray<u64>,
    pub weights: SharedArray<f64>,
}

/// Returns the weight above which an edge is heavy, or `None` if no edge is. The threshold is
/// raised from below to a fixed point, so heavy edges may be the majority.
pub fn find_heavy_threshold(weights: &[f64]) -> Option<f64> {
    let max_weight = weights.iter().copied().reduce(f64::max)?;
    let start_rank = (weights.len() / START_RANK_DIVISOR).max(MIN_START_RANK);
    let (mut weights, mut rank) = (weights.to_vec(), start_rank.min(weights.len() / 4));
    // Each selection partitions the weights, so the next one searches only the larger ones.
    let mut start = 0;
    loop {
        let (_, median, _) = weights[start..].select_nth_unstable_by(rank - start, f64::total_cmp);
        let threshold = HEAVY_RATIO * *median;
        if threshold >= max_weight {
            return None;
        }
        let median_rank = weights.iter().filter(|&&weight| weight <= threshold).count() / 2;
        if median_rank <= rank {
            return Some(threshold);
        }
        (start, rank) = (rank, median_rank);
    }
}

impl HeavyEdges {
    /// Selects the edges of `sorted` whose value in `weights` exceeds `threshold`.
    pub fn select(sorted: &SortedKeys, weights: &[f64], threshold: Option<f64>) -> Self {
        let (keys, weights): (Vec<_>, Vec<_>) = threshold
            .into_iter()
            .flat_map(|threshold| {
                let entries = sorted.iter().map(|(key, edge_index)| (key, weights[edge_index]));
                entries.filter(move |&(_, weight)| weight > threshold)
            })
            .unzip();
        Self { keys: SharedArray::new(keys), weights: SharedArray::new(weights) }
    }

    pub fn is_valid(&self) -> bool {
        self.keys.len() == self.weights.len()
            && self.keys.is_sorted_by(|a, b| a < b)
            && self.weights.iter().all(|&weight| weight > 0.0 && weight.is_finite())
    }
}

/// The edges of one graph that are heavy in most of the baseline graphs that contain them.
pub struct PersistentEdges {
    /// The index of each such edge in the edge list, and the median of its heavy weights.
    baseline_weights: Vec<(usize, f64)>,
    /// A flag for each edge index, or empty if no edge is persistent.
    is_persistent: Vec<bool>,
    /// The median number of heavy edges in a baseline graph.
    baseline_heavy_count: f64,
}

impl PersistentEdges {
    /// `sorted` must be the sorted keys of `edges`, unless `baseline` has no heavy edges.
    pub fn find(baseline: &[&HeavyEdges], sorted: &SortedKeys, edges: &[SnapshotEdge]) -> Self {
        let mut records = (baseline.iter())
            .map(|heavy| heavy.keys.iter().copied().zip(heavy.weights.iter().copied()))
            .kmerge_by(|a, b| a.0 < b.0)
            .peekable();
        let (mut baseline_weights, mut heavy_weights) = (Vec::new(), Vec::new());
        for (key, edge_index) in sorted.iter() {
            if records.peek().is_none() {
                break;
            }
            heavy_weights.clear();
            while let Some((heavy_key, weight)) = records.next_if(|record| record.0 <= key) {
                heavy_weights.extend((heavy_key == key).then_some(weight));
            }
            if !heavy_weights.is_empty()
                && 2 * heavy_weights.len() > edges[edge_index].baseline_count as usize
            {
                let median = compute_median(heavy_weights.iter().copied());
                baseline_weights.extend(median.map(|median| (edge_index, median)));
            }
        }
        let mut is_persistent = Vec::new();
        if !baseline_weights.is_empty() {
            is_persistent.resize(edges.len(), false);
            baseline_weights.iter().for_each(|&(edge_index, _)| is_persistent[edge_index] = true);
        }
        let heavy_counts = baseline.iter().map(|heavy| heavy.keys.len() as f64);
        let baseline_heavy_count = compute_median(heavy_counts).unwrap_or(0.0);
        Self { baseline_weights, is_persistent, baseline_heavy_count }
    }

    pub fn count_edges(&self) -> usize {
        self.baseline_weights.len()
    }

    pub fn contains(&self, edge_index: usize) -> bool {
        self.is_persistent.get(edge_index) == Some(&true)
    }

    /// Iterates over each edge's index, baseline weight and fraction of the set. That is the larger
    /// of its fractions by weight and by count, so that neither the heaviest edges nor the others
    /// are negligible.
    pub fn iter_fractions(&self) -> impl Iterator<Item = (usize, f64, f64)> {
        let iter_weights = || self.baseline_weights.iter().map(|&(_, weight)| weight);
        let max_weight = iter_weights().fold(0.0, f64::max);
        // An integer sum, since the order of the edges depends on the vertex ids.
        let scale_weight = move |weight: f64| weight / max_weight * f64::from(u32::MAX);
        let weight_sum: u64 = iter_weights().map(|weight| scale_weight(weight) as u64).sum();
        // The count is at least the baseline's, so that fractions do not rise if edges disappear.
        let edge_count = self.count_edges() as f64;
        let heavy_count = self.baseline_heavy_count.max(edge_count);
        self.baseline_weights.iter().map(move |&(edge_index, weight)| {
            let ratio_to_mean = scale_weight(weight) / weight_sum as f64 * edge_count;
            (edge_index, weight, ratio_to_mean.max(1.0) / heavy_count)
        })
    }
}
