//! Stores every vertex pair that has an edge in any graph, with its graph mask and weights.
//!
//! Kernels receive pairs one `EdgeBatch` at a time, in unspecified order. Buckets are merged again
//! on each pass, which is about as fast as reading merged records and needs no extra memory. Dense
//! graphs with few vertices are stored as bitmaps or packed triangular matrices instead, which
//! yield the same batches.

mod adjacency_bitmap;
mod bitmap_store;
mod dense;
mod edge_batch;
mod edge_store;
mod filter;
mod merge;
mod partition;
mod run;
mod schema;
mod shape;
mod sweep;
#[cfg(test)]
mod tests;
pub(crate) mod triangle;
mod varying;
mod weight_transform;
mod weighted_merge;

pub(crate) use adjacency_bitmap::{AdjacencyBitmap, LabelIdExtent, MAX_BITMAP_VERTICES};
pub(crate) use dense::DenseWeights;
pub(crate) use edge_batch::{BatchBuffer, EdgeBatch};
pub(crate) use edge_store::VertexIdMode;
pub use edge_store::{EdgeStore, LoadedEdges, MergedEdges};
pub use filter::{FilterSummary, WeightSummary};
pub use run::{BUCKET_COUNT, EdgeRun};
pub(crate) use run::{RUN_CAPACITY, RunBuilder, encode_arc};
pub use schema::{GraphSchema, StoreSchema};
pub use shape::StoreShape;
pub use weight_transform::{DuplicatePolicy, FloatPrecision, TransformFunction, WeightTransform};
