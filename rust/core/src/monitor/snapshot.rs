//! The compact, immutable representation of one graph in a baseline.

use super::edge_keys::DeltaEncodedKeys;
use super::heavy_edges::HeavyEdges;
use super::shared_array::SharedArray;
use crate::bitwise::count_all_ones;

#[derive(Clone)]
pub struct GraphSnapshot {
    /// The sum of absolute weights, with the largest ones capped or rescaled.
    pub total_weight: f64,
    /// The sum of squared weights divided by the sum of weights, both of the inliers.
    pub weight_scale: f64,
    /// A bitmap of the ids of the non-isolated vertices.
    pub active_bitmap: SharedArray<u64>,
    /// The strength of each vertex in `active_bitmap`, divided by `total_weight`.
    pub relative_strengths: SharedArray<f32>,
    pub edge_keys: DeltaEncodedKeys,
    pub heavy_edges: HeavyEdges,
}

impl GraphSnapshot {
    /// Returns whether the fields are consistent and in range, and the bitmap `known_ids` contains
    /// every active vertex.
    pub fn is_valid(&self, known_ids: &[u64]) -> bool {
        let known_words = known_ids.iter().chain(std::iter::repeat(&0));
        self.active_bitmap.iter().zip(known_words).all(|(active, known)| active & !known == 0)
            && count_all_ones(&self.active_bitmap) == self.relative_strengths.len() as u64
            && (self.relative_strengths.iter())
                .fold(true, |is_valid, strength| is_valid & (0.0..=1.0).contains(strength))
            && self.heavy_edges.is_valid()
            && (0.0..=f64::MAX).contains(&self.total_weight)
            && (f64::MIN_POSITIVE..=f64::MAX).contains(&self.weight_scale)
    }
}
