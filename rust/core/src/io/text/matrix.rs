//! Parses delimited text matrices, with or without row and column labels.

use super::chunks::{ChunkReader, ParseError};
use super::fields::{Delimiter, decode_utf8, get_comment_prefix, is_blank};
use super::head::{FileHead, TextRow};
use crate::error::{bail, quote_text};
use crate::io::entries::RowLabels;
use crate::io::matrix::read_matrix;
use crate::io::metadata::RowNumbering;
use crate::io::schema::values::parse_number;
use crate::io::schema::{
    HeaderPresence, PREVIEW_SIZE, TableShape, align_columns, make_not_square_error,
};
use crate::io::sink::EdgeSink;
use crate::io::{Directedness, MatrixSource, MatrixStorage, NumericArray, ReadOptions};
use crate::labels::Label;
use crate::{Hint, Result};
use std::io::Read;

/// With more whitespace-separated columns than this, a comment that has one word per column is a
/// header and not prose.
const MAX_SENTENCE_WORDS: usize = 12;

/// The first rows of a table that may be a matrix.
pub struct MatrixPreview {
    delimiter: Delimiter,
    rows: Vec<TextRow>,
    column_count: usize,
    /// Whether the header omits the field above the row labels, as R's output does.
    lacks_corner: bool,
    /// Column labels from a comment line, which is how `numpy.savetxt` writes a header.
    commented_labels: Option<TextRow>,
}

impl MatrixPreview {
    /// Returns a preview if `head` may start a matrix, or `None` for an edge list. `is_complete` is
    /// true if `head` contains every row of the file.
    pub fn detect_matrix(
        head: &FileHead,
        is_complete: bool,
        options: &ReadOptions,
    ) -> Result<Option<Self>> {
        let (delimiter, table_rows) = (head.delimiter, &head.rows[head.title_row_count..]);
        let column_count = table_rows.iter().map(TextRow::len).max().unwrap_or(0);
        // These rows are sufficient to show that a narrow table is not square.
        let mut rows = table_rows[..table_rows.len().min(column_count + PREVIEW_SIZE)].to_vec();
        let lacks_corner = column_count > 2
            && delimiter.count_fields(head.lines[head.title_row_count].1) + 1 == column_count
            && !rows[0][0].is_empty();
        if lacks_corner {
            rows[0].insert(0, String::new());
        }
        let commented_labels = head.find_header_comment().map(|(.., names)| names);
        let commented_labels = commented_labels.filter(|names| {
            names.len() == column_count
                && (delimiter != Delimiter::Whitespace || column_count > MAX_SENTENCE_WORDS)
        });
        let preview = Self { delimiter, rows, column_count, lacks_corner, commented_labels };
        Ok(preview
            .infer_headers(is_complete.then_some(table_rows.len()), options)?
            .map(|_| preview))
    }

    fn infer_headers(
        &self,
        row_count: Option<usize>,
        options: &ReadOptions,
    ) -> Result<Option<HeaderPresence>> {
        let (rows, column_count) = (&self.rows[..], self.column_count);
        TableShape { rows, column_count, row_count, header: options.header, has_index: false }
            .detect_matrix(options)
    }
}

/// The parsed entries of a matrix. The first row and column are also stored as text, because only
/// the final shape determines whether they are labels.
#[derive(Default)]
struct ParsedMatrix {
    first_row: TextRow,
    first_column: TextRow,
    /// The entries in row-major order, with NaN for missing values and possible labels.
    values: Vec<f64>,
}

