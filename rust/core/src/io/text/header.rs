//! Detects the header of a table and the offset at which its data rows start.

use super::chunks::ParseError;
use super::fields::{Delimiter, strip_comment_prefix};
use super::head::{FileHead, MAX_TITLE_ROWS, TextRow, split_row};
use crate::Result;
use crate::error::quote_text;
use crate::io::schema::make_ambiguous_flag_error;
use crate::io::schema::names::{
    find_directional_names, find_named_endpoints, is_weight_name, normalize_name, split_words,
};
use crate::io::schema::values::{
    is_default_index, is_fraction, is_number, is_numeric_column, is_text, parse_integer,
};
use crate::io::{ColumnSelector, ReadOptions, WeightSelector};
use itertools::Itertools;

/// With fewer rows, an isolated or out-of-order first edge is not evidence of a header.
const MIN_INFORMATIVE_ROWS: usize = 10;

/// The column names of a table and the position of its data rows.
pub struct HeaderInfo {
    /// The column names, or an empty list if there is no header.
    pub names: TextRow,
    /// The index of the first data row in [`FileHead::rows`].
    pub first_row_index: usize,
    /// The byte offset at which parsing starts.
    pub body_offset: usize,
    pub title: Option<String>,
}

fn iter_column(rows: &[TextRow], column: usize) -> impl Iterator<Item = &str> + Clone {
    rows.iter().map(move |row| row.get(column).map_or("", String::as_str))
}

/// Returns the stem of `name`. For example, `node3` and `node4` both have the stem `node`.
fn strip_trailing_digits(name: &str) -> &str {
    name.trim_end_matches(|last: char| last.is_ascii_digit())
}

/// Returns whether `names` contains recognised column names that do not resemble the labels in the
/// other `rows`.
fn has_known_names(names: &TextRow, rows: &[TextRow], options: &ReadOptions) -> bool {
    let weight =
        if let WeightSelector::Column(column) = &options.weight { Some(column) } else { None };
    let is_requested = |column: &ColumnSelector| match column {
        ColumnSelector::Name(requested) => {
            names.iter().any(|name| name.eq_ignore_ascii_case(requested))
        }
        ColumnSelector::Index(_) => false,
    };
    let differ_from_labels = |endpoint_columns: [usize; 2]| {
        // If other labels are `nodeC` and `nodeD`, the row `nodeA nodeB` is an edge.
        let letter_stem = names[endpoint_columns[0]]
            .strip_suffix(['A', 'a'])
            .filter(|stem| names[endpoint_columns[1]].starts_with(stem));
        let has_same_stem = |label: &str| {
            endpoint_columns
                .iter()
                .any(|&index| strip_trailing_digits(&names[index]) == strip_trailing_digits(label))
                || letter_stem
                    .is_some_and(|stem| label.starts_with(stem) && label.len() == stem.len() + 1)
        };
        let other_rows = rows.iter().filter(|row| *row != names);
        !other_rows
            .flat_map(|row| endpoint_columns.iter().filter_map(|&index| row.get(index)))
            .any(|label| has_same_stem(label))
    };
    // If other labels are `src_b` and `dst_c`, the row `src_a dst_a` is an edge.
    let has_distinct_affixes = |columns: [usize; 2]| {
        let other_rows = || rows.iter().filter(|row| *row != names);
        let has_common_word = |column: usize| {
            let words = split_words(&names[column]);
            other_rows()
                .filter_map(|row| row.get(column))
                .any(|label| split_words(label).iter().any(|word| words.contains(word)))
        };
        !columns.into_iter().all(has_common_word) && differ_from_labels(columns)
    };
    !names.iter().all(|name| is_number(name))
        && (options
            .columns
            .iter()
            .flatten()
            .chain(weight)
            .chain(options.windows.iter().map(|windows| &windows.column))
            .chain(options.id_columns.iter().flatten())
            .any(is_requested)
            || names.iter().skip(2).any(|name| is_weight_name(name))
            || find_named_endpoints(names, false).is_some_and(differ_from_labels)
            || find_directional_names(names).is_some_and(has_distinct_affixes))
}

