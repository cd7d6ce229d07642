//! Converts a weighted edge list that has most pairs of a few vertices to a triangular matrix.
//!
//! This avoids sorting its edges into runs, only to scatter them into the dense store afterwards.

use crate::runtime::simd::vectorised;
use crate::store::triangle::{
    self, PackedTriangularMatrix, PackedWeights, compute_triangular_index, count_vertex_pairs,
};
use crate::store::{FloatPrecision, LabelIdExtent};
use itertools::Itertools;

/// The buffered edges of one input, which has no self-loops and no zero weights.
#[derive(Default)]
pub struct DenseCandidate {
    /// Whether weighted edges are to be buffered here.
    pub is_open: bool,
    pub edges: Vec<[u32; 2]>,
    pub weights: Vec<f64>,
}

impl DenseCandidate {
    /// Returns `None` if the graph is sparse, or if duplicate edges have unequal weights.
    pub fn build_matrix(
        &self,
        graph_index: usize,
        directed: bool,
        precision: FloatPrecision,
    ) -> Option<PackedTriangularMatrix> {
        let endpoints = self.edges.as_flattened();
        if !vectorised!(LabelIdExtent::from_ids(endpoints)).fits_bitmap() {
            return None;
        }
        let max_id = vectorised!(endpoints.iter().fold(0, |max_id, &id| id.max(max_id)));
        let mut rows = vec![0u16; max_id as usize + 1];
        endpoints.iter().for_each(|&label_id| rows[label_id as usize] = 1);
        let label_ids = rows.iter().positions(|&row| row != 0).map(|id| id as u32).collect_vec();
        let pair_count = count_vertex_pairs(label_ids.len());
        if !triangle::is_dense(self.edges.len(), pair_count << u32::from(directed)) {
            return None;
        }
        label_ids.iter().zip(0..).for_each(|(&label_id, row)| rows[label_id as usize] = row);
        let allocate = || PackedWeights::zeroed(pair_count, precision != FloatPrecision::Double);
        let (mut triangles, mut is_consistent) =
            ([Some(allocate()), directed.then(allocate)], true);
        for (edge, &weight) in self.edges.iter().zip(&self.weights) {
            let [source, target] = edge.map(|label_id| usize::from(rows[label_id as usize]));
            let index =
                compute_triangular_index(label_ids.len(), source.min(target), source.max(target));
            let values = triangles[usize::from(directed & (source > target))].as_mut()?;
            is_consistent &= (values.get(index) == 0.0) | (values.get(index) == weight);
            values.write(index, &[weight]);
        }
        is_consistent.then_some(PackedTriangularMatrix {
            graph_index,
            label_ids,
            triangles,
            nonzero_count: self.edges.len(),
        })
    }
}
