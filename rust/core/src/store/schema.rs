//! The metadata of the graphs in a store.

use super::merge::MaskBitPositions;
use super::{FloatPrecision, StoreShape, WeightTransform};
use crate::labels::VertexSet;
use std::sync::Arc;

#[derive(Clone)]
pub struct GraphSchema {
    pub name: String,
    /// Whether each arc also implies the reverse arc.
    pub is_symmetric: bool,
    pub precision: FloatPrecision,
}

pub struct StoreSchema {
    pub shape: StoreShape,
    pub vertex_set: Arc<VertexSet>,
    pub graphs: Vec<GraphSchema>,
    /// The maximum absolute weight, or `None` if all weights are 1.
    pub max_abs_weight: Option<f64>,
    /// The transform to apply after merging, if raw weights are stored so that duplicates can be
    /// combined first.
    pub deferred_transform: Option<WeightTransform>,
    /// The sorted keys of the pairs that are excluded from every graph.
    pub missing_pair_keys: Arc<Vec<u64>>,
}

impl StoreSchema {
    /// Returns, for each graph, the mask bits that a forward and a backward arc set.
    pub(super) fn compute_mask_positions(&self) -> Vec<MaskBitPositions> {
        let positions = self.graphs.iter().enumerate().map(|(forward, graph)| {
            let backward =
                forward + (self.shape.directions_per_pair() - 1) * self.shape.graph_count();
            match graph.is_symmetric {
                true => [[forward, backward]; 2],
                false => [[forward; 2], [backward; 2]],
            }
        });
        positions.collect()
    }

    /// Prefixes `error` with the graph name for mask position `bit`, and the labels of the pair
    /// `key`.
    pub(super) fn add_edge_location(
        &self,
        error: crate::Error,
        bit: usize,
        key: u64,
    ) -> crate::Error {
        let mut endpoints =
            [(key >> 32) as u32, key as u32].map(|label_id| self.vertex_set.get_label(label_id));
        match self.shape.directed {
            true => endpoints.rotate_left(bit / self.shape.graph_count()),
            false => endpoints.sort(),
        }
        let graph = &self.graphs[bit % self.shape.graph_count()];
        error.with_location(format!("{}, edge ({}, {})", graph.name, endpoints[0], endpoints[1]))
    }
}
