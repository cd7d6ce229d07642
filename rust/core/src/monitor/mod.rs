//! Measures each graph of a series against a baseline of the preceding graphs.
//!
//! A [`Baseline`] stores each graph as an immutable snapshot, so a new graph costs one pass over
//! the snapshots and never sorts them. Sums are either integer or in graph order, and ties are
//! broken by label, so no result depends on the assignment of vertex ids.

pub mod archive;
mod baseline;
mod degrees;
mod edge_keys;
mod edge_lists;
mod heavy_edges;
mod median;
mod scores;
mod serialization;
mod shared_array;
mod snapshot;
mod summary;
mod top_k;
mod vertex_ids;
mod weights;

pub use baseline::{Baseline, GraphMeasures};
pub use scores::{Observation, ViewValues, score_observations};
pub use shared_array::SharedArray;
pub use top_k::VertexRanking;
pub use vertex_ids::PackedLabels;
