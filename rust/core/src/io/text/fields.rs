//! Splits one line into fields, without SIMD.

use crate::Result;
use crate::error::{bail, quote_text};
use crate::labels::trim_invisible;
use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Delimiter {
    /// Any run of spaces and tabs.
    Whitespace,
    Byte(u8),
}

pub type TextField<'a> = Cow<'a, [u8]>;

impl Delimiter {
    pub fn to_bytes(self) -> [u8; 2] {
        match self {
            Self::Whitespace => *b" \t",
            Self::Byte(byte) => [byte; 2],
        }
    }

    /// Returns the number of fields in `line`, or 1 if its quoting is malformed.
    pub fn count_fields(self, line: &[u8]) -> usize {
        let mut fields = Vec::new();
        self.split_line(line, &mut fields).map_or(1, |()| fields.len())
    }

    /// Replaces the contents of `fields` with the trimmed, unquoted fields of `line`.
    pub fn split_line<'a>(self, mut line: &'a [u8], fields: &mut Vec<TextField<'a>>) -> Result<()> {
        let separators = self.to_bytes();
        let is_separator = |byte: &u8| *byte == separators[0] || *byte == separators[1];
        let is_padding = |byte: &&u8| matches!(byte, b' ' | b'\t') && self != Self::Byte(**byte);
        fields.clear();
        loop {
            line = &line[line.iter().take_while(is_padding).count()..];
            if line.is_empty() && self == Self::Whitespace {
                return Ok(());
            }
            let quoted = match line {
                [b'"', content @ ..] => Some(parse_quoted_field(content)?),
                _ => None,
            };
            let remainder = quoted.as_ref().map_or(line, |(_, remainder)| remainder);
            let len = remainder.iter().position(is_separator).unwrap_or(remainder.len());
            fields.push(match (quoted, trim_invisible(&remainder[..len])) {
                (None, unquoted) => unquoted.into(),
                (Some((field, _)), []) => field,
                (Some(_), trailing_text) => bail!(
                    "expected a delimiter after the closing quote, but found {}",
                    quote_text(trailing_text)
                ),
            });
            match remainder.get(len + 1..) {
                Some(remainder) => line = remainder,
                None => return Ok(()),
            }
        }
    }
}

/// Parses `text`, which follows an opening quote. Returns the unescaped field and the text after
/// the closing quote.
fn parse_quoted_field(text: &[u8]) -> Result<(TextField<'_>, &[u8])> {
    let (mut start, mut unescaped) = (0, Vec::new());
    while let Some(offset) = memchr::memchr(b'"', &text[start..]).map(|offset| start + offset) {
        if text.get(offset + 1) == Some(&b'"') {
            unescaped.extend(&text[start..=offset]);
            start = offset + 2;
        } else if start == 0 {
            return Ok((trim_invisible(&text[..offset]).into(), &text[offset + 1..]));
        } else {
            unescaped.extend(&text[start..offset]);
            return Ok((trim_invisible(&unescaped).to_vec().into(), &text[offset + 1..]));
        }
    }
    bail!("a quoted field has no closing quote on this line; fields cannot contain line breaks")
}

/// Returns the comment character (`#` or `%`) that starts `line`, if any.
pub fn get_comment_prefix(line: &[u8]) -> Option<u8> {
    trim_invisible(line).first().copied().filter(|byte| matches!(byte, b'#' | b'%'))
}

pub fn strip_comment_prefix(line: &[u8]) -> &[u8] {
    &line[line.iter().take_while(|byte| b"#% ".contains(byte)).count()..]
}

pub fn decode_utf8(field: &[u8]) -> Result<String> {
    match std::str::from_utf8(field) {
        Ok(text) => Ok(text.to_owned()),
        Err(_) => bail!("{} is not valid UTF-8; save the file as UTF-8", quote_text(field)),
    }
}

/// Returns whether `line` contains only delimiters, quotes and whitespace, as an empty spreadsheet
/// row does.
pub fn is_blank(line: &[u8]) -> bool {
    trim_invisible(line).iter().all(|byte| b" \t,;|\"\x1a".contains(byte))
}
