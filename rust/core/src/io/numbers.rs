//! Borrowed value and index arrays of a matrix, in any supported element type.

use crate::runtime::simd::{prefetch, vectorised};
use crate::store::FloatPrecision;
use std::ops::Range;

#[derive(Clone, Copy)]
pub enum NumericArray<'a> {
    F64(&'a [f64]),
    F32(&'a [f32]),
    /// Half-precision floats as raw bits.
    F16(&'a [u16]),
    I64(&'a [i64]),
    I32(&'a [i32]),
    I8(&'a [i8]),
    U8(&'a [u8]),
}

/// Evaluates `$body` with `$values` bound to the slice and `$to_f64` to its conversion function.
macro_rules! dispatch_numeric {
    ($numbers:expr, $values:ident, $to_f64:ident => $body:expr) => {
        match $numbers {
            NumericArray::F64($values) => dispatch_numeric!(@ $to_f64 = |value: f64| value, $body),
            NumericArray::F32($values) => dispatch_numeric!(@ $to_f64 = f64::from, $body),
            NumericArray::F16($values) => dispatch_numeric!(@ $to_f64 = decode_f16, $body),
            NumericArray::I64($values) => {
                dispatch_numeric!(@ $to_f64 = |value: i64| value as f64, $body)
            }
            NumericArray::I32($values) => dispatch_numeric!(@ $to_f64 = f64::from, $body),
            NumericArray::I8($values) => dispatch_numeric!(@ $to_f64 = f64::from, $body),
            NumericArray::U8($values) => dispatch_numeric!(@ $to_f64 = f64::from, $body),
        }
    };
    (@ $to_f64:ident = $convert:expr, $body:expr) => {{
        let $to_f64 = $convert;
        $body
    }};
}

/// Converts half-precision `bits` to `f64`. It is branchless, so that loops over it vectorise.
#[inline(always)]
fn decode_f16(bits: u16) -> f64 {
    let (exponent, fraction) = (u64::from(bits >> 10 & 31), u64::from(bits & 1023));
    let f64_exponent = if exponent == 31 { 2047 } else { exponent.max(1) + 1023 - 15 };
    let magnitude = f64::from_bits(f64_exponent << 52 | fraction << 42);
    let magnitude = if exponent == 0 { magnitude - 1.0 / 16384.0 } else { magnitude };
    f64::from_bits(magnitude.to_bits() | u64::from(bits >> 15) << 63)
}

/// A sequence of `len` array indices that begins at `start` and advances by `step`.
#[derive(Clone, Copy)]
pub(super) struct StridedRange {
    pub start: usize,
    pub step: usize,
    pub len: usize,
}

impl StridedRange {
    /// Appends the selected `items` to `output`, or returns `None` if an index is out of bounds.
    #[inline(always)]
    pub fn gather_into<T: Copy>(
        self,
        items: &[T],
        to_f64: impl Fn(T) -> f64,
        output: &mut Vec<f64>,
    ) -> Option<()> {
        let Some(last_index) = self.len.checked_sub(1) else { return Some(()) };
        let items = items.get(self.start..=self.start + last_index * self.step)?;
        match self.step {
            1 => output.extend(items.iter().map(|&item| to_f64(item))),
            _ => output.extend((0..self.len).map(|index| to_f64(items[index * self.step]))),
        }
        Some(())
    }
}

impl From<Range<usize>> for StridedRange {
    fn from(range: Range<usize>) -> Self {
        Self { start: range.start, step: 1, len: range.len() }
    }
}

impl NumericArray<'_> {
    pub(super) fn precision(self) -> FloatPrecision {
        match self {
            Self::F16(_) => FloatPrecision::Half,
            Self::F32(_) | Self::I8(_) | Self::U8(_) => FloatPrecision::Single,
            Self::F64(_) | Self::I64(_) | Self::I32(_) => FloatPrecision::Double,
        }
    }

    #[inline(always)]
    pub(super) fn prefetch(self, index: usize) {
        match self {
            Self::F64(values) => prefetch(values, index),
            Self::F32(values) => prefetch(values, index),
            Self::I64(values) => prefetch(values, index),
            Self::I32(values) => prefetch(values, index),
            Self::F16(_) | Self::I8(_) | Self::U8(_) => {}
        }
    }

    #[inline(always)]
    pub(super) fn get(self, index: usize) -> Option<f64> {
        dispatch_numeric!(self, values, to_f64 => values.get(index).map(|&value| to_f64(value)))
    }

    pub(super) fn gather_into(self, range: StridedRange, output: &mut Vec<f64>) -> Option<()> {
        vectorised!(
            dispatch_numeric!(self, values, to_f64 => range.gather_into(values, to_f64, output))
        )
    }
}

#[derive(Clone, Copy)]
pub enum IndexArray<'a> {
    I32(&'a [i32]),
    I64(&'a [i64]),
}

impl<'a> IndexArray<'a> {
    #[inline(always)]
    pub(super) fn get(self, index: usize) -> Option<usize> {
        match self {
            Self::I32(values) => usize::try_from(*values.get(index)?).ok(),
            Self::I64(values) => usize::try_from(*values.get(index)?).ok(),
        }
    }

    /// Returns the elements in `range` as `u32`, using `buffer` if they must be converted. A value
    /// that does not fit becomes larger than any row index.
    #[inline(always)]
    pub(super) fn narrow_to_u32(
        self,
        range: Range<usize>,
        buffer: &'a mut Vec<u32>,
    ) -> Option<&'a [u32]> {
        match self {
            Self::I32(values) => Some(bytemuck::cast_slice(values.get(range)?)),
            Self::I64(values) => {
                buffer.clear();
                buffer.extend(
                    values
                        .get(range)?
                        .iter()
                        .map(|&value| u32::try_from(value).unwrap_or(u32::MAX)),
                );
                Some(buffer)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn decode_f16_is_exact_for_all_bit_patterns() {
        for bits in 0..=u16::MAX {
            let (actual, expected) = (super::decode_f16(bits), half::f16::from_bits(bits).to_f64());
            assert!(
                actual.to_bits() == expected.to_bits() || (actual.is_nan() && expected.is_nan())
            );
        }
    }
}
