//! Detects whether a table is a matrix, and whether it has row and column labels.

use super::errors::make_ambiguous_flag_error;
use super::names::{find_named_endpoints, is_index_name, is_weight_name};
use super::values::{
    is_default_index, is_fraction, is_number, is_text, parse_integer, parse_number,
};
use crate::error::bail;
use crate::io::{InputFormat, ReadOptions};
use crate::{Error, ErrorKind, Hint, Result};
use itertools::Itertools;

/// A square numeric table up to this dimension could also be an edge list.
const MAX_AMBIGUOUS_SIZE: usize = 4;
/// A numeric table with more columns is not an edge list, unless its endpoint columns are named.
const MAX_EDGE_LIST_COLUMNS: usize = 8;
/// The number of leading rows and columns that are inspected to classify the entries.
pub const PREVIEW_SIZE: usize = 12;

/// Whether a matrix has labels in its first row, and in its first column.
#[derive(Clone, Copy, Debug, Default)]
pub struct HeaderPresence {
    pub has_column_labels: bool,
    pub has_row_labels: bool,
}

/// The dimensions and leading rows of a table. `rows` starts with the header row, if any, and its
/// first row must contain every field.
pub struct TableShape<'a> {
    pub rows: &'a [Vec<String>],
    pub column_count: usize,
    /// The total number of rows, if known.
    pub row_count: Option<usize>,
    pub header: Option<bool>,
    /// Whether the first column is a data frame's index.
    pub has_index: bool,
}

struct EntryProperties {
    is_binary: bool,
    /// Whether the diagonal is zero.
    is_hollow: bool,
    is_symmetric: bool,
}

pub fn make_not_square_error(row_count: usize, column_count: usize) -> Error {
    let dimension = (2 * column_count.max(row_count)).isqrt();
    let is_vectorised = dimension > MAX_AMBIGUOUS_SIZE
        && dimension * (dimension + 1) == 2 * column_count.max(row_count);
    let advice =
        "; if it contains vectorised connectomes, convert each to a matrix with scipy's squareform";
    let hints = vec![
        Hint::new("columns").with_suffix("if each row is an edge"),
        Hint::new("bipartite")
            .with_value("True")
            .with_suffix("if rows and columns are different vertices"),
    ];
    let advice = if is_vectorised { advice } else { "" };
    let message = format!(
        "a table of {row_count} rows and {column_count} columns is not a square matrix{advice}"
    );
    Error::input(ErrorKind::Ambiguous, hints, message)
}

fn report_ambiguous_format<T>() -> Result<T> {
    let [matrix, edges] =
        ["\"matrix\"", "\"edgelist\""].map(|name| Hint::new("format").with_value(name));
    bail!(Ambiguous, [matrix, edges], "the table could be an adjacency matrix or an edge list")
}

fn are_unique_integers<'a>(mut fields: impl Iterator<Item = &'a str> + Clone) -> bool {
    fields.clone().all_unique() && fields.all(|field| parse_integer(field).is_some())
}