impl ParsedMatrix {
    /// Parses a row on the fast path: an unquoted first field, then numbers that each follow a
    /// single delimiter. Returns `None` for any other row.
    fn try_add_numeric_row(&mut self, line: &[u8], preview: &MatrixPreview) -> Option<()> {
        let [delimiter, alternate_delimiter] = preview.delimiter.to_bytes();
        let (first_field, mut remainder) =
            line.split_at(memchr::memchr2(delimiter, alternate_delimiter, line)?);
        let label = decode_utf8(first_field)
            .ok()
            .filter(|_| first_field.iter().all(u8::is_ascii_graphic))?;
        label.starts_with(|character| !"\"#%".contains(character)).then_some(())?;
        self.values.push(parse_number(first_field).unwrap_or(f64::NAN));
        for _ in 1..preview.column_count {
            let field = remainder
                .strip_prefix(&[delimiter])
                .or_else(|| remainder.strip_prefix(&[alternate_delimiter]))?;
            let (number, len) = fast_float2::parse_partial(field).ok()?;
            self.values.push(number);
            remainder = &field[len..];
        }
        remainder.is_empty().then(|| self.first_column.push(label))
    }

    fn add_line(&mut self, line: &[u8], preview: &MatrixPreview, sink: &EdgeSink) -> Result<()> {
        let (column_count, is_first_row) = (preview.column_count, self.first_column.is_empty());
        sink.runtime.check_memory("reading a matrix from text", 16 * self.values.len())?;
        if !is_first_row && self.try_add_numeric_row(line, preview).is_some() {
            return Ok(());
        }
        self.values.truncate(self.first_column.len() * column_count);
        let mut fields = Vec::with_capacity(column_count + 1);
        let split_result = preview.delimiter.split_line(line, &mut fields);
        let is_label = |field: &[u8]| self.first_row.iter().any(|name| name.as_bytes() == field);
        if is_blank(line)
            || (get_comment_prefix(line).is_some()
                && !fields.first().is_some_and(|field| is_label(field)))
        {
            return Ok(());
        }
        split_result?;
        if is_first_row && preview.lacks_corner {
            fields.insert(0, Default::default());
        }
        while fields.len() > column_count && fields.last().is_some_and(|field| field.is_empty()) {
            fields.pop();
        }
        if fields.len() != column_count {
            bail!("expected {column_count} entries in this matrix row, but found {}", fields.len());
        }
        if is_first_row {
            self.first_row =
                fields.iter().map(|field| decode_utf8(field)).collect::<Result<_>>()?;
        }
        self.first_column.push(decode_utf8(&fields[0])?);
        for (column, field) in fields.iter().enumerate() {
            self.values.push(match parse_number(field) {
                Some(value) => value,
                None if is_first_row || column == 0 => f64::NAN,
                None => bail!(
                    "{} in column {column} (counting from 0) of the matrix is not a number",
                    quote_text(field)
                ),
            });
        }
        Ok(())
    }

    /// Removes the label row and column from `values`, and returns the row labels and the column
    /// labels.
    fn extract_labels(&mut self, headers: HeaderPresence) -> (Option<TextRow>, Option<TextRow>) {
        let (row_offset, column_offset, column_count) = (
            usize::from(headers.has_column_labels),
            usize::from(headers.has_row_labels),
            self.first_row.len(),
        );
        if headers.has_column_labels || headers.has_row_labels {
            let rows = self.values.chunks(column_count).skip(row_offset);
            self.values = rows.flat_map(|row| &row[column_offset..]).copied().collect();
        }
        (
            headers.has_row_labels.then(|| self.first_column.split_off(row_offset)),
            headers.has_column_labels.then(|| self.first_row.split_off(column_offset)),
        )
    }
}

pub fn read_text_matrix(
    sink: &mut EdgeSink,
    preview: &MatrixPreview,
    chunks: &mut ChunkReader<impl Read>,
) -> Result<(), ParseError> {
    let mut matrix = ParsedMatrix::default();
    chunks.for_each_line(sink.runtime, |line| matrix.add_line(line, preview, sink))?;
    let row_count = matrix.first_column.len();
    let Some(headers) =
        preview.infer_headers(Some(row_count), sink.options())?.filter(|_| row_count > 1)
    else {
        return Err(make_not_square_error(row_count, preview.column_count).into());
    };
    let (row_labels, column_labels) = matrix.extract_labels(headers);
    let column_labels = column_labels
        .or_else(|| preview.commented_labels.clone().filter(|_| !headers.has_row_labels));
    let column_count = preview.column_count - usize::from(headers.has_row_labels);
    Ok(match sink.options().bipartite {
        true => {
            emit_biadjacency_matrix(sink, &matrix.values, column_count, [row_labels, column_labels])
        }
        false => emit_square_matrix(sink, matrix.values, column_count, row_labels, column_labels),
    }?)
}

