//! Fixed-point sums, whose value does not depend on the order of addition.

use bytemuck::{Pod, Zeroable};

const FIXED_POINT_SCALE: f64 = (1u128 << 80) as f64;

/// Converts `value`, whose magnitude must be below 2^33, to fixed point.
#[inline(always)]
pub fn to_fixed_point(value: f64) -> i128 {
    // Two hardware conversions to `i64` are faster than one software conversion to `i128`.
    const LOW_PART_RANGE: f64 = (1u64 << 50) as f64;
    let high = (value * (FIXED_POINT_SCALE / LOW_PART_RANGE)) as i64;
    (i128::from(high) << 50)
        + i128::from((value * FIXED_POINT_SCALE - high as f64 * LOW_PART_RANGE) as i64)
}

pub fn from_fixed_point(sum: i128) -> f64 {
    sum as f64 / FIXED_POINT_SCALE
}

/// Returns the elementwise sum of per-thread vectors of length `len`.
pub fn sum_fixed_point_vectors(sums: impl IntoIterator<Item = Vec<i128>>, len: usize) -> Vec<f64> {
    let mut totals = vec![0; len];
    for sums in sums {
        totals.iter_mut().zip(sums).for_each(|(accumulator, sum)| *accumulator += sum);
    }
    totals.into_iter().map(from_fixed_point).collect()
}

/// A fixed-point sum of squares, which span twice as many bits as the weights. Small terms have a
/// separate accumulator with a finer resolution.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(transparent)]
pub struct SquareSum([i128; 2]);

impl SquareSum {
    const SMALL_TERM_BOUND: f64 = 1.0 / (1u64 << 40) as f64;
    const SCALES: [f64; 2] = [1.0, (1u64 << 50) as f64];

    #[inline(always)]
    pub fn add_term(&mut self, square: f64) {
        let index = usize::from(square < Self::SMALL_TERM_BOUND);
        self.0[index] += to_fixed_point(square * Self::SCALES[index]);
    }

    pub fn merge(self, other: Self) -> Self {
        Self([self.0[0] + other.0[0], self.0[1] + other.0[1]])
    }

    pub fn to_f64(self) -> f64 {
        from_fixed_point(self.0[0]) + from_fixed_point(self.0[1]) / Self::SCALES[1]
    }
}
