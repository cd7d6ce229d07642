//! Parsing and normalization of vertex labels, which define when two labels are equal.

use crate::error::quote_text;
use std::fmt;
use unicode_normalization::UnicodeNormalization;

/// The label prefixes of the two vertex classes of a bipartite graph.
pub const BIPARTITE_PREFIXES: [&str; 2] = ["source:", "target:"];

/// Integer labels below this limit are encoded directly, without interning. The limit bounds every
/// bitmap of their label ids at 8 MiB.
pub const DIRECT_LABEL_LIMIT: u64 = 1 << 25;

/// A vertex label. Integers sort before text, and text sorts by its UTF-8 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Label<'a> {
    Integer(i128),
    Text(&'a [u8]),
}

impl<'a> Label<'a> {
    /// Parses `2`, `2.0` and `2e+00` as the same exact integer, provided that it fits in 64 bits.
    /// `007` is parsed as text.
    #[inline(always)]
    pub fn parse(text: &'a [u8]) -> Self {
        match text.first() {
            Some(b'0'..=b'9' | b'-' | b'+') => {
                parse_integer_label(text).map_or(Self::Text(text), Self::Integer)
            }
            _ => Self::Text(text),
        }
    }

    /// Returns the text in NFC, with non-breaking spaces and full-width characters mapped to ASCII,
    /// or `None` if that leaves it unchanged.
    pub fn normalize_text(self) -> Option<Vec<u8>> {
        let text = match self {
            Self::Text(text) if !text.is_ascii() => std::str::from_utf8(text).ok()?,
            _ => return None,
        };
        let normalized: String = text.nfc().map(normalize_char).collect();
        (normalized != text).then(|| normalized.into_bytes())
    }

    /// Returns the integer that formatted text such as `007`, `1,200` or `１２` may represent.
    pub fn parse_formatted_integer(self) -> Option<i128> {
        let Self::Text(text) = self else { return None };
        if !text.iter().all(|byte| b"0123456789 ,'".contains(byte) || !byte.is_ascii()) {
            return None;
        }
        let normalized: String =
            std::str::from_utf8(text).ok()?.chars().map(normalize_char).collect();
        let groups = || normalized.split([' ', ',', '\'']);
        let has_thousands_grouping = groups().skip(1).all(|group| group.len() == 3);
        groups().collect::<String>().parse().ok().filter(|_| has_thousands_grouping)
    }
}

fn normalize_char(character: char) -> char {
    match character {
        '\u{a0}' | '\u{202f}' => ' ',
        '！'..='～' => character.nfkc().next().unwrap_or(character),
        _ => character,
    }
}

impl fmt::Display for Label<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Integer(value) => write!(formatter, "{value}"),
            Self::Text(text) => write!(formatter, "{}", quote_text(text)),
        }
    }
}

/// Removes leading and trailing Unicode whitespace, zero-width spaces and byte-order marks.
#[inline(always)]
pub fn trim_invisible(text: &[u8]) -> &[u8] {
    match text {
        [b'!'..=b'~'] | [b'!'..=b'~', .., b'!'..=b'~'] => text,
        _ => trim_invisible_unicode(text),
    }
}

fn trim_invisible_unicode(text: &[u8]) -> &[u8] {
    let text = text.trim_ascii();
    if text.first().is_none_or(u8::is_ascii) && text.last().is_none_or(u8::is_ascii) {
        return text;
    }
    let is_invisible =
        |character: char| character.is_whitespace() || matches!(character, '\u{feff}' | '\u{200b}');
    std::str::from_utf8(text).map_or(text, |text| text.trim_matches(is_invisible).as_bytes())
}

