//! Gram matrices of the graphs: shared-edge counts, and inner products of weights.
//!
//! `mu_hat`, `sigma_hat` and the Frobenius statistic are linear in these matrices under any
//! permutation of the graphs.

mod dense;
mod exact;
mod gram;
mod overlaps;
mod shared_edges;
mod totals;

pub(crate) use gram::WeightScale;
pub use totals::GraphTotals;
