//! Parses window lengths and maps times to window ids.

use super::time::{EPOCH, MICROS_PER_DAY, MICROS_PER_SECOND, TimeValue, infer_unix_time_unit};
use crate::error::{bail, quote_text};
use crate::{Error, ErrorKind, Hint, Result};
use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};

/// The start of the first Monday after the Unix epoch, which was a Thursday.
const FIRST_MONDAY_MICROS: i64 = 4 * MICROS_PER_DAY;

/// The length of a time window. Window 0 starts at 0 for numeric times, and at the Unix epoch (plus
/// `origin`) for dates.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WindowLength {
    Integer(i64),
    Float(f64),
    Micros { length: i64, origin: i64 },
    Months(i64),
}

fn micros_to_datetime(micros: i64) -> Option<DateTime> {
    EPOCH.checked_add(SignedDuration::from_micros(micros)).ok()
}

impl WindowLength {
    /// Parses a number, or a count and a unit in the notation of pandas and Polars.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        let parsed = match text.parse::<f64>() {
            Ok(length) if length.fract() == 0.0 && length < 9e18 => {
                (length > 0.0).then_some(Self::Integer(text.parse().unwrap_or(length as i64)))
            }
            Ok(length) => (length.is_normal() && length > 0.0).then_some(Self::Float(length)),
            Err(_) => Self::parse_duration(text)?,
        };
        match parsed {
            Some(length) => Ok(length),
            None => bail!(
                "the window length (every) must be a positive number or a duration such as 15min, \
                 6h, 1d, 1w or 1mo; got {}",
                quote_text(text)
            ),
        }
    }

    fn parse_duration(text: &str) -> Result<Option<Self>> {
        let unit = text.trim_start_matches(|character: char| character.is_ascii_digit());
        let count = match &text[..text.len() - unit.len()] {
            "" => Some(1),
            digits => digits.parse::<i64>().ok().filter(|&count| count > 0),
        };
        let scale = |unit_length: i64| {
            count?.checked_mul(unit_length).filter(|&length| length < i64::MAX / 2)
        };
        let from_micros =
            |unit_length, origin| scale(unit_length).map(|length| Self::Micros { length, origin });
        if matches!(unit.trim(), "M" | "MS") {
            let make_hint = |unit: &str| {
                Hint::new("every").with_value(format!("'{}{unit}'", count.unwrap_or(1)))
            };
            bail!(
                Ambiguous,
                [
                    make_hint("mo").with_suffix("for months"),
                    make_hint("min").with_suffix("for minutes")
                ],
                "the unit of the window length {} is ambiguous",
                quote_text(text)
            );
        }
        Ok(match &*unit.trim().to_ascii_lowercase() {
            "us" => from_micros(1, 0),
            "ms" => from_micros(1000, 0),
            "s" | "sec" | "second" | "seconds" => from_micros(MICROS_PER_SECOND, 0),
            "m" | "min" | "minute" | "minutes" => from_micros(60 * MICROS_PER_SECOND, 0),
            "h" | "hour" | "hours" => from_micros(3600 * MICROS_PER_SECOND, 0),
            "d" | "day" | "days" => from_micros(MICROS_PER_DAY, 0),
            "w" | "week" | "weeks" => from_micros(7 * MICROS_PER_DAY, FIRST_MONDAY_MICROS),
            "mo" | "month" | "months" => scale(1).map(Self::Months),
            "q" | "quarter" | "quarters" => scale(3).map(Self::Months),
            "y" | "year" | "years" => scale(12).map(Self::Months),
            _ => None,
        })
    }

    /// Returns the id of the window that contains `time`, or `None` if `time` is missing.
    #[inline(always)]
    pub(in crate::io) fn compute_window_id(self, time: TimeValue) -> Result<Option<i64>> {
        let floor_divide = |time: f64, length: f64| {
            // Allow for rounding: 0.3 starts a window of length 0.1, although 0.3 / 0.1 < 3.
            let quotient = time / length;
            let tolerance =
                if length.fract() == 0.0 { 0.0 } else { 2.0 * f64::EPSILON * quotient.abs() };
            (quotient.abs() < 9e18).then_some((quotient + tolerance).floor() as i64)
        };
        let window_id = match (self, time) {
            (_, TimeValue::Missing) => return Ok(None),
            (Self::Micros { length, origin }, TimeValue::Date { micros, .. }) => {
                micros.checked_sub(origin).map(|elapsed| elapsed.div_euclid(length))
            }
            (Self::Months(months), TimeValue::Date { micros, .. }) => micros_to_datetime(micros)
                .map(|date| {
                    (12 * (i64::from(date.year()) - 1970) + i64::from(date.month()) - 1)
                        .div_euclid(months)
                }),
            (Self::Integer(length), TimeValue::Integer(time)) => Some(time.div_euclid(length)),
            (Self::Integer(length), TimeValue::Float(time)) => floor_divide(time, length as f64),
            (Self::Float(length), TimeValue::Integer(time)) => floor_divide(time as f64, length),
            (Self::Float(length), TimeValue::Float(time)) => floor_divide(time, length),
            _ => return self.compute_encoded_date_window_id(time),
        };
        match window_id {
            Some(_) => Ok(window_id),
            None => bail!(
                Limit,
                [],
                "the time is out of range for the window length (every): the window index \
                 must fit in 64 bits"
            ),
        }
    }

    /// Handles a `time` whose type differs from that of the length, which is valid only for a
    /// number that encodes a date.
    #[inline(never)]
    fn compute_encoded_date_window_id(self, time: TimeValue) -> Result<Option<i64>> {
        let number = match time {
            TimeValue::Integer(number) => number as f64,
            TimeValue::Float(number) => number,
            _ => bail!(
                Invalid,
                [Hint::new("every").with_value("'1d'").with_suffix("or another duration")],
                "the time is a date, but the window length (every) is a number without a unit"
            ),
        };
        match time.decode_date() {
            Some(date) => self.compute_window_id(date),
            None => Err(self.make_bare_number_error(number)),
        }
    }

    #[cold]
    fn make_bare_number_error(self, number: f64) -> Error {
        let (ticks_per_second, unit) = infer_unix_time_unit(number).unwrap_or((1.0, "seconds"));
        let length_hint = match self {
            Self::Micros { length, .. } => Hint::new("every")
                .with_value((length as f64 * ticks_per_second / 1e6).to_string())
                .with_suffix(format!("if the times are {unit}, or another number in their unit")),
            _ => Hint::new("every").with_suffix("as a number in the unit of the time column"),
        };
        let format_hint = match infer_unix_time_unit(number) {
            Some((1.0, _)) => Hint::new("time_format")
                .with_value(if number.fract() == 0.0 { "'%s'" } else { "'%s%.f'" })
                .with_suffix("to read them as dates"),
            _ => Hint::new("time_format").with_suffix("if they encode dates"),
        };
        let message = format!(
            "the window length (every) is a duration, but the time {number} is a bare number, \
             whose unit is unknown"
        );
        Error::input(ErrorKind::Ambiguous, vec![length_hint, format_hint], message)
    }

    /// Returns whether some window starts after midnight.
    pub(in crate::io) fn splits_days(self) -> bool {
        matches!(self, Self::Micros { length, .. } if length % MICROS_PER_DAY != 0)
    }

    /// Formats the start of window `window_id` as a number, or as ISO 8601 without an offset.
    pub(in crate::io) fn format_window_start(self, window_id: i64) -> Result<String> {
        let date = match self {
            Self::Integer(length) => {
                return Ok((i128::from(window_id) * i128::from(length)).to_string());
            }
            Self::Float(length) => {
                let rounded = format!("{:.14e}", window_id as f64 * length).parse::<f64>();
                return Ok(format!("{:?}", rounded.unwrap_or_default()));
            }
            Self::Micros { length, origin } => {
                micros_to_datetime(window_id.saturating_mul(length).saturating_add(origin))
            }
            Self::Months(months) => {
                let month = window_id.saturating_mul(months);
                let year = i16::try_from(1970 + month.div_euclid(12)).ok();
                let first_day = |year| Date::new(year, 1 + month.rem_euclid(12) as i8, 1).ok();
                year.and_then(first_day).map(DateTime::from)
            }
        };
        match date.filter(|date| date.year() > 0) {
            Some(date) => Ok(date.to_string()),
            None => bail!(
                Limit,
                [],
                "window start times must be within the years 1 to 9999; got window {window_id}, \
                 counting from 1970"
            ),
        }
    }
}
