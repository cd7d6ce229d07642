//! Transforms input weights into the values that kernels use.

use crate::Result;
use crate::error::bail;
use serde::{Deserialize, Serialize};

/// The function that is applied to each weight before `threshold=` and `density=`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum TransformFunction {
    Binary,
    Log,
    Fisher,
    Abs,
}

/// The rule for combining the weights of duplicate edges.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum DuplicatePolicy {
    Max,
    Sum,
}

/// The floating-point precision of a source's weights.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum FloatPrecision {
    Half,
    Single,
    #[default]
    Double,
}

impl FloatPrecision {
    pub fn from_byte_width(byte_width: usize) -> Self {
        match byte_width {
            2 => Self::Half,
            4 => Self::Single,
            _ => Self::Double,
        }
    }

    /// Rounds `value` to the precision of the source.
    fn round_to_source(self, value: f64) -> f64 {
        match self {
            Self::Half => half::f16::from_f64(value).to_f64(),
            _ => self.round_to_storage(value),
        }
    }

    /// Rounds `value` to the precision of the dense store, so that all stores contain equal values.
    #[inline(always)]
    fn round_to_storage(self, value: f64) -> f64 {
        if self == Self::Double { value } else { f64::from(value as f32) }
    }
}

/// The duplicate policy, function and threshold, which are applied to weights in that order.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct WeightTransform {
    pub duplicate_policy: Option<DuplicatePolicy>,
    pub function: Option<TransformFunction>,
    pub threshold: Option<f64>,
}

impl WeightTransform {
    /// Returns whether every output value is 0 or 1.
    pub fn is_binary(&self) -> bool {
        self.threshold.is_some() || self.function == Some(TransformFunction::Binary)
    }

    #[inline(always)]
    pub fn apply_function(&self, weights: &mut [f64], precision: FloatPrecision) {
        let weights = weights.iter_mut();
        match self.function {
            None => {}
            Some(TransformFunction::Binary) => weights.for_each(|w| *w = f64::from(*w != 0.0)),
            Some(TransformFunction::Abs) => weights.for_each(|w| *w = w.abs()),
            Some(TransformFunction::Log) => {
                weights.for_each(|w| *w = precision.round_to_storage(w.abs().ln_1p().copysign(*w)))
            }
            Some(TransformFunction::Fisher) => {
                weights.for_each(|w| *w = precision.round_to_storage(w.abs().atanh().copysign(*w)))
            }
        }
    }

    /// Returns the minimum transformed weight of an edge, rounded so that a float32 weight of 0.7
    /// passes a threshold of 0.7.
    pub fn round_threshold(&self, precision: FloatPrecision) -> Option<f64> {
        self.threshold.map(|threshold| match self.function {
            Some(TransformFunction::Log | TransformFunction::Fisher) => {
                precision.round_to_storage(threshold)
            }
            _ => precision.round_to_source(threshold),
        })
    }

    /// Applies the function and the threshold in place. An output of 0 means no edge.
    #[inline(always)]
    pub fn apply(&self, weights: &mut [f64], precision: FloatPrecision) {
        self.apply_function(weights, precision);
        if let Some(threshold) = self.round_threshold(precision) {
            weights.iter_mut().for_each(|w| *w = f64::from((*w != 0.0) & (*w >= threshold)));
        }
    }

    #[inline(always)]
    pub fn apply_to_weight(&self, mut weight: f64, precision: FloatPrecision) -> f64 {
        self.apply(std::slice::from_mut(&mut weight), precision);
        weight
    }

    /// Returns the maximum absolute weight in the domain of the transform.
    pub fn max_abs_weight(&self) -> f64 {
        match self.function {
            Some(TransformFunction::Fisher) => 1f64.next_down(),
            _ if self.is_binary() => f64::INFINITY,
            _ => f64::MAX,
        }
    }

    /// Transforms an edge's combined `weight`, or returns an error if it is outside the domain.
    #[inline(always)]
    pub fn checked_apply(&self, weight: f64, precision: FloatPrecision) -> Result<f64> {
        if weight.abs() <= self.max_abs_weight() {
            return Ok(self.apply_to_weight(weight, precision));
        }
        self.reject_weight(weight)
    }

    /// Returns the error for a `weight` outside the domain of the transform.
    pub fn reject_weight<T>(&self, weight: f64) -> Result<T> {
        match self.function {
            Some(TransformFunction::Fisher) => {
                bail!(
                    "the Fisher transform requires weights strictly between -1 and 1; got {weight}"
                )
            }
            _ => bail!("edge weights must be finite; got {weight}"),
        }
    }
}

impl DuplicatePolicy {
    /// Combines the weights in `duplicates`. The result is independent of their order.
    pub fn combine_weights(
        self,
        duplicates: impl Iterator<Item = f64>,
        scratch: &mut Vec<f64>,
    ) -> f64 {
        scratch.clear();
        scratch.extend(duplicates);
        scratch.sort_unstable_by(f64::total_cmp);
        match self {
            Self::Max => scratch.last().copied().unwrap_or(0.0),
            Self::Sum => scratch.iter().sum(),
        }
    }
}
