//! Detects the format of a file from its first lines, and the offset at which its data rows start.

use super::chunks::{ChunkReader, ParseError, split_lines};
use super::delimiter::strip_annotation;
use super::edge_format::{EdgeListFormat, make_too_few_fields_error};
use super::fields::{Delimiter, get_comment_prefix};
use super::head::{self, FileHead, MAX_SAMPLE_ROWS, TextRow};
use super::header::{self, HeaderInfo};
use super::{matrix, unsupported};
use crate::error::{bail, quote_text};
use crate::io::schema::names::find_named_endpoints;
use crate::io::schema::values::{is_missing, is_number};
use crate::io::schema::{EdgeListSample, RowSampler, WeightColumn};
use crate::io::{ColumnSelector, ReadOptions, WeightSelector};
use crate::labels::{Label, trim_invisible};
use crate::{Error, Result};
use std::io::Read;
use std::ops::Range;

/// A KONECT row has two endpoints, an optional weight and an optional timestamp.
const MAX_KONECT_FIELDS: usize = 4;

pub enum FileFormat {
    Empty,
    EdgeList(Box<EdgeListFormat>),
    Matrix(matrix::MatrixPreview),
    MatrixMarket,
}

pub struct DetectedFormat {
    pub format: FileFormat,
    /// The byte offset of the first line to parse.
    pub body_offset: usize,
}

pub fn detect_format(
    chunks: &mut ChunkReader<impl Read>,
    name: &str,
    options: &ReadOptions,
) -> Result<DetectedFormat, ParseError> {
    let (text, is_complete) = chunks.peek_head(head::has_enough_rows)?;
    unsupported::validate_format(name, text, options)?;
    let banner = text.trim_ascii_start();
    let banner = &banner[banner.iter().take_while(|&&byte| byte == b'%').count()..];
    if banner.get(..12).is_some_and(|word| word.eq_ignore_ascii_case(b"matrixmarket")) {
        return Ok(DetectedFormat { format: FileFormat::MatrixMarket, body_offset: 0 });
    }
    // Copy the text, because sampling more rows may reallocate the buffer.
    let text = text.to_vec();
    let is_konect = unsupported::is_konect(&text);
    let Some(head) = FileHead::new(&text, is_konect.then_some(Delimiter::Whitespace)) else {
        return match is_complete {
            true => Ok(DetectedFormat { format: FileFormat::Empty, body_offset: text.len() }),
            false => Err(Error::invalid("the first 64 MiB of the file contain no data row").into()),
        };
    };
    let is_complete = is_complete && head.rows.len() < MAX_SAMPLE_ROWS;
    let header_info = head.detect_header(options);
    let any_has_attributes = head.lines.iter().any(|(_, line)| has_attributes(line));
    // Shape-based detection is unreliable if the header is a comment, or follows a title with as
    // many fields as the table. Endpoint names take precedence in those cases.
    let is_edge_list = is_konect
        || any_has_attributes
        || header_info.as_ref().is_ok_and(|header_info| {
            header_info.first_row_index != head.title_row_count + 1
                && find_named_endpoints(&header_info.names, true).is_some()
        });
    if !is_edge_list
        && let Some(preview) = matrix::MatrixPreview::detect_matrix(&head, is_complete, options)?
    {
        return Ok(DetectedFormat {
            format: FileFormat::Matrix(preview),
            body_offset: head.lines[head.title_row_count].0,
        });
    }
    let header_info = header_info?;
    let Some(&(offset, _)) = head.lines.get(header_info.first_row_index) else {
        return Ok(DetectedFormat { format: FileFormat::Empty, body_offset: text.len() });
    };
    let (mut cursor, mut sampling_error) = (offset, None);
    let mut sampler =
        |columns: &[usize], rows: Range<usize>, visit: &mut dyn FnMut(usize, Label)| {
            let row_count =
                sample_rows(chunks, head.delimiter, &mut cursor, (columns, rows.len()), visit);
            Ok(row_count.map_err(|error| sampling_error = Some(error)).unwrap_or(0))
        };
    let format = infer_edge_list_format(&head, &header_info, is_konect, options, &mut sampler);
    sampling_error.map_or(Ok(()), Err)?;
    let format = format.map_err(|error| ParseError::Line(offset, error))?;
    if header_info.title.is_some()
        && header_info.names.is_empty()
        && format.schema.has_numeric_labels == [false; 2]
    {
        let (offset, line) = head.lines[0];
        let message = format!(
            "{} does not match the format of the following rows; if it is a title, prefix it with #",
            quote_text(line)
        );
        return Err(ParseError::Line(offset, Error::invalid(message)));
    }
    Ok(DetectedFormat {
        format: FileFormat::EdgeList(format.into()),
        body_offset: header_info.body_offset,
    })
}

/// Returns whether `line` ends with a networkx attribute dictionary (`{...}`).
fn has_attributes(line: &[u8]) -> bool {
    trim_invisible(&line[strip_annotation(line).len()..]).iter().take(2).any(|&byte| byte == b'{')
}

