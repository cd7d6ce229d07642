//! Parses dates: ISO 8601, other unambiguous notations, and `strptime` formats.

use crate::error::quote_text;
use crate::{Error, ErrorKind, Hint};
use itertools::{Itertools, iproduct};
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

/// In each format, a space matches any amount of whitespace, including none.
const DATE_FORMATS: [&str; 14] = [
    "%Y/%m/%d",
    "%Y-%m-%d",
    "%Y.%m.%d",
    "%d %B %Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%d/%b/%Y",
    "%B %d %Y",
    "%b %d %Y",
    "%Y-%b-%d",
    "%Y %b %d",
    "%b %d %T %Y",
    "%b %d %T %z %Y",
    "%Y%m%d",
];
const CLOCK_FORMATS: [&str; 4] = ["%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];
/// `%Y` also matches fewer than four digits, and would read `01/02/24` as a date in the year 1.
const MIN_YEAR: i16 = 1000;

/// A local date and time, and its UTC offset if it has one.
pub type ParsedDate = (DateTime, Option<Offset>);

/// Returns the fields that `format` matches at the start of `text`, and the remaining text.
fn parse_prefix<'a>(format: &str, text: &'a str) -> Option<(BrokenDownTime, &'a str)> {
    let (fields, len) = BrokenDownTime::parse_prefix(format, text).ok()?;
    fields.year().is_none_or(|year| year >= MIN_YEAR).then_some((fields, text.get(len..)?))
}

/// Parses `Z`, `UTC`, `GMT` or a numeric offset, and ignores a comment such as `(PDT)`. Other zone
/// abbreviations are not unique.
fn parse_offset(text: &str) -> Option<Offset> {
    let text = text.split_once('(').map_or(text, |(offset, _)| offset).trim();
    match ["UTC", "GMT", "Z"].iter().find_map(|zone| text.strip_prefix(zone)) {
        Some("") => Some(Offset::UTC),
        suffix => ["%z", "%:::z"].iter().find_map(|format| {
            BrokenDownTime::parse(format, suffix.unwrap_or(text)).ok()?.offset()
        }),
    }
}

pub fn parse_iso_date(text: &[u8]) -> Option<ParsedDate> {
    let pieces = Pieces::parse(text).ok()?;
    let offset = pieces.to_numeric_offset();
    (offset.is_some() || pieces.time_zone_annotation().is_none())
        .then(|| (pieces.date().to_datetime(pieces.time().unwrap_or_default()), offset))
}

/// Parses a date that starts with the year or has a month name, with an optional weekday, time of
/// day and offset.
pub fn parse_unambiguous_date(text: &str) -> Option<ParsedDate> {
    let text = text.replace(", ", " ");
    let after_weekday = (text.starts_with(char::is_alphabetic))
        .then(|| ["%A ", "%a "].iter().find_map(|format| parse_prefix(format, &text)));
    let text = after_weekday.flatten().map_or(&*text, |(_, remainder)| remainder);
    DATE_FORMATS.iter().find_map(|format| {
        // `%m` and `%d` also match one digit, so `%Y%m%d` alone would match `2025111`.
        if *format == "%Y%m%d" && text.bytes().take_while(u8::is_ascii_digit).count() != 8 {
            return None;
        }
        let (fields, mut remainder) = parse_prefix(format, text)?;
        let mut date = fields.to_datetime().ok()?;
        if fields.hour().is_none() && !remainder.is_empty() {
            let clock = remainder.strip_prefix([' ', 'T', ':', '_'])?;
            let (clock, suffix) =
                CLOCK_FORMATS.iter().find_map(|format| parse_prefix(format, clock))?;
            (date, remainder) = (date.date().to_datetime(clock.to_time().ok()?), suffix);
        }
        Some((
            date,
            if remainder.is_empty() { fields.offset() } else { Some(parse_offset(remainder)?) },
        ))
    })
}

/// Decodes `YYYYMMDD` or `YYYYMMDDhhmmss`. The year range excludes most other numbers.
pub fn decode_integer_date(number: i64) -> Option<DateTime> {
    let (date, clock) =
        if number < 100_000_000 { (number, 0) } else { (number / 1_000_000, number % 1_000_000) };
    if !(1800..2200).contains(&(date / 10_000)) {
        return None;
    }
    let get_digits = |number: i64, scale: i64| (number / scale % 100) as i8;
    let date = Date::new((date / 10_000) as i16, get_digits(date, 100), get_digits(date, 1));
    let [hour, minute, second] = [10_000, 100, 1].map(|scale| get_digits(clock, scale));
    Some(date.ok()?.to_datetime(Time::new(hour, minute, second, 0).ok()?))
}