/// Returns whether the value types identify `names` as a header: text above a numeric column,
/// pandas' default names `0, 1` above text, or an empty name above an index column.
fn is_header_by_type(names: &TextRow, data_rows: &[TextRow]) -> bool {
    let is_numeric = |column: usize| is_numeric_column(iter_column(data_rows, column));
    let has_default_names = |start: usize| {
        names.len() >= start + 2
            && names[start] == "0"
            && is_default_index(names[start..].iter().map(String::as_str))
    };
    let has_index_column =
        names.len() > 2 && names[0].is_empty() && !iter_column(data_rows, 0).any(str::is_empty);
    let has_text_above_numbers =
        (0..names.len()).any(|column| is_text(&names[column]) && is_numeric(column));
    let has_text_endpoints = !data_rows.is_empty()
        && iter_column(data_rows, 0).chain(iter_column(data_rows, 1)).all(is_text);
    (has_index_column && (!data_rows.is_empty() || names.len() > 3))
        || (has_default_names(0) && has_text_endpoints)
        || (has_text_above_numbers && !names.iter().any(|name| is_number(name)))
}

/// Returns whether the first row has text in `columns` whose stems occur in no later row.
pub fn has_distinct_stems(rows: &[TextRow], columns: [usize; 2]) -> bool {
    let has_distinct_stem = |name: &String| {
        let mut labels = columns.iter().flat_map(|&column| iter_column(&rows[1..], column));
        is_text(name)
            && !labels.any(|label| strip_trailing_digits(label) == strip_trailing_digits(name))
    };
    rows.len() > MIN_INFORMATIVE_ROWS
        && columns.iter().all(|&column| rows[0].get(column).is_some_and(has_distinct_stem))
}

/// Returns whether the endpoints in the first row differ in character classes from every later
/// label, as `cause` differs from `TP53`.
fn has_distinct_style(rows: &[TextRow], endpoint_columns: [usize; 2]) -> bool {
    let classify_label = |label: &str| {
        let predicates = [char::is_numeric, char::is_lowercase, char::is_uppercase];
        (predicates.map(|predicate| label.contains(predicate)), label.chars().count() == 1)
    };
    let classify_rows = |rows| {
        endpoint_columns
            .into_iter()
            .flat_map(move |column| iter_column(rows, column))
            .map(classify_label)
    };
    rows.len() > 3
        && endpoint_columns.iter().flat_map(|&column| iter_column(&rows[..1], column)).all(is_text)
        && !classify_rows(&rows[..1]).any(|style| classify_rows(&rows[1..]).contains(&style))
}

/// Returns whether the first row is pandas' default header `0,1` and not an edge.
///
/// An edge list that starts with the edge `0,1` is normally sorted, or numbers its vertices in
/// order of first appearance.
fn is_numbered_header(rows: &[TextRow]) -> bool {
    let (first_row, data_rows) = (&rows[0], &rows[1..]);
    if first_row[0] != "0"
        || !is_default_index(first_row.iter().map(String::as_str))
        || data_rows.len() < MIN_INFORMATIVE_ROWS
    {
        return false;
    }
    let edges = iter_column(rows, 0).zip(iter_column(rows, 1));
    let edges =
        edges.filter_map(|(from, to)| parse_integer(from).zip(parse_integer(to))).collect_vec();
    type Edge = (i128, i128);
    let sort_keys: [fn(&Edge) -> i128; 3] =
        [|edge| edge.0, |edge| edge.1, |edge| edge.0.min(edge.1)];
    let is_sorted = sort_keys.iter().any(|key| {
        5 * edges.iter().map(key).tuple_windows().filter(|(a, b)| a > b).count() < edges.len()
    });
    let mut vertex_ids = edges.iter().flat_map(|&(from, to)| [from.min(to), from.max(to)]);
    let max_sequential_id =
        vertex_ids.try_fold(0, |max_id, id| (id <= max_id + 1).then_some(id.max(max_id)));
    let is_only_duplicate =
        data_rows[0].get(..2) == first_row.get(..2) && edges.iter().skip(1).all_unique();
    let has_fractional_weights = first_row.len() > 2 && iter_column(data_rows, 2).all(is_fraction);
    is_only_duplicate || has_fractional_weights || !(is_sorted || max_sequential_id.is_some())
}

/// Returns an ambiguity error if the first row has no recognised column names but differs in format
/// from the following edges.
pub fn validate_first_edge(
    rows: &[TextRow],
    endpoint_columns: [usize; 2],
    delimiter: Delimiter,
) -> Result<()> {
    if has_distinct_style(rows, endpoint_columns)
        || (delimiter != Delimiter::Whitespace && is_numbered_header(rows))
    {
        let [from, to] = endpoint_columns
            .map(|column| quote_text(iter_column(rows, column).next().unwrap_or_default()));
        let message = format!(
            "the first row ({from}, {to}) differs in format from the following edges and may be a header"
        );
        return Err(make_ambiguous_flag_error(
            "header",
            ["if it is a header", "if it is an edge"],
            message,
        ));
    }
    Ok(())
}

