//! Statistics of many resampled difference matrices at once.
//!
//! All resamples have the same sparsity pattern, so 16 resamples share one pass over the indices,
//! one per SIMD lane. The observed data use the same arithmetic as the resamples, so a test is
//! exact even though it uses `f32` and a fixed number of iterations.

mod accumulator;
mod batches;
mod components;
mod contrasts;
mod degree;
mod feature_matrix;
mod lanes;
mod norm;
mod protocol;
mod scores;
mod shard_handler;
#[cfg(test)]
mod tests;

pub use accumulator::{AccumulatorSpec, ScoreAccumulator, find_score_bin};
pub(crate) use batches::{MatrixEntry, ResampleSource, map_batches};
pub use components::ComponentOptions;
pub use contrasts::ContrastSource;
pub(crate) use degree::compute_degree_terms;
pub use feature_matrix::{EdgeFeatureMatrix, RowSums};
pub use lanes::LANE_COUNT;
pub(crate) use lanes::SimdLanes;
pub use norm::NormOptions;
pub use protocol::{RemoteShards, SendRequest};
pub(crate) use scores::compute_neighbour_weight;
pub use scores::{
    BlockScoreOptions, ResampledStatistics, StatisticsRequest, VertexScoreOptions,
    estimate_resampling_bytes,
};
