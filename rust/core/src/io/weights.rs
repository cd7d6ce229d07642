//! Validation and transformation rules for input weights, derived from the read options.

use super::options::ReadOptions;
use crate::error::bail;
use crate::store::{FloatPrecision, TransformFunction, WeightTransform};
use crate::{Hint, Result};
use half::f16;
use std::sync::OnceLock;

pub struct WeightRules {
    /// The transform applied to each row as it is read.
    pub immediate: WeightTransform,
    /// The transform applied after duplicate edges are combined.
    pub deferred: Option<WeightTransform>,
    /// The largest absolute weight that a row may have.
    pub max_magnitude: f64,
    drops_missing: bool,
    /// The transformed value of each float16. A lookup is much faster than the computation.
    f16_table: OnceLock<Vec<f32>>,
}

impl WeightRules {
    pub fn new(options: &ReadOptions) -> Self {
        let function = if options.ignores_weights() {
            Some(TransformFunction::Binary)
        } else {
            options.transform
        };
        let complete = WeightTransform {
            duplicate_policy: options.repeats,
            function,
            threshold: options.threshold,
        };
        let (immediate, deferred) = match options.repeats {
            None => (complete, None),
            // Each row then has weight 1.
            Some(_) if options.ignores_weights() => {
                let deferred = WeightTransform { function: options.transform, ..complete };
                (WeightTransform { function, ..WeightTransform::default() }, Some(deferred))
            }
            Some(_) => (WeightTransform::default(), Some(complete)),
        };
        let uses_only_order = options.density.is_some()
            && deferred.is_none()
            && immediate.max_abs_weight() == f64::MAX;
        let max_magnitude =
            if uses_only_order { f64::INFINITY } else { immediate.max_abs_weight() };
        Self {
            immediate,
            deferred,
            max_magnitude,
            drops_missing: options.drop_missing,
            f16_table: OnceLock::new(),
        }
    }

    /// Returns whether a weight of 1 is valid and unchanged by the immediate transform, so that
    /// unweighted rows need no explicit weights.
    pub fn preserves_unit_weights(&self) -> bool {
        self.max_magnitude >= 1.0
            && self.immediate.apply_to_weight(1.0, FloatPrecision::Double) == 1.0
    }

    #[inline(always)]
    pub fn is_valid(&self, weight: f64) -> bool {
        (weight.abs() <= self.max_magnitude) | (self.drops_missing & weight.is_nan())
    }

    #[inline(always)]
    pub fn are_all_valid(&self, weights: &[f64]) -> bool {
        weights.iter().fold(true, |all, &weight| all & self.is_valid(weight))
    }

    pub fn validate_weight(&self, weight: f64) -> Result<()> {
        match weight {
            _ if self.is_valid(weight) => Ok(()),
            _ if weight.is_nan() => bail!(
                Missing,
                [Hint::new("missing")
                    .with_value("'drop'")
                    .with_suffix("to exclude the pair from every graph")],
                "weights must not be missing; got NaN"
            ),
            _ => self.immediate.reject_weight(weight),
        }
    }

    /// Returns the transformed weights, indexed by float16 bits. Missing and invalid weights are
    /// NaN.
    pub fn get_f16_table(&self) -> &[f32] {
        self.f16_table.get_or_init(|| {
            let transform = |weight: f64| match weight.abs() <= self.max_magnitude {
                true => self.immediate.apply_to_weight(weight, FloatPrecision::Half) as f32,
                false => f32::NAN,
            };
            (0..=u16::MAX).map(|bits| transform(f16::from_bits(bits).to_f64())).collect()
        })
    }
}