/// Calls `visit` on the labels in `columns` for up to `max_rows` rows, starting at the byte offset
/// `cursor`. Advances `cursor` and returns the number of rows sampled.
fn sample_rows(
    chunks: &mut ChunkReader<impl Read>,
    delimiter: Delimiter,
    cursor: &mut usize,
    (columns, max_rows): (&[usize], usize),
    visit: &mut dyn FnMut(usize, Label),
) -> Result<usize, ParseError> {
    let start = *cursor;
    let is_row = |(_, line): &(usize, &[u8])| get_comment_prefix(line).is_none();
    let (text, _) = chunks
        .peek_head(|text| split_lines(&text[start..]).filter(is_row).nth(max_rows).is_some())?;
    let (mut fields, mut row_count) = (Vec::new(), 0);
    for (offset, line) in split_lines(&text[start..]).filter(is_row).take(max_rows) {
        (*cursor, row_count) = (start + offset + line.len(), row_count + 1);
        // Ignore a malformed row here. The row parser reports it later.
        let _ = delimiter.split_line(line, &mut fields);
        for (sample_index, &column) in columns.iter().enumerate() {
            if let Some(field) = fields.get(column).filter(|field| !is_missing(field, false)) {
                visit(sample_index, Label::parse(field));
            }
        }
    }
    Ok(row_count)
}

fn infer_edge_list_format(
    head: &FileHead,
    header_info: &HeaderInfo,
    is_konect: bool,
    options: &ReadOptions,
    sampler: &mut RowSampler,
) -> Result<EdgeListFormat> {
    let (line, rows, names) = (
        head.lines[header_info.first_row_index].1,
        &head.rows[header_info.first_row_index..],
        &header_info.names,
    );
    let delimiter = head.delimiter;
    let mut fields = Vec::new();
    delimiter.split_line(strip_annotation(line), &mut fields)?;
    let (field_count, line_has_attributes) = (fields.len().max(names.len()), has_attributes(line));
    if fields.len() < 2 {
        return Err(make_too_few_fields_error(line, 2));
    }
    if line_has_attributes && field_count > 2 && options.columns.is_none() {
        bail!(
            "expected 2 labels before the edge attributes, but found {field_count} columns in {}; use another delimiter if labels contain spaces",
            quote_text(line)
        );
    }
    // A trailing delimiter on every row does not add a column.
    let column_count =
        rows.iter().map(TextRow::len).max().unwrap_or(0).max(names.len()).clamp(2, field_count);
    let sample = EdgeListSample { names, rows, column_count, index_levels: 0 };
    let mut schema = match line_has_attributes {
        true => sample.infer_schema(
            &ReadOptions { weight: WeightSelector::Ignored, ..options.clone() },
            sampler,
        ),
        false => sample.infer_schema(options, sampler),
    }?;
    if let Some(title) = &header_info.title {
        schema.description += &format!(", below the title {title}");
    }
    let get_endpoints = |row: &TextRow| {
        Some([
            row.get(schema.endpoint_columns[0])?.clone(),
            row.get(schema.endpoint_columns[1])?.clone(),
        ])
    };
    let is_header_unknown = names.is_empty() && options.header.is_none();
    if is_header_unknown {
        header::validate_first_edge(rows, schema.endpoint_columns, delimiter)?;
    }
    let may_be_header =
        is_header_unknown && header::has_distinct_stems(rows, schema.endpoint_columns);
    let allows_short_rows = is_konect || (delimiter != Delimiter::Whitespace && !names.is_empty());
    let required_field_count = schema.endpoint_columns[0].max(schema.endpoint_columns[1]) + 1;
    let has_decimal_comma = |field: &String| field.contains(',') && is_number(field);
    Ok(EdgeListFormat {
        delimiter,
        field_count,
        min_field_count: if allows_short_rows {
            required_field_count
        } else {
            rows[0].len().max(required_field_count)
        },
        max_field_count: if is_konect { field_count.max(MAX_KONECT_FIELDS) } else { field_count },
        weight_attribute: match (&options.weight, line_has_attributes) {
            (WeightSelector::Ignored, _) | (_, false) => None,
            (WeightSelector::Column(ColumnSelector::Name(name)), _) => Some(format!("'{name}':")),
            _ => Some("'weight':".into()),
        },
        header: get_endpoints(names).filter(|names| !names.iter().all(|name| is_number(name))),
        possible_header: get_endpoints(&rows[0]).filter(|_| may_be_header),
        uses_decimal_comma: matches!(schema.weight_column, WeightColumn::Index(column)
            if rows.iter().filter_map(|row| row.get(column)).any(has_decimal_comma)),
        allows_comment_prefix: head.has_hashtags
            || delimiter != Delimiter::Whitespace
            || !names.is_empty(),
        schema,
    })
}
