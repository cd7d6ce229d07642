//! The two floating-point precisions of a Lanczos iteration.

use bytemuck::Pod;
use std::ops::{Add, Div, Mul, Sub};

pub trait Real:
    Pod
    + Send
    + Sync
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    /// The type of half the width, in which the Lanczos basis is stored.
    type Half: Pod + Send + Sync;

    fn from_f64(value: f64) -> Self;
    fn to_f64(self) -> f64;
    fn to_half(self) -> Self::Half;
    fn from_half(half: Self::Half) -> Self;
}

impl Real for f64 {
    type Half = f32;

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn to_f64(self) -> f64 {
        self
    }

    #[inline(always)]
    fn to_half(self) -> f32 {
        self as f32
    }

    #[inline(always)]
    fn from_half(half: f32) -> Self {
        half.into()
    }
}

impl Real for f32 {
    /// The bits of a `bfloat16`, which are the upper half of an `f32`.
    type Half = u16;

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn to_f64(self) -> f64 {
        self.into()
    }

    #[inline(always)]
    fn to_half(self) -> u16 {
        (self.to_bits().wrapping_add(1 << 15) >> 16) as u16
    }

    #[inline(always)]
    fn from_half(half: u16) -> Self {
        f32::from_bits(u32::from(half) << 16)
    }
}
