//! Parses the time of a row from text or from an in-memory column.

use super::dates::{self, ParsedDate};
use crate::Result;
use crate::error::{bail, quote_text};
use crate::io::label_array::LabelArray;
use crate::io::schema::values::is_missing;
use crate::labels::{Label, is_all_digits};
use jiff::civil::{Date, DateTime};
use ndarray::ArrayView1;

pub const MICROS_PER_SECOND: i64 = 1_000_000;
pub const MICROS_PER_DAY: i64 = 86_400 * MICROS_PER_SECOND;
pub const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TimeValue {
    Missing,
    Integer(i64),
    Float(f64),
    /// Microseconds since the Unix epoch: in UTC if `zoned`, and otherwise in local time.
    Date {
        micros: i64,
        zoned: bool,
    },
}

/// A column of times.
pub enum TimeColumn<'a> {
    /// Integers or text.
    Unparsed(LabelArray<'a>),
    Floats(ArrayView1<'a, f64>),
    Dates {
        micros: ArrayView1<'a, i64>,
        zoned: bool,
    },
}

impl TimeColumn<'_> {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Unparsed(labels) => labels.len(),
            Self::Floats(numbers) => numbers.len(),
            Self::Dates { micros, .. } => micros.len(),
        }
    }

    #[inline(always)]
    pub(crate) fn get(&self, row: usize, format: Option<&str>) -> Result<TimeValue> {
        match self {
            Self::Unparsed(labels) => match (labels.get(row), format) {
                (Label::Text(text), _) => TimeValue::parse(text, format),
                (Label::Integer(value), None) => Ok(TimeValue::from_integer(value)),
                (Label::Integer(value), _) => {
                    TimeValue::parse(itoa::Buffer::new().format(value).as_bytes(), format)
                }
            },
            Self::Floats(numbers) if format.is_some() => {
                TimeValue::parse(numbers[row].to_string().as_bytes(), format)
            }
            Self::Floats(numbers) => Ok(TimeValue::from_float(numbers[row])),
            Self::Dates { micros, zoned } => {
                Ok(TimeValue::Date { micros: micros[row], zoned: *zoned })
            }
        }
    }
}

impl TimeValue {
    /// Parses a number or a date. `format` is the value of `time_format=`.
    #[inline(always)]
    pub fn parse(text: &[u8], format: Option<&str>) -> Result<Self> {
        if let Some(format) = format {
            return Self::parse_with_format(text, format);
        }
        match parse_common_date(text) {
            Some(date) => Ok(date),
            None => match Label::parse(text) {
                Label::Integer(value) => Ok(Self::from_integer(value)),
                Label::Text(text) => Self::parse_time_fallback(text),
            },
        }
    }

    #[inline(always)]
    fn from_integer(value: i128) -> Self {
        i64::try_from(value).map_or_else(|_| Self::Float(value as f64), Self::Integer)
    }

    fn from_float(value: f64) -> Self {
        if value.is_finite() { Self::Float(value) } else { Self::Missing }
    }

    fn from_date((local_time, offset): ParsedDate) -> Self {
        let micros = local_time.duration_since(EPOCH).as_nanos().div_euclid(1000) as i64;
        let offset_seconds = offset.map_or(0, |offset| i64::from(offset.seconds()));
        Self::Date { micros: micros - offset_seconds * MICROS_PER_SECOND, zoned: offset.is_some() }
    }

    /// Returns the date that a number such as 20260331 encodes, or `None` for any other value.
    pub fn decode_date(self) -> Option<Self> {
        let number = match self {
            Self::Integer(number) => number,
            Self::Float(number) if number.fract() == 0.0 => number as i64,
            _ => return None,
        };
        dates::decode_integer_date(number).map(|date| Self::from_date((date, None)))
    }

    fn parse_with_format(text: &[u8], format: &str) -> Result<Self> {
        match dates::parse_formatted_date(format, &String::from_utf8_lossy(text)) {
            Ok(date) => Ok(Self::from_date(date)),
            Err(_) if is_missing(text, true) => Ok(Self::Missing),
            Err(reason) => bail!(
                "the time {} does not match time_format {}: {reason}",
                quote_text(text),
                quote_text(format)
            ),
        }
    }