fn validate_entries(values: &[f64], column_count: usize, options: &ReadOptions) -> Result<()> {
    let is_required = |index: usize| options.bipartite || !index.is_multiple_of(column_count + 1);
    let missing_index = values
        .iter()
        .enumerate()
        .position(|(index, value)| !value.is_finite() && is_required(index));
    match missing_index.filter(|_| !options.drop_missing) {
        Some(index) => bail!(
            Missing,
            [Hint::new("missing")
                .with_value("\"drop\"")
                .with_suffix("to exclude such pairs from every graph")],
            "entry [{}, {}] (counting from 0) of the matrix is empty, NA or not finite",
            index / column_count,
            index % column_count
        ),
        None => Ok(()),
    }
}

fn emit_square_matrix(
    sink: &mut EdgeSink,
    mut values: Vec<f64>,
    dimension: usize,
    row_labels: Option<TextRow>,
    column_labels: Option<TextRow>,
) -> Result<()> {
    let labels = match (row_labels, column_labels) {
        (Some(row_labels), Some(column_labels)) => {
            match align_columns(&row_labels, &column_labels, false, || Some(values.clone()))? {
                None => Some(column_labels),
                Some(order) => {
                    values = values
                        .chunks(dimension)
                        .flat_map(|row| order.iter().map(|&column| row[column]))
                        .collect();
                    Some(row_labels)
                }
            }
        }
        (row_labels, column_labels) => row_labels.or(column_labels),
    };
    validate_entries(&values, dimension, sink.options())?;
    let label_ids = labels.map(|labels| {
        sink.loader
            .interner
            .intern_distinct_labels(labels.iter().map(|label| Label::parse(label.as_bytes())))
    });
    let numbering = RowNumbering { first_label: 0, row_count: dimension as u64, is_dense: true };
    let resolved_labels = RowLabels::resolve(sink, label_ids.transpose()?, numbering)?;
    let values = NumericArray::F64(&values);
    read_matrix(
        sink,
        &MatrixSource {
            dimension,
            storage: MatrixStorage::Dense,
            values,
            transposed: false,
            labels: None,
        },
        resolved_labels,
        false,
    )
}

/// Emits the entries of a biadjacency matrix as edges from row labels to column labels.
fn emit_biadjacency_matrix(
    sink: &mut EdgeSink,
    values: &[f64],
    column_count: usize,
    labels: [Option<TextRow>; 2],
) -> Result<()> {
    validate_entries(values, column_count, sink.options())?;
    let get_label = |axis: usize, index: usize| match &labels[axis] {
        Some(names) => Label::parse(names[index].as_bytes()),
        None => Label::Integer(index as i128),
    };
    for (row, values) in values.chunks(column_count).enumerate() {
        // A zero adds no edge, but emitting the zeros of the first row and column registers every
        // vertex.
        for (column, &value) in values
            .iter()
            .enumerate()
            .filter(|&(index, &value)| value != 0.0 || index == 0 || row == 0)
        {
            sink.batch.push(get_label(0, row), get_label(1, column));
            sink.batch.weights.push(sink.options().convert_entry_to_weight(value));
        }
        sink.commit_batch()?;
    }
    let statistics = sink.worker.statistics_mut();
    statistics.layout = format!("{} x {column_count} matrix", values.len() / column_count);
    statistics.directedness = statistics.directedness.max(Directedness::Unspecified);
    Ok(())
}
