//! A SIMD vector with one value for each resample of a batch.

use bytemuck::{Pod, Zeroable};
use std::ops::{Add, AddAssign, Div, Mul, Sub};

/// The number of resamples in a batch.
pub const LANE_COUNT: usize = 16;

/// A vector whose operations are fixed-length loops, which the compiler vectorises for the
/// available registers. No operation is fused, so results are bit-identical on every CPU.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct SimdLanes(pub [f32; LANE_COUNT]);

impl SimdLanes {
    pub const ZERO: Self = Self([0.0; LANE_COUNT]);

    #[inline(always)]
    pub fn zip_with(mut self, other: Self, combine: impl Fn(f32, f32) -> f32) -> Self {
        for lane in 0..LANE_COUNT {
            self.0[lane] = combine(self.0[lane], other.0[lane]);
        }
        self
    }

    #[inline(always)]
    pub fn map(self, function: impl Fn(f32) -> f32) -> Self {
        self.zip_with(
            self,
            #[inline(always)]
            |value, _| function(value),
        )
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        self.zip_with(other, |a, b| if b > a { b } else { a })
    }

    #[inline(always)]
    pub fn sum_of_squares(vectors: &[Self]) -> Self {
        let mut sum = Self::ZERO;
        for &lanes in vectors {
            sum += lanes * lanes;
        }
        sum
    }

    #[inline(always)]
    pub fn from_integers(integers: &[i16; LANE_COUNT]) -> Self {
        let mut lanes = Self::ZERO;
        lanes.0.iter_mut().zip(integers).for_each(|(lane, &integer)| *lane = integer.into());
        lanes
    }
}

macro_rules! impl_arithmetic {
    ($($trait:ident $method:ident),*) => {$(
        impl $trait for SimdLanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip_with(other, f32::$method)
            }
        }

        impl $trait<f32> for SimdLanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                self.zip_with(Self([other; LANE_COUNT]), f32::$method)
            }
        }
    )*};
}
impl_arithmetic!(Add add, Sub sub, Mul mul, Div div);

impl AddAssign for SimdLanes {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// Returns the Euclidean norm of `sums` over the contrasts, or the signed sum of a single contrast
/// if `one_sided` is set.
#[inline(always)]
pub(super) fn combine_contrasts(sums: &[SimdLanes], one_sided: bool) -> SimdLanes {
    match sums {
        [sum] if one_sided => *sum,
        [sum] => sum.map(f32::abs),
        _ => SimdLanes::sum_of_squares(sums).map(f32::sqrt),
    }
}
