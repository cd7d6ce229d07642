//! Splits the first lines of a table into comments, title rows and sample rows.

use super::chunks::split_lines;
use super::delimiter::{detect_delimiter, strip_annotation};
use super::fields::{Delimiter, get_comment_prefix, is_blank, strip_comment_prefix};
use crate::io::schema::values::is_text;
use itertools::Itertools;

pub const MAX_SAMPLE_ROWS: usize = 50;
/// The number of leading rows that are searched for a header. Rows above the header are a title.
pub const MAX_TITLE_ROWS: usize = 12;

pub type TextRow = Vec<String>;

/// A sample of the first lines of a file.
pub struct FileHead<'a> {
    pub delimiter: Delimiter,
    /// The first non-comment lines, each with its byte offset.
    pub lines: Vec<(usize, &'a [u8])>,
    /// The fields of each of `lines`, without trailing empty fields.
    pub rows: Vec<TextRow>,
    /// The comment lines before the first of `lines`, each with its byte offset.
    pub comments: Vec<(usize, &'a [u8])>,
    /// Whether labels start with `#`, as hashtags do.
    pub has_hashtags: bool,
    /// The number of leading title rows, which contain text and differ from the table in field
    /// count.
    pub title_row_count: usize,
}

pub fn has_enough_rows(text: &[u8]) -> bool {
    split_lines(text)
        .filter(|(_, line)| get_comment_prefix(line).is_none() && !is_blank(line))
        .nth(3)
        .is_some()
}

fn contains_hashtag_labels(text: &[u8]) -> bool {
    let sample = || split_lines(text).take(MAX_SAMPLE_ROWS).map(|(_, line)| line);
    let has_hashtag_target = |line: &[u8]| {
        let mut tokens =
            line.split(|byte| b" \t,;".contains(byte)).filter(|token| !token.is_empty());
        tokens.next().is_some_and(|first| first != b"#" && first[0] != b'%')
            && matches!(tokens.next(), Some([b'#', next, ..]) if *next != b'#')
    };
    let is_numeric = |line: &[u8]| line[0].is_ascii_digit() && !line.contains(&b'#');
    sample().any(has_hashtag_target) && !sample().any(is_numeric)
}

/// Returns the fields of `line` without trailing empty fields. The result has at least one field.
pub fn split_row(line: &[u8], delimiter: Delimiter) -> TextRow {
    let mut fields = Vec::new();
    if delimiter.split_line(strip_annotation(line), &mut fields).is_err() {
        fields = vec![line.into()];
    }
    let len = fields.iter().rposition(|field| !field.is_empty()).map_or(1, |index| index + 1);
    fields.resize(len, Default::default());
    fields.iter().map(|field| String::from_utf8_lossy(field).into_owned()).collect()
}

impl<'a> FileHead<'a> {
    /// Samples `text`, detecting the delimiter if none is given. Returns `None` if `text` contains
    /// only comments.
    pub fn new(text: &'a [u8], delimiter: Option<Delimiter>) -> Option<Self> {
        let has_hashtags = contains_hashtag_labels(text);
        let non_blank_lines = || split_lines(text).filter(|(_, line)| !is_blank(line));
        let first_row = non_blank_lines()
            .find(|(_, line)| get_comment_prefix(line).is_none())
            .map_or(&[][..], |first_row| first_row.1);
        // A matrix row label such as `% fat` is not a comment if it is also a column label.
        let is_column_label = |line: &[u8]| {
            let [label, first_row] =
                [line, first_row].map(|line| line.split(|byte| b",;\t".contains(byte)));
            label.take(1).any(|label| first_row.clone().contains(label))
        };
        let is_row = |line: &[u8]| match get_comment_prefix(line) {
            Some(b'#') if has_hashtags => !matches!(line.trim_ascii(), [_] | [_, b' ', ..]),
            prefix => prefix.is_none() || is_column_label(line),
        };
        let lines: Vec<_> =
            non_blank_lines().filter(|(_, line)| is_row(line)).take(MAX_SAMPLE_ROWS).collect();
        let comments = non_blank_lines().take_while(|(_, line)| !is_row(line)).collect();
        let line_texts: Vec<_> = lines.iter().map(|&(_, line)| line).collect();
        let delimiter = (!lines.is_empty())
            .then(|| delimiter.unwrap_or_else(|| detect_delimiter(&line_texts)))?;
        let rows: Vec<_> = line_texts.iter().map(|line| split_row(line, delimiter)).collect();
        let mut field_counts: Vec<_> = line_texts
            .iter()
            .rev()
            .take(5)
            .map(|line| delimiter.count_fields(strip_annotation(line)))
            .collect();
        field_counts.sort_unstable();
        let median_field_count = field_counts[field_counts.len() / 2];
        let is_title = |&index: &usize| {
            let field_count = delimiter.count_fields(strip_annotation(line_texts[index]));
            let has_table_shape = (field_count == median_field_count
                || (field_count + 1 == median_field_count && median_field_count > 2))
                && rows[index].len() > 1;
            !has_table_shape && rows[index].iter().any(|field| is_text(field))
        };
        let title_row_count = (0..rows.len().min(MAX_TITLE_ROWS)).take_while(is_title).count();
        let title_row_count =
            if title_row_count + 1 < rows.len() && title_row_count < MAX_TITLE_ROWS {
                title_row_count
            } else {
                0
            };
        Some(Self { delimiter, lines, rows, comments, has_hashtags, title_row_count })
    }

    /// Finds the last of `comments` that has the same field count as the first row. Returns its
    /// offset, its text, and its fields without the comment prefix.
    pub fn find_header_comment(&self) -> Option<(usize, &'a [u8], TextRow)> {
        let (first_line, field_count) = (self.lines[0].1, self.rows[0].len());
        self.comments.iter().rev().find_map(|&(offset, line)| {
            let names = split_row(strip_comment_prefix(line), self.delimiter);
            let has_row_shape = names.len() == field_count
                || names.len() == self.delimiter.count_fields(first_line);
            (has_row_shape && names.len() > 1).then_some((offset, line, names))
        })
    }
}
