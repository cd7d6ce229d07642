//! The edge null, under which each pair's edges are independently reassigned between two groups.
//!
//! Its kernels read masks in which group A comes first. In a paired design, graph `k` of A is
//! matched with graph `k` of B. Weighted graphs are binarized first.

mod binarize;
mod distribution;
mod holdout;
mod null;
mod resampler;
mod row_sums;
#[cfg(test)]
mod tests;

pub use distribution::{PairClass, PairPattern, PmfCache, TwoGroupDesign};
pub use holdout::HeldOutScore;
pub use null::EdgeNull;
pub use resampler::{EdgeNullStatistics, EdgeResampler, ResampleMode};
pub use row_sums::{MOMENT_FIELD_NAMES, SUBGRAPH_FIELD_NAMES};