impl TableShape<'_> {
    fn get_field(&self, row: usize, column: usize) -> &str {
        self.rows[row].get(column).map_or("", String::as_str)
    }

    fn iter_first_row(&self, start_column: usize) -> impl Iterator<Item = &str> + Clone {
        (start_column..self.column_count).map(|column| self.get_field(0, column))
    }

    fn iter_column(&self, column: usize, start_row: usize) -> impl Iterator<Item = &str> + Clone {
        (start_row..self.rows.len().min(PREVIEW_SIZE)).map(move |row| self.get_field(row, column))
    }

    /// Returns whether the fields of `column` below `header_row` are distinct and all occur in
    /// `header_row`.
    fn has_matching_labels(&self, header_row: usize, column: usize) -> bool {
        let mut labels = self.iter_column(column, header_row + 1);
        labels.clone().all_unique()
            && labels.all(|label| self.rows[header_row].iter().any(|name| name == label))
    }

    /// Returns whether the header names two endpoint columns that contain no fractions. Short names
    /// such as `i` and `j` count only in the first two columns.
    fn has_integer_endpoints(&self) -> bool {
        let is_leading = find_named_endpoints(&self.rows[0], true) == Some([0, 1]);
        find_named_endpoints(&self.rows[0], is_leading).is_some_and(|columns| {
            !columns.into_iter().flat_map(|column| self.iter_column(column, 1)).any(is_fraction)
        })
    }

    /// Classifies the entries in the top-left preview, excluding the labels given by `headers`.
    fn classify_entries(&self, headers: HeaderPresence) -> EntryProperties {
        let row_offset = usize::from(headers.has_column_labels);
        let column_offset = usize::from(headers.has_row_labels);
        let (row_count, column_count) = (
            self.rows.len().min(PREVIEW_SIZE) - row_offset,
            self.column_count.min(PREVIEW_SIZE) - column_offset,
        );
        let entry = |(row, column)| {
            parse_number(self.get_field(row_offset + row, column_offset + column))
                .filter(|value| !value.is_nan())
        };
        let positions = || (0..row_count).cartesian_product(0..column_count);
        let is_binary = positions().filter_map(entry).all(|value| value == 0.0 || value == 1.0);
        let is_hollow = positions()
            .filter(|(row, column)| row == column)
            .filter_map(entry)
            .all(|value| value == 0.0);
        let is_symmetric = positions()
            .all(|(i, j)| j >= row_count || i >= column_count || entry((i, j)) == entry((j, i)));
        EntryProperties { is_binary, is_hollow, is_symmetric }
    }

    /// Returns the label positions that leave a square matrix, if any, and whether those labels are
    /// ambiguous because they are numbers that could be entries.
    fn infer_square_headers(&self, row_count: usize) -> Result<Option<(HeaderPresence, bool)>> {
        let corner = self.get_field(0, 0);
        let has_column_labels = self.header.unwrap_or_else(|| self.iter_first_row(1).any(is_text));
        let has_row_labels = self.has_index
            || (has_column_labels && is_index_name(corner))
            || self.iter_column(0, 1).any(is_text);
        let may_have_header = self.header != Some(false);
        let extra_row_count = row_count as isize - self.column_count as isize;
        let (has_column_labels, has_row_labels, is_ambiguous) = match extra_row_count {
            1 if !has_row_labels
                && (has_column_labels
                    || (may_have_header && are_unique_integers(self.iter_first_row(0)))) =>
            {
                (true, false, !has_column_labels)
            }
            -1 if !has_column_labels
                && (has_row_labels || are_unique_integers(self.iter_column(0, 0))) =>
            {
                (false, true, !has_row_labels)
            }
            0 if may_have_header && (has_column_labels || has_row_labels || is_text(corner)) => {
                let is_ambiguous = !(has_row_labels || self.has_matching_labels(0, 0));
                return Ok((!is_ambiguous || are_unique_integers(self.iter_column(0, 1)))
                    .then_some((
                        HeaderPresence { has_column_labels: true, has_row_labels: true },
                        is_ambiguous,
                    )));
            }
            0 if !has_row_labels => {
                let has_integer_labels = may_have_header
                    && are_unique_integers(self.iter_first_row(1))
                    && self.has_matching_labels(0, 0);
                let is_ascending = has_integer_labels
                    && self.column_count > MAX_AMBIGUOUS_SIZE
                    && self.iter_first_row(1).map(parse_integer).is_sorted();
                if is_ascending && is_number(corner) {
                    let message = "the first row and column of the matrix are ascending integers, which could be labels or entries";
                    return Err(make_ambiguous_flag_error(
                        "header",
                        ["if they are labels", "if they are entries"],
                        message,
                    ));
                }
                // A missing top-left field indicates either labels or a matrix with a missing
                // diagonal.
                let has_labels = may_have_header
                    && !is_number(corner)
                    && are_unique_integers(self.iter_first_row(1))
                    && (is_ascending
                        || (has_integer_labels && corner.is_empty())
                        || is_number(self.get_field(1, 1)));
                (has_labels, has_labels, false)
            }
            _ => return Ok(None),
        };
        Ok(Some((HeaderPresence { has_column_labels, has_row_labels }, is_ambiguous)))
    }

    /// Infers the label positions of a biadjacency matrix.
    fn infer_rectangle_headers(&self) -> HeaderPresence {
        let corner = self.get_field(0, 0);
        let has_label_corner =
            corner.is_empty() || (is_text(corner) && !self.iter_column(0, 1).any(is_text));
        let has_default_names = [0, 1].iter().any(|&start_column| {
            self.column_count > start_column + 2
                && is_default_index(self.iter_first_row(start_column))
        });
        let has_column_labels = self.header.unwrap_or(
            has_label_corner || has_default_names || self.iter_first_row(1).any(is_text),
        );
        let is_ascending_or_binary = self.iter_column(0, 1).map(parse_integer).is_sorted()
            || self
                .classify_entries(HeaderPresence { has_column_labels, has_row_labels: true })
                .is_binary;
        let has_integer_labels = has_column_labels
            && self.rows.len() > 3
            && are_unique_integers(self.iter_column(0, 1))
            && is_ascending_or_binary;
        let has_row_labels = self.has_index
            || is_index_name(corner)
            || has_integer_labels
            || self.iter_column(0, 1).any(is_text);
        HeaderPresence { has_column_labels, has_row_labels }
    }

    fn validate_label_position(&self) -> Result<()> {
        let number_count =
            self.rows[self.rows.len() - 1].iter().filter(|field| is_number(field)).count();
        for (header_row, column) in (0..2).cartesian_product([1, self.column_count - 1]) {
            if self.rows.len() > header_row + 3
                && number_count >= 3
                && self.iter_column(column, header_row + 1).all(is_text)
                && self.has_matching_labels(header_row, column)
            {
                bail!(
                    "the matrix has row labels in column {column} (counting from 0); row labels must come first, below a single header row"
                );
            }
        }
        Ok(())
    }

    /// Returns the label positions of a matrix, or `None` for an edge list.
    ///
    /// If `row_count` is unknown, `Some` is provisional: the caller must parse the rows as a matrix
    /// and call this method again with their count.
    pub fn detect_matrix(&self, options: &ReadOptions) -> Result<Option<HeaderPresence>> {
        let is_declared_matrix = options.format == Some(InputFormat::Matrix);
        if !is_declared_matrix && (options.format.is_some() || options.columns.is_some()) {
            return Ok(None);
        }
        if self.rows.len() < 2 || self.column_count < 2 {
            return if is_declared_matrix {
                Err(make_not_square_error(self.rows.len(), self.column_count))
            } else {
                Ok(None)
            };
        }
        self.validate_label_position()?;
        let has_text_labels = self.has_matching_labels(0, 0) && self.iter_column(0, 1).all(is_text);
        let is_numeric = !(1..self.column_count.min(PREVIEW_SIZE))
            .any(|column| self.iter_column(column, 1).any(is_text));
        // A labelled matrix with non-numeric entries is still a matrix, so that the error reports
        // those entries.
        let has_invalid_entries =
            has_text_labels && self.rows.len() > 3 && self.iter_column(1, 1).any(is_number);
        if !(is_declared_matrix || is_numeric || has_invalid_entries)
            || self.iter_column(0, 0).all(str::is_empty)
        {
            return Ok(None);
        }
        let corner = self.get_field(0, 0);
        let has_endpoint_names = !(has_text_labels && self.column_count > MAX_EDGE_LIST_COLUMNS)
            && find_named_endpoints(&self.rows[0], true).is_some();
        // In a cross-tabulation that lacks some rows and columns, at least one label is both a row
        // label and a column label.
        let has_corner_name = (self.header == Some(true) || is_text(corner))
            && !(is_index_name(corner) || is_default_index(self.iter_first_row(0)));
        let is_row_and_column_label = |label: &str| {
            ((has_corner_name && !has_endpoint_names) || is_text(label))
                && self.iter_first_row(1).contains(&label)
        };
        let is_cross_tabulation = (self.column_count > 2 || self.has_index)
            && self.iter_column(0, 1).any(is_row_and_column_label);
        let must_be_matrix = is_declared_matrix
            || is_cross_tabulation
            || (self.column_count > MAX_EDGE_LIST_COLUMNS && !has_endpoint_names);
        let Some(row_count) = self.row_count else {
            let may_be_square = self.rows.len() <= self.column_count + 1;
            return match must_be_matrix || may_be_square {
                true => Ok(Some(HeaderPresence::default())),
                false => self.detect_narrow_biadjacency(options, has_endpoint_names),
            };
        };
        if let Some((headers, is_ambiguous)) =
            self.infer_square_headers(row_count)?.filter(|_| !options.bipartite)
        {
            let column_offset = usize::from(headers.has_row_labels);
            let dimension = self.column_count - column_offset;
            let EntryProperties { is_binary, is_hollow, is_symmetric } =
                self.classify_entries(headers);
            let has_matrix_structure = is_binary || is_hollow || is_symmetric;
            let has_labels_on_both_axes = headers.has_column_labels
                && headers.has_row_labels
                && self.has_matching_labels(0, 0)
                && self.get_field(0, 1) != "0";
            let has_fractions = !headers.has_row_labels
                && (0..2).any(|column| self.iter_column(column, 0).any(is_fraction));
            let has_default_names = headers.has_column_labels
                && is_default_index(self.iter_first_row(column_offset))
                && dimension > MAX_AMBIGUOUS_SIZE;
            let is_short_edge_list = dimension <= 2
                && (is_ambiguous
                    || headers.has_row_labels
                    || !(has_fractions || is_binary || is_hollow));
            match dimension {
                _ if is_declared_matrix
                    || (dimension > 1 && (has_labels_on_both_axes || has_default_names)) =>
                {
                    return Ok(Some(headers));
                }
                _ if is_short_edge_list
                    || (is_ambiguous && !has_matrix_structure)
                    || (has_endpoint_names && dimension <= MAX_AMBIGUOUS_SIZE)
                    || (!has_matrix_structure && self.has_integer_endpoints()) => {}
                ..=MAX_AMBIGUOUS_SIZE if options.is_series => {}
                // A binary 2 x 2 matrix with a zero diagonal is the same graph in both formats.
                2 if !(has_fractions || (is_binary && is_hollow)) => {
                    return report_ambiguous_format();
                }
                ..=MAX_AMBIGUOUS_SIZE
                    if is_ambiguous || !(has_matrix_structure || has_fractions) =>
                {
                    return report_ambiguous_format();
                }
                _ if has_endpoint_names && !has_matrix_structure => {
                    return report_ambiguous_format();
                }
                _ => return Ok(Some(headers)),
            }
        }
        match (must_be_matrix, options.bipartite) {
            (true, true) => Ok(Some(self.infer_rectangle_headers())),
            (true, false) => Err(make_not_square_error(row_count, self.column_count)),
            (false, _) => self.detect_narrow_biadjacency(options, has_endpoint_names),
        }
    }

    /// Returns the label positions if a numeric table with few columns is a biadjacency matrix, or
    /// `None` for an edge list.
    fn detect_narrow_biadjacency(
        &self,
        options: &ReadOptions,
        has_endpoint_names: bool,
    ) -> Result<Option<HeaderPresence>> {
        if !options.bipartite || has_endpoint_names || self.column_count == 2 {
            return Ok(None);
        }
        let headers = self.infer_rectangle_headers();
        if self.classify_entries(headers).is_binary || self.iter_column(1, 1).any(is_fraction) {
            return Ok(Some(headers));
        }
        // Filtering or sorting a data frame leaves row numbers in its index, which are not labels.
        let has_row_numbers = is_index_name(self.get_field(0, 0))
            && (self.has_index || self.column_count == 3)
            && self.iter_first_row(1).all(is_text)
            && !self.iter_column(0, 1).any(is_text);
        let has_labels = !has_row_numbers
            && headers.has_column_labels
            && headers.has_row_labels
            && self.iter_column(0, 1).all_unique();
        if self.column_count - usize::from(has_row_numbers) > MAX_AMBIGUOUS_SIZE
            || (has_labels && !self.rows[0].iter().any(|name| is_weight_name(name)))
        {
            report_ambiguous_format()
        } else {
            Ok(None)
        }
    }
}