/// Parses up to eight digits in the high bytes of `word`, with `b'0'` already subtracted from each.
#[inline(always)]
pub fn parse_eight_digits(word: u64) -> u64 {
    let pairs = word.wrapping_mul(10 << 8 | 1) >> 8 & 0x00FF_00FF_00FF_00FF;
    let quads = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_FFFF_0000_FFFF;
    quads.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// Returns whether every byte of `word` is at most 9.
#[inline(always)]
pub fn is_all_digits(word: u64) -> bool {
    (word | word.wrapping_add(0x7676_7676_7676_7676)) & 0x8080_8080_8080_8080 == 0
}

pub const ASCII_ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// Parses 8 to 19 digits, eight at a time.
#[inline(always)]
fn parse_long_digits(digits: &[u8]) -> Option<u64> {
    let first = u64::from_le_bytes(*digits.first_chunk()?) ^ ASCII_ZEROS;
    let (leading_digits, words) = digits.as_rchunks::<8>();
    let leading_word = first.unbounded_shl(64 - 8 * leading_digits.len() as u32);
    let mut value = (digits.len() < 20 && is_all_digits(leading_word))
        .then(|| parse_eight_digits(leading_word))?;
    for word in words {
        let word = u64::from_le_bytes(*word) ^ ASCII_ZEROS;
        value = is_all_digits(word).then(|| value * 100_000_000 + parse_eight_digits(word))?;
    }
    Some(value)
}

/// Parses 8 to 19 digits. Returns `None` if there is a leading zero.
#[inline(always)]
pub fn parse_long_integer(text: &[u8]) -> Option<u64> {
    parse_long_digits(text).filter(|_| text[0] != b'0')
}

#[inline(always)]
fn parse_integer_label(text: &[u8]) -> Option<i128> {
    let is_negative = text[0] == b'-';
    let unsigned = &text[usize::from(is_negative || text[0] == b'+')..];
    if matches!(unsigned, [b'0', b'0'..=b'9', ..]) {
        return None;
    }
    let magnitude =
        i128::from(parse_long_digits(unsigned).or_else(|| parse_integral_decimal(unsigned))?);
    let value = if is_negative { -magnitude } else { magnitude };
    (value >= i64::MIN.into()).then_some(value)
}

/// Parses `digits[.digits][e[sign]digits]` exactly, without conversion to a float. Returns `None`
/// unless the value is an integer.
fn parse_integral_decimal(text: &[u8]) -> Option<u64> {
    let count_digits = |text: &[u8]| text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let (integer_part, suffix) = text.split_at(count_digits(text));
    let (fraction, suffix) = match suffix {
        [b'.', suffix @ ..] => suffix.split_at(count_digits(suffix)),
        _ => (&[][..], suffix),
    };
    let exponent = match suffix {
        [] => 0,
        // Text such as 2310009E04 is a gene or well name, not the output of a number formatter.
        [e @ (b'e' | b'E'), exponent_text @ ..]
            if !fraction.is_empty()
                || count_digits(exponent_text) == 0
                || (*e == b'e' && integer_part.len() == 1) =>
        {
            std::str::from_utf8(exponent_text).ok()?.parse::<i8>().ok()?
        }
        _ => return None,
    };
    let integer_digit_count = (integer_part.len() as isize + isize::from(exponent)).max(0) as usize;
    let mut digits = integer_part.iter().chain(fraction).map(|byte| u64::from(byte - b'0'));
    let mut value = 0u64;
    for _ in 0..integer_digit_count {
        value = value.checked_mul(10)?.checked_add(digits.next().unwrap_or(0))?;
    }
    (!integer_part.is_empty() && digits.all(|digit| digit == 0)).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::Label;

    #[test]
    fn parses_integer_formats() {
        for (text, value) in [
            ("2", 2),
            ("2.0", 2),
            ("2e+00", 2),
            ("1e+05", 100_000),
            ("1.5e1", 15),
            ("200e-2", 2),
            ("-6", -6),
            ("123456789", 123_456_789),
            ("1234567890123456", 1_234_567_890_123_456),
            ("9007199254740993", 9_007_199_254_740_993),
            ("9.007199254740993000e+15", 9_007_199_254_740_993),
            ("18446744073709551615", u64::MAX.into()),
            ("-9223372036854775808", i64::MIN.into()),
        ] {
            assert_eq!(Label::parse(text.as_bytes()), Label::Integer(value), "{text}");
        }
    }

    #[test]
    fn parses_non_integers_as_text() {
        for text in ["007", "1.5", "-", "1e", "2E10", "NA", "12345678x", "18446744073709551616"] {
            assert_eq!(Label::parse(text.as_bytes()), Label::Text(text.as_bytes()));
        }
    }
}