    fn parse_time_fallback(text: &[u8]) -> Result<Self> {
        if let Ok(value) = fast_float2::parse(text) {
            return Ok(Self::from_float(value));
        }
        if let Some(date) = dates::parse_iso_date(text) {
            return Ok(Self::from_date(date));
        }
        if is_missing(text, true) {
            return Ok(Self::Missing);
        }
        let text = String::from_utf8_lossy(text);
        let date = dates::parse_unambiguous_date(&text);
        date.map(Self::from_date).ok_or_else(|| dates::make_unknown_date_error(&text))
    }
}

/// Returns the ticks per second, and the unit, in which `number` is a Unix time from 1989 to 2039.
pub fn infer_unix_time_unit(number: f64) -> Option<(f64, &'static str)> {
    [(1.0, "seconds"), (1e3, "milliseconds"), (1e6, "microseconds"), (1e9, "nanoseconds")]
        .into_iter()
        .find(|(ticks_per_second, _)| (6e8..2.2e9).contains(&(number / ticks_per_second)))
}

/// Parses pairs of adjacent digits in `text`, storing each value in the byte of its first digit.
/// Returns `None` unless `text` has a digit at each `0` of `pattern` and equals it elsewhere.
#[inline(always)]
fn parse_digit_pairs(text: &[u8; 8], pattern: &[u8; 8]) -> Option<[u8; 8]> {
    let pattern = u64::from_le_bytes(*pattern);
    let digits = u64::from_le_bytes(*text) ^ pattern;
    // Bit 3 is set in both separators (`-` and `:`) and clear in `0`.
    let separators = (pattern >> 3 & 0x0101_0101_0101_0101) * 0xff;
    if !is_all_digits(digits) || digits & separators != 0 {
        return None;
    }
    Some((10 * digits + (digits >> 8)).to_le_bytes())
}

/// Fast path of [`dates::parse_iso_date`] for `2026-03-31`, and for `2026-03-31 14:05:00` with an optional
/// `Z`.
#[inline(always)]
fn parse_common_date(text: &[u8]) -> Option<TimeValue> {
    let (date, suffix) = text.split_first_chunk::<10>()?;
    let [century, _, year, ..] = parse_digit_pairs(date.first_chunk()?, b"0000-00-")?;
    let [_, _, _, month, _, _, day, _] = parse_digit_pairs(date.last_chunk()?, b"00-00-00")?;
    let seconds = match suffix {
        [] => 0,
        [b'T' | b' ', clock @ ..] if matches!(clock.get(8..)?, [] | [b'Z']) => {
            let [hour @ ..24, _, _, minute @ ..60, _, _, second @ ..60, _] =
                parse_digit_pairs(clock.first_chunk()?, b"00:00:00")?
            else {
                return None;
            };
            3600 * i64::from(hour) + 60 * i64::from(minute) + i64::from(second)
        }
        _ => return None,
    };
    let date =
        Date::new(100 * i16::from(century) + i16::from(year), month as i8, day as i8).ok()?;
    let micros = (date.duration_since(EPOCH.date()).as_secs() + seconds) * MICROS_PER_SECOND;
    Some(TimeValue::Date { micros, zoned: suffix.len() == 10 })
}

#[cfg(test)]
mod tests {
    use super::{TimeValue, dates, parse_common_date};
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 4000,
            rng_seed: proptest::test_runner::RngSeed::Fixed(0),
            ..ProptestConfig::default()
        })]

        #[test]
        fn fast_date_parser_matches_iso_parser(
            text in "[0-9]{4}-[01][0-9]-[0-3][0-9]([T ][0-2][0-9]:[0-6][0-9]:[0-5][0-9:]Z?)?"
        ) {
            let expected = dates::parse_iso_date(text.as_bytes()).map(TimeValue::from_date);
            prop_assert_eq!(parse_common_date(text.as_bytes()), expected);
        }
    }
}
