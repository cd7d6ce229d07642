//! Parses edge weights from text fields.

use super::fields::Delimiter;
use crate::error::{bail, quote_text};
use crate::io::schema::values::parse_number;
use crate::labels::{ASCII_ZEROS, is_all_digits, parse_eight_digits};
use crate::{Hint, Result};
use std::ops::Range;

const POWERS_OF_TEN: [f64; 8] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7];

/// Parses a field of at most eight bytes, containing digits and an optional decimal point, without
/// a loop. The digits and the power of ten are both exact in `f64`, so their quotient is correctly
/// rounded.
#[inline(always)]
pub fn parse_short_decimal(text: &[u8], field: Range<usize>) -> Option<f64> {
    let word = u64::from_le_bytes(*text[..field.end].last_chunk()?) ^ ASCII_ZEROS;
    if !(1..=8).contains(&field.len()) {
        return None;
    }
    let word = word & (u64::MAX << (64 - 8 * field.len()));
    // After the XOR, bit 4 is set in a decimal point and clear in every digit.
    let point_mask = word & 0x1010_1010_1010_1010;
    if point_mask == 0 {
        return is_all_digits(word).then(|| parse_eight_digits(word) as u32 as f64);
    }
    let point_shift = point_mask.trailing_zeros() - 4;
    let digits = (word & ((1 << point_shift) - 1)) << 8 | word & (u64::MAX << point_shift << 8);
    let is_valid =
        (word >> point_shift) as u8 == b'.' ^ b'0' && is_all_digits(digits) && field.len() > 1;
    is_valid.then(|| {
        parse_eight_digits(digits) as u32 as f64 / POWERS_OF_TEN[7 - point_shift as usize / 8]
    })
}

/// Parses a weight in any supported notation. Returns NaN for a missing value.
#[inline(always)]
pub fn parse_weight(text: &[u8], delimiter: Delimiter) -> Result<f64> {
    fast_float2::parse(text).or_else(|_| parse_weight_fallback(text, delimiter))
}

fn parse_weight_fallback(text: &[u8], delimiter: Delimiter) -> Result<f64> {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    let may_have_thousands_separator =
        matches!(unsigned, [b'1'..=b'9', .., b',', _, _, _]) && unsigned.len() <= 7;
    match parse_number(text) {
        Some(_) if may_have_thousands_separator && delimiter != Delimiter::Byte(b';') => bail!(
            Ambiguous,
            [],
            "the comma in the weight {} could be a thousands separator or a decimal separator; write the weight without a comma",
            quote_text(text)
        ),
        Some(weight) => Ok(weight),
        None => bail!(
            Invalid,
            [Hint::new("weight").with_value("False").with_suffix("to ignore the weights")],
            "the weight {} is not a number",
            quote_text(text)
        ),
    }
}

/// Returns the value of `key` in a networkx attribute dictionary, unwrapping NumPy scalars such as
/// `np.float64(0.5)`.
pub fn find_attribute<'a>(line: &'a [u8], key: &str) -> Option<&'a [u8]> {
    let remainder = &line[memchr::memmem::find(line, key.as_bytes())? + key.len()..];
    let value = remainder.split(|byte| b",})".contains(byte)).next()?;
    Some(value.rsplit(|&byte| byte == b'(').next()?.trim_ascii())
}
