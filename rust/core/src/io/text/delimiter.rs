//! Detects the field delimiter.

use super::fields::{Delimiter, TextField};
use crate::io::schema::values::parse_number;

/// The number of lines from each end of the sample that are used to detect the delimiter.
const DETECTION_LINE_COUNT: usize = 12;

/// Returns `line` without a trailing networkx attribute dictionary or a comment after the
/// endpoints.
pub fn strip_annotation(line: &[u8]) -> &[u8] {
    let starts = (1..line.len()).filter(|&offset| {
        matches!(line[offset], b'{' | b'#') && b" \t,;|".contains(&line[offset - 1])
    });
    let is_annotation = |offset: &usize| {
        let words =
            line[..*offset].split(|byte| b" \t,;|".contains(byte)).filter(|word| !word.is_empty());
        let has_opening_token =
            matches!(line[*offset..], [b'{', b'}' | b'\'', ..] | [b'#', b' ', ..]);
        has_opening_token
            && words.count() >= 2
            && line[..*offset].iter().filter(|&&byte| byte == b'"').count() % 2 == 0
    };
    starts.into_iter().take(8).find(is_annotation).map_or(line, |offset| &line[..offset - 1])
}

/// Returns the rows of `lines` that have the most common field count, which is at least 2.
fn split_consistent_rows<'a>(delimiter: Delimiter, lines: &[&'a [u8]]) -> Vec<Vec<TextField<'a>>> {
    let mut rows: Vec<_> = (lines.iter())
        .filter(|line| delimiter.to_bytes().iter().any(|byte| line.contains(byte)))
        .filter_map(|line| {
            let mut fields = Vec::new();
            delimiter.split_line(line, &mut fields).ok()?;
            (fields.iter().filter(|field| !field.is_empty()).count() >= 2).then_some(fields)
        })
        .collect();
    let count_rows =
        |&field_count: &usize| rows.iter().filter(|row| row.len() == field_count).count();
    let field_count = rows.iter().map(Vec::len).max_by_key(count_rows);
    rows.retain(|row| Some(row.len()) == field_count);
    rows
}

/// Returns whether `delimiter` appears to be part of a label, a number or another delimiter.
fn is_implausible_split(delimiter: Delimiter, row: &[TextField]) -> bool {
    let [first, second, ..] = row else {
        return true;
    };
    let [first_tokens, second_tokens] = [first, second].map(|field| {
        field.split(|&byte| byte == b' ').filter(|token| !token.is_empty()).collect::<Vec<_>>()
    });
    let is_number = |token: &&[u8]| parse_number(token).is_some_and(f64::is_finite);
    match delimiter {
        Delimiter::Whitespace => {
            first.ends_with(b",") || first.ends_with(b";") || matches!(second[..], [b',' | b';'])
        }
        Delimiter::Byte(_)
            if [&first_tokens, &second_tokens]
                .iter()
                .any(|tokens| tokens.len() >= 2 && tokens.iter().all(is_number)) =>
        {
            true
        }
        // In `sp|P04637 sp|P38398`, each `|` is part of a label.
        Delimiter::Byte(b'|') => {
            let middle = &row[row.len() / 2];
            row.len() % 2 == 1
                && middle.iter().any(u8::is_ascii_whitespace)
                && row.iter().filter(|field| field.iter().any(u8::is_ascii_whitespace)).count() == 1
        }
        // In `a b 0,5`, the comma is a decimal separator.
        Delimiter::Byte(b',') => {
            first_tokens.len() >= 3
                && first_tokens.last().is_some_and(is_number)
                && is_number(&&second[..])
        }
        Delimiter::Byte(b';') => {
            first
                .array_windows()
                .filter(|&&[byte, next_byte]| byte == b',' && next_byte != b' ')
                .count()
                >= 2
        }
        Delimiter::Byte(_) => false,
    }
}

fn is_plausible(delimiter: Delimiter, rows: &[Vec<TextField>]) -> bool {
    // Repeated tabs align columns only if they occur in every row. Otherwise they enclose an empty
    // field.
    let is_alignment = delimiter == Delimiter::Byte(b'\t')
        && rows.iter().all(|row| row[1].is_empty() && !row[0].is_empty());
    let implausible_count = rows.iter().filter(|row| is_implausible_split(delimiter, row)).count();
    !is_alignment && 2 * implausible_count < rows.len()
}

/// Returns the plausible delimiter that gives the most `lines` the same field count.
pub fn detect_delimiter(lines: &[&[u8]]) -> Delimiter {
    let boundary_lines = lines.iter().enumerate().filter(|(index, _)| {
        *index < DETECTION_LINE_COUNT || index + DETECTION_LINE_COUNT >= lines.len()
    });
    let sample: Vec<_> = boundary_lines.map(|(_, line)| strip_annotation(line)).collect();
    let delimiters = b"\t;,|".map(Delimiter::Byte).into_iter().chain([Delimiter::Whitespace]);
    let candidates = delimiters
        .map(|delimiter| (delimiter, split_consistent_rows(delimiter, &sample)))
        .filter(|(delimiter, rows)| is_plausible(*delimiter, rows));
    // `min_by_key` returns the first of tied candidates, so their order sets the priority.
    let best = candidates.min_by_key(|(_, rows)| std::cmp::Reverse(rows.len()));
    best.map_or(Delimiter::Whitespace, |(delimiter, _)| delimiter)
}
