//! The result type and the weight scaling that the inner product kernels share.

use serde::{Deserialize, Serialize};

/// Inner products of weights divided by the maximum weight. The matrices are row-major.
#[derive(Clone, Serialize, Deserialize)]
pub struct InnerProducts {
    /// The Gram matrix of the weights after subtracting each pair's mean.
    pub centred: Vec<f64>,
    pub raw: Vec<f64>,
    /// Each graph's sum of weights minus the mean of those sums.
    pub totals: Vec<f64>,
}

/// The reciprocal of the maximum weight as two factors. Multiplying by the first is exact.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct WeightScale {
    /// A power of two that scales every weight to below 2.
    pub exact_factor: f64,
    pub residual_factor: f64,
}

impl WeightScale {
    pub fn from_max_weight(max_weight: f64) -> Self {
        let power =
            f64::from_bits(max_weight.to_bits() & f64::INFINITY.to_bits()).max(f64::MIN_POSITIVE);
        Self { exact_factor: power.recip(), residual_factor: power / max_weight }
    }
}

/// Copies the lower triangle of a square matrix to its upper triangle.
pub(super) fn symmetrize_lower_triangle<T: Copy>(mut matrix: Vec<T>, graph_count: usize) -> Vec<T> {
    for row in 0..graph_count {
        for column in 0..row {
            matrix[column * graph_count + row] = matrix[row * graph_count + column];
        }
    }
    matrix
}