impl FileHead<'_> {
    /// Detects a header with a comment prefix, such as SNAP's `# FromNodeId ToNodeId`.
    fn detect_commented_header(
        &self,
        options: &ReadOptions,
    ) -> Result<Option<TextRow>, ParseError> {
        let (rows, is_numeric) = (&self.rows, !is_text(&self.rows[0][0]));
        let candidates = self.comments.last().into_iter().flat_map(|&(_, line)| {
            [self.delimiter, Delimiter::Whitespace]
                .map(|delimiter| split_row(strip_comment_prefix(line), delimiter))
        });
        let is_known = |names: &TextRow| {
            find_named_endpoints(names, is_numeric).is_some()
                || has_known_names(names, rows, options)
        };
        if let Some(names) = candidates.filter(|names| names.len() == rows[0].len()).find(is_known)
        {
            return Ok(Some(names));
        }
        // With a whitespace delimiter, any prose comment could match the field count by
        // coincidence.
        let Some((offset, line, names)) =
            self.find_header_comment().filter(|_| self.delimiter != Delimiter::Whitespace)
        else {
            return Ok(None);
        };
        let has_paired_suffixes =
            [["1", "2"], ["a", "b"]].iter().any(|[first_suffix, second_suffix]| {
                normalize_name(&names[0]).strip_suffix(first_suffix).is_some_and(|stem| {
                    normalize_name(&names[1]) == format!("{stem}{second_suffix}")
                })
            });
        let is_prose = line.get(1) == Some(&b' ') && has_distinct_stems(rows, [0, 1]);
        match options.header {
            Some(true) => Ok((!is_prose).then_some(names)),
            _ if has_paired_suffixes
                || (is_header_by_type(&names, rows)
                    && names.iter().all(|name| !name.is_empty())) =>
            {
                Ok(Some(names))
            }
            _ if is_numeric => Ok(None),
            _ => {
                let message =
                    format!("{} could be a comment, a header or an edge", quote_text(line));
                Err(ParseError::Line(
                    offset,
                    make_ambiguous_flag_error(
                        "header",
                        ["if it is not an edge", "if it is an edge"],
                        message,
                    ),
                ))
            }
        }
    }

    pub fn detect_header(&self, options: &ReadOptions) -> Result<HeaderInfo, ParseError> {
        let (rows, title_row_count) = (&self.rows, self.title_row_count);
        let is_named_header = |&index: &usize| {
            // More than two preceding rows with the header's field count are edges, not a title.
            rows[..index].iter().filter(|row| row.len() == rows[index].len()).count() <= 2
                && has_known_names(&rows[index], rows, options)
        };
        let (mut header, mut commented_names) = (None, None);
        if options.header != Some(false) {
            header = (0..rows.len().min(MAX_TITLE_ROWS)).find(is_named_header);
            header =
                header.or(is_header_by_type(&rows[title_row_count], &rows[title_row_count + 1..])
                    .then_some(title_row_count));
            if header.is_none() && title_row_count == 0 {
                commented_names = self.detect_commented_header(options)?;
            }
            header = header
                .or((options.header.is_some() && commented_names.is_none())
                    .then_some(title_row_count));
        }
        let (preamble_row_count, first_row_index) =
            (header.unwrap_or(title_row_count), header.map_or(title_row_count, |index| index + 1));
        let body_offset = match header {
            Some(index) => self.lines[index].0 + self.lines[index].1.len(),
            // A comment before the first row may itself be a row, so let the row parser check it.
            None if commented_names.is_none() && title_row_count == 0 => 0,
            None => self.lines[first_row_index].0,
        };
        let mut names =
            header.map(|index| rows[index].clone()).or(commented_names).unwrap_or_default();
        if self.has_row_names(&names, first_row_index) {
            names.insert(0, String::new());
        }
        let title = (preamble_row_count > 0)
            .then(|| quote_text(rows[..preamble_row_count].concat().join(" ")));
        Ok(HeaderInfo { names, first_row_index, body_offset, title })
    }

    /// Returns whether the data rows start with R's row names, for which `write.table` writes no
    /// column name.
    fn has_row_names(&self, names: &TextRow, first_row_index: usize) -> bool {
        let rows = &self.rows[first_row_index..];
        let has_row_numbers = || {
            is_default_index(iter_column(rows, 0))
                && rows[0][0] == "1"
                && self.delimiter != Delimiter::Byte(b',')
        };
        !names.is_empty()
            && rows.first().is_some_and(|row| row.len() == names.len() + 1)
            && ((self.lines[first_row_index].1.starts_with(b"\"") && is_number(&rows[0][0]))
                || has_row_numbers())
    }
}
