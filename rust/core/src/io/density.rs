//! Implements `density=`: selects the edges of a graph with the largest weights.

use crate::Result;
use crate::store::{FloatPrecision, WeightTransform, encode_arc};
use itertools::Itertools;

/// Weighted edges buffered until all rows of the graph have been read.
#[derive(Default)]
pub struct CandidateEdges {
    pub edges: Vec<[u32; 2]>,
    pub weights: Vec<f64>,
}

impl CandidateEdges {
    fn iter(&self) -> impl Iterator<Item = ([u32; 2], f64)> {
        self.edges.iter().copied().zip(self.weights.iter().copied())
    }

    /// Retains the rows whose edge satisfies `predicate`, and returns the number removed.
    pub fn retain(&mut self, predicate: impl Fn([u32; 2]) -> bool) -> usize {
        let original_count = self.edges.len();
        (self.edges, self.weights) = self.iter().filter(|row| predicate(row.0)).unzip();
        original_count - self.edges.len()
    }

    /// Returns one row per edge, with duplicates combined and `transform` applied. The resulting
    /// weight may be 0.
    pub fn combine_duplicates(
        chunks: Vec<Self>,
        transform: WeightTransform,
        precision: FloatPrecision,
        directed: bool,
    ) -> Result<Self> {
        let mut rows = chunks.iter().flat_map(Self::iter).collect_vec();
        drop(chunks);
        rows.sort_unstable_by_key(|row| compute_edge_key(row.0, directed));
        let (mut combined, mut scratch) = (Self::default(), Vec::new());
        for duplicates in
            rows.chunk_by(|a, b| compute_edge_key(a.0, directed) == compute_edge_key(b.0, directed))
        {
            let weights = duplicates.iter().map(|row| row.1);
            let weight = transform
                .duplicate_policy
                .map_or(duplicates[0].1, |policy| policy.combine_weights(weights, &mut scratch));
            combined.edges.push(duplicates[0].0);
            combined.weights.push(transform.checked_apply(weight, precision)?);
        }
        Ok(combined)
    }

    pub fn drop_zeros(&mut self) {
        (self.edges, self.weights) = self.iter().filter(|row| row.1 != 0.0).unzip();
    }
}

/// Returns a key that is equal for all duplicates of an edge.
fn compute_edge_key(edge: [u32; 2], directed: bool) -> u64 {
    encode_arc(edge) >> u32::from(!directed)
}

pub fn compute_target_edge_count(density: f64, pair_count: u64) -> usize {
    (density * pair_count as f64).round() as usize
}

/// Returns the `k`-th largest of `weights`, for `k` in `1..=weights.len()`.
pub fn select_kth_largest(weights: &mut [f64], k: usize) -> f64 {
    *weights.select_nth_unstable_by(k - 1, |a, b| b.total_cmp(a)).1
}

/// Returns the `target_count` edges with the largest weights. A duplicated edge counts once, at its
/// largest weight. All ties at the cutoff are retained, so the result is independent of row order.
pub fn select_top_edges_by_weight(
    chunks: &[CandidateEdges],
    target_count: usize,
    directed: bool,
) -> Vec<[u32; 2]> {
    let mut weights = chunks.iter().map(|chunk| &chunk.weights[..]).collect_vec().concat();
    let target_count = target_count.min(weights.len());
    if target_count == 0 {
        return Vec::new();
    }
    let key = |edge: [u32; 2]| compute_edge_key(edge, directed);
    // Finding duplicates requires a sort, so start with the top `target_count` rows and double the
    // number until they contain enough distinct edges.
    let mut row_count = target_count;
    loop {
        let (cutoff, mut top_rows) =
            (select_kth_largest(&mut weights, row_count), Vec::with_capacity(row_count));
        top_rows.extend(
            chunks.iter().flat_map(CandidateEdges::iter).filter(|&(_, weight)| weight >= cutoff),
        );
        top_rows.sort_unstable_by_key(|&(edge, _)| key(edge));
        let duplicate_groups = top_rows.chunk_by(|a, b| key(a.0) == key(b.0));
        let mut distinct_weights = duplicate_groups
            .map(|rows| rows.iter().fold(cutoff, |max_weight, row| max_weight.max(row.1)))
            .collect_vec();
        if distinct_weights.len() >= target_count || row_count == weights.len() {
            let selected_count = target_count.min(distinct_weights.len());
            let cutoff = select_kth_largest(&mut distinct_weights, selected_count);
            return top_rows.iter().filter(|row| row.1 >= cutoff).map(|row| row.0).collect();
        }
        row_count = weights.len().min(2 * top_rows.len() + 1);
    }
}