/// Parses `text` with a `strptime` format. The error describes the mismatch.
pub fn parse_formatted_date(format: &str, text: &str) -> Result<ParsedDate, String> {
    // Python's `%z` accepts more notations than jiff's, which has no `%Z`.
    let format_before_zone = format.strip_suffix("%z").or_else(|| format.strip_suffix("%Z"));
    let (mut fields, len) =
        BrokenDownTime::parse_prefix(format_before_zone.unwrap_or(format), text)
            .map_err(|error| error.to_string())?;
    let remainder = text.get(len..).unwrap_or(text);
    let offset = match format_before_zone {
        Some(_) => Some(parse_offset(remainder).ok_or("expected a UTC offset, Z, UTC or GMT")?),
        None if remainder.is_empty() => fields.offset(),
        None => return Err(format!("{} remains unparsed", quote_text(remainder))),
    };
    if let Some(timestamp) = fields.timestamp() {
        return Ok((Offset::UTC.to_datetime(timestamp), Some(Offset::UTC)));
    }
    if fields.year().is_some_and(|year| year < MIN_YEAR) {
        return Err("%Y requires four digits; %y matches two".into());
    }
    // As in Python, a month or a year denotes its first day.
    if fields.day().is_none() && !["%j", "%U", "%V", "%W"].iter().any(|code| format.contains(code))
    {
        (fields.set_day(Some(1)).and(fields.set_month(fields.month().or(Some(1)))))
            .map_err(|error| error.to_string())?;
    }
    Ok((fields.to_datetime().map_err(|error| error.to_string())?, offset))
}

/// Returns a `time_format` for each order of day, month and year that matches `text`.
fn suggest_formats(text: &str) -> Vec<Hint> {
    let orders = [
        ("%d/%m/%Y", "if the day comes first"),
        ("%m/%d/%Y", "if the month comes first"),
        ("%d/%m/%y", "if the day comes first"),
        ("%m/%d/%y", "if the month comes first"),
        ("%d/%b/%y", "if the day comes first"),
        ("%y/%m/%d", "if the year comes first"),
        ("%Y/%m", "if it is a year and a month"),
    ];
    let clocks = iproduct!([" ", ", ", "T"], CLOCK_FORMATS, ["", " %z"])
        .map(|(separator, clock, zone)| [separator, clock, zone].concat());
    let suffixes = [String::new()].into_iter().chain(clocks).collect_vec();
    let suggest_format = |(order, condition): (&str, &str)| {
        let format = iproduct!(["/", ".", "-", " "], &suffixes)
            .map(|(separator, suffix)| order.replace('/', separator) + suffix)
            .find(|format| parse_formatted_date(format, text).is_ok())?;
        // `%.f` is an extension of `strptime`, so it is suggested only if `text` needs it.
        let plain_format = format.replace("%.f", "");
        let is_plain = parse_formatted_date(&plain_format, text).is_ok();
        let value = format!("'{}'", if is_plain { plain_format } else { format });
        Some(Hint::new("time_format").with_value(value).with_suffix(condition))
    };
    orders.into_iter().filter_map(suggest_format).collect()
}

#[cold]
pub fn make_unknown_date_error(text: &str) -> Error {
    let (hints, quoted_text) = (suggest_formats(text), quote_text(text));
    if !hints.is_empty() {
        let message = format!(
            "the notation of the date {quoted_text} is ambiguous: the day or the month may come first"
        );
        return Error::input(ErrorKind::Ambiguous, hints, message);
    }
    let hints = vec![
        Hint::new("time_format").with_suffix("with its strptime format"),
        Hint::new("time").with_suffix("if the times are in another column"),
    ];
    let message = format!(
        "the time {quoted_text} is not a number and matches no date format; expected a value such \
         as 2026-03-31 or 2026-03-31T14:05:00+02:00"
    );
    Error::input(ErrorKind::Invalid, hints, message)
}
