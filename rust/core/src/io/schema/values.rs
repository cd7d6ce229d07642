//! Parses and classifies the text of individual table fields.

use crate::labels::Label;

/// Common spellings of a missing value. The first two are never vertex labels.
pub const MISSING_MARKERS: [&str; 14] = [
    "", "\\N", "-", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "NaT",
];

/// Returns whether `field` is a missing value. Markers such as `NA` are valid labels unless
/// `in_numeric_column` is true.
#[inline(always)]
pub fn is_missing(field: impl AsRef<[u8]>, in_numeric_column: bool) -> bool {
    let markers = if in_numeric_column { &MISSING_MARKERS[..] } else { &MISSING_MARKERS[..2] };
    markers.iter().any(|marker| marker.as_bytes() == field.as_ref())
}

/// Parses a number with a decimal point or comma, or a boolean. Returns NaN for a missing value and
/// `None` for any other text.
pub fn parse_number(field: impl AsRef<[u8]>) -> Option<f64> {
    let text = field.as_ref();
    fast_float2::parse(text).ok().or_else(|| match text {
        b"True" | b"TRUE" | b"true" => Some(1.0),
        b"False" | b"FALSE" | b"false" => Some(0.0),
        _ if is_missing(text, true) => Some(f64::NAN),
        _ => {
            let comma_index = memchr::memchr(b',', text)?;
            fast_float2::parse([&text[..comma_index], b".", &text[comma_index + 1..]].concat()).ok()
        }
    })
}

pub fn is_number(field: &str) -> bool {
    parse_number(field).is_some_and(f64::is_finite)
}

pub fn is_text(field: &str) -> bool {
    parse_number(field).is_none()
}

pub fn parse_integer(field: &str) -> Option<i128> {
    match Label::parse(field.as_bytes()) {
        Label::Integer(value) => Some(value),
        Label::Text(_) => None,
    }
}

pub fn is_fraction(field: &str) -> bool {
    is_number(field) && parse_integer(field).is_none() && field.contains(['.', ','])
}

pub fn is_date(field: &str) -> bool {
    field.starts_with(|first: char| first.is_ascii_digit())
        && field.bytes().filter(|byte| b"-/:".contains(byte)).count() >= 2
        && field.bytes().all(|byte| b"0123456789-/:.+ TZUCAPM".contains(&byte))
}

/// Returns whether `field` starts with a time of day, such as `9:05` or `13:15:00`.
pub fn is_time_of_day(field: &str) -> bool {
    field.split_once(':').is_some_and(|(hour, remainder)| {
        hour.len() <= 2
            && hour.parse().is_ok_and(|hour: u8| hour < 24)
            && matches!(
                remainder.as_bytes(),
                [b'0'..=b'5', b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9', b':' | b' ', ..]
            )
    })
}

/// Returns whether `fields` contains at least one finite number and no text other than missing
/// values.
pub fn is_numeric_column<'a>(mut fields: impl Iterator<Item = &'a str> + Clone) -> bool {
    !fields.clone().any(is_text) && fields.any(is_number)
}

/// Returns whether `fields` is 0, 1, 2, ... or 1, 2, 3, ..., optionally with a default column name
/// prefix such as `V`.
pub fn is_default_index<'a>(fields: impl Iterator<Item = &'a str> + Clone) -> bool {
    let is_sequence = |prefix: &str, first: i128| {
        let numbers = fields.clone().map(|field| parse_integer(field.strip_prefix(prefix)?));
        numbers.zip(first..).all(|(number, expected)| number == Some(expected))
    };
    ["", "V", "X", "Var", "column_"]
        .iter()
        .any(|prefix| is_sequence(prefix, 0) || is_sequence(prefix, 1))
}
