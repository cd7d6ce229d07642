//! Parses the rows of an edge list.
//!
//! Each chunk is first scanned for all its separators, which removes the data dependency between
//! consecutive rows. Each row is then parsed by the fastest of three parsers that accepts it:
//!
//! 1. [`IntegerRowParser`] converts blocks of rows whose endpoints are short integers.
//! 2. `try_parse_regular_row` parses a row that has the same field count as the first row and no
//!    separator inside quotes.
//! 3. `parse_general_row` parses any row. It defines the format, and the tests compare the other
//!    two parsers with it.

use super::chunks::{ChunkReader, PADDING_BYTES, ParseError, is_line_end};
use super::edge_format::{EdgeListFormat, make_too_few_fields_error};
use super::fields::{
    Delimiter, TextField, decode_utf8, get_comment_prefix, is_blank, strip_comment_prefix,
};
use super::integers::{IntegerRowParser, parse_small_integer};
use super::scan::{ChunkFlags, scan_separators};
use super::weights::{self, parse_short_decimal};
use crate::error::{bail, quote_text};
use crate::io::ReadOptions;
use crate::io::schema::values::{is_missing, parse_number};
use crate::io::schema::{EdgeListSchema, WeightColumn, make_ambiguous_zero_error};
use crate::io::sink::{EdgeSink, RowBatch};
use crate::io::windows::time::TimeValue;
use crate::labels::{Label, parse_long_integer, trim_invisible};
use crate::runtime::simd::vectorised;
use crate::{Hint, Result};
use std::cell::Cell;
use std::io::Read;
use std::ops::Range;

/// Spreadsheet error values, which start with `#` and could be mistaken for comments.
const SPREADSHEET_ERRORS: [&str; 6] = ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!"];

pub fn read_edge_list(
    sink: &mut EdgeSink,
    format: &EdgeListFormat,
    chunks: &mut ChunkReader<impl Read>,
) -> Result<(), ParseError> {
    let mut offset_buffer = Vec::new();
    while let Some(padded) = chunks.next_chunk()? {
        let parser = RowParser::new(format, sink.options());
        vectorised!(simd => {
            let (separator_offsets, flags) =
                scan_separators(simd, padded, format.delimiter.to_bytes(), &mut offset_buffer);
            parser.parse_chunk(padded, separator_offsets, &flags, sink.batch)
        })?;
        sink.worker.statistics_mut().missing_row_count += parser.missing_row_count.get();
        sink.commit_batch()?;
    }
    Ok(())
}

/// Returns the offset of the line that follows the line end at offset `end`.
#[inline(always)]
fn find_next_line(padded: &[u8], end: usize) -> usize {
    end + 1 + usize::from(padded[end..end + 2] == *b"\r\n")
}

/// Returns the byte range of field `column` in the row that starts at offset `start`.
#[inline(always)]
fn get_field_span(start: usize, field_ends: &[u32], column: usize) -> Range<usize> {
    (if column == 0 { start } else { field_ends[column - 1] as usize + 1 })
        ..field_ends[column] as usize
}

pub struct RowParser<'a> {
    format: &'a EdgeListFormat,
    options: &'a ReadOptions,
    has_keys: bool,
    missing_row_count: Cell<u64>,
}

impl<'a> RowParser<'a> {
    pub fn new(format: &'a EdgeListFormat, options: &'a ReadOptions) -> Self {
        let has_keys = options.get_partition_option().is_some();
        Self { format, options, has_keys, missing_row_count: Cell::new(0) }
    }

    #[inline(always)]
    fn parse_chunk(
        &self,
        padded: &[u8],
        mut separator_offsets: &[u32],
        flags: &ChunkFlags,
        batch: &mut RowBatch,
    ) -> Result<(), ParseError> {
        let format = self.format;
        let allows_fast_path = format.weight_attribute.is_none();
        // Validating UTF-8 once per chunk is faster than validating each label.
        let is_valid_utf8 =
            flags.is_ascii || std::str::from_utf8(&padded[..padded.len() - PADDING_BYTES]).is_ok();
        let mut integer_parser =
            IntegerRowParser::new(format).filter(|_| allows_fast_path && !flags.has_quotes);
        let (mut start, mut fields) = (0, Vec::new());
        loop {
            while let Some(integer_parser) = &mut integer_parser
                && let consumed_count @ 1.. =
                    integer_parser.parse_block(padded, separator_offsets, start, &mut batch.edges)
            {
                if !self.try_push_block_keys(
                    padded,
                    start,
                    &separator_offsets[..consumed_count],
                    batch,
                ) {
                    break;
                }
                if let WeightColumn::Index(column) | WeightColumn::PossibleWeight(column) =
                    format.schema.weight_column
                {
                    let first_edge_index = batch.edges.len() - consumed_count / format.field_count;
                    for (row, edge_index) in separator_offsets[..consumed_count]
                        .chunks_exact(format.field_count)
                        .zip(first_edge_index..)
                    {
                        let [from, to] = batch.edges[edge_index];
                        self.push_weight_field(
                            padded,
                            get_field_span(start, row, column),
                            false,
                            from == to,
                            batch,
                        )
                        .map_err(|error| ParseError::Line(start, error))?;
                        start = find_next_line(padded, row[format.field_count - 1] as usize);
                    }
                }
                start = find_next_line(padded, separator_offsets[consumed_count - 1] as usize);
                separator_offsets = &separator_offsets[consumed_count..];
            }
            let at_current_line = |error| ParseError::Line(start, error);
            let row = separator_offsets
                .get(..format.field_count)
                .filter(|_| allows_fast_path && is_valid_utf8);
            let consumed_count = match row {
                Some(row)
                    if self
                        .try_parse_regular_row(padded, start, row, flags.has_quotes, batch)
                        .map_err(at_current_line)? =>
                {
                    row.len()
                }
                _ => {
                    let Some(line_end_index) = separator_offsets
                        .iter()
                        .position(|&offset| is_line_end(padded[offset as usize]))
                    else {
                        return Ok(());
                    };
                    self.parse_general_row(
                        &padded[start..separator_offsets[line_end_index] as usize],
                        &mut fields,
                        batch,
                    )
                    .map_err(at_current_line)?;
                    line_end_index + 1
                }
            };
            start = find_next_line(padded, separator_offsets[consumed_count - 1] as usize);
            separator_offsets = &separator_offsets[consumed_count..];
        }
    }

    /// Pushes the time, graph id and unit of a row, whose fields `get_field` returns by column.
    #[inline(always)]
    fn push_keys<'t>(
        &self,
        get_field: impl Fn(usize) -> &'t [u8],
        batch: &mut RowBatch,
    ) -> Result<()> {
        let schema = &self.format.schema;
        if let Some(column) = schema.time_column {
            let time = TimeValue::parse(get_field(column), self.options.time_format.as_deref())?;
            return batch.keys.push_time(time, self.options);
        }
        for (role, column) in schema.id_columns.into_iter().enumerate() {
            let Some(column) = column else { continue };
            let text = get_field(column);
            if !text.is_ascii() {
                decode_utf8(text)?;
            }
            let is_numeric = schema.has_numeric_ids[role];
            batch.keys.push_id(role, Label::parse(text), is_numeric, self.options)?;
        }
        Ok(())
    }

    /// Pushes the keys of the last rows of `batch`, whose fields end at `field_ends`. If a key is
    /// invalid, removes those rows from `batch` and returns `false`.
    #[inline(always)]
    fn try_push_block_keys(
        &self,
        padded: &[u8],
        mut start: usize,
        field_ends: &[u32],
        batch: &mut RowBatch,
    ) -> bool {
        if !self.has_keys {
            return true;
        }
        let field_count = self.format.field_count;
        for row in field_ends.chunks_exact(field_count) {
            let get_field = |column| trim_invisible(&padded[get_field_span(start, row, column)]);
            if self.push_keys(get_field, batch).is_err() {
                batch.edges.truncate(batch.edges.len() - field_ends.len() / field_count);
                batch.keys.truncate(batch.edges.len());
                return false;
            }
            start = find_next_line(padded, row[field_count - 1] as usize);
        }
        true
    }

    /// Parses a row on the fast path. Returns `false` and leaves `batch` unchanged if the row
    /// requires [`Self::parse_general_row`].
    #[inline(always)]
    fn try_parse_regular_row(
        &self,
        padded: &[u8],
        start: usize,
        field_ends: &[u32],
        has_quotes: bool,
        batch: &mut RowBatch,
    ) -> Result<bool> {
        let span = |column: usize| get_field_span(start, field_ends, column);
        for (column, &end) in field_ends.iter().enumerate() {
            let span = span(column);
            if is_line_end(padded[end as usize]) != (column + 1 == field_ends.len())
                || (span.is_empty() && self.format.delimiter == Delimiter::Whitespace)
            {
                return Ok(false);
            }
            if has_quotes && !is_simply_quoted(&padded[span]) {
                return Ok(false);
            }
        }
        if !matches!(padded[start], b'"' | b'&'..=b'~')
            && get_comment_prefix(&padded[span(0).start..span(field_ends.len() - 1).end]).is_some()
        {
            return Ok(false);
        }
        let EdgeListSchema { endpoint_columns: [from, to], has_numeric_labels, .. } =
            self.format.schema;
        let is_loop;
        if has_numeric_labels == [true; 2]
            && span(from).len() > 8
            && let Some(from) = parse_long_integer(&padded[span(from)])
            && let Some(to) = parse_long_integer(&padded[span(to)])
        {
            batch.push(Label::Integer(from.into()), Label::Integer(to.into()));
            is_loop = from == to;
        } else if has_numeric_labels == [true; 2]
            && let (from_id, true) = parse_small_integer(padded, span(from))
            && let (to_id, true) = parse_small_integer(padded, span(to))
        {
            batch.edges.push([from_id, to_id]);
            is_loop = from_id == to_id;
        } else {
            let (from, to) = (
                strip_quotes(&padded[span(from)], has_quotes),
                strip_quotes(&padded[span(to)], has_quotes),
            );
            if is_missing(from, has_numeric_labels[0])
                || is_missing(to, has_numeric_labels[1])
                || (!from[0].is_ascii_alphanumeric() && is_blank(from))
                || self.is_header(from, to)
            {
                return Ok(false);
            }
            let (from, to) = (Label::parse(from), Label::parse(to));
            batch.push(from, to);
            is_loop = self.format.schema.weight_column != WeightColumn::None && from == to;
        }
        if self.has_keys {
            self.push_keys(|column| strip_quotes(&padded[span(column)], has_quotes), batch)?;
        }
        if let WeightColumn::Index(column) | WeightColumn::PossibleWeight(column) =
            self.format.schema.weight_column
        {
            self.push_weight_field(padded, span(column), has_quotes, is_loop, batch)?;
        }
        Ok(true)
    }

    pub fn parse_general_row<'t>(
        &self,
        line: &'t [u8],
        fields: &mut Vec<TextField<'t>>,
        batch: &mut RowBatch,
    ) -> Result<()> {
        let format = self.format;
        if is_blank(line) || self.is_comment(line)? {
            return Ok(());
        }
        format.delimiter.split_line(line, fields)?;
        match fields.iter().skip(format.max_field_count).find(|field| !field.is_empty()) {
            Some(extra) if !matches!(extra[0], b'#' | b'{') => bail!(
                "expected {} fields, but found more in {}; quote any label that contains the delimiter",
                format.field_count,
                quote_text(line)
            ),
            _ => {}
        }
        let [from, to] = format
            .schema
            .endpoint_columns
            .map(|column| fields.get(column).map_or(&[][..], |field| field));
        if fields.len() < format.min_field_count {
            return Err(make_too_few_fields_error(line, format.field_count));
        }
        if self.is_header(strip_comment_prefix(from), to) || self.is_header(from, to) {
            return Ok(());
        }
        let [from_is_numeric, to_is_numeric] = format.schema.has_numeric_labels;
        if is_missing(from, from_is_numeric) || is_missing(to, to_is_numeric) {
            if !self.options.drop_missing {
                let hint =
                    Hint::new("missing").with_value("\"drop\"").with_suffix("to skip such rows");
                bail!(Missing, [hint], "an endpoint is empty or missing in {}", quote_text(line));
            }
            self.missing_row_count.update(|count| count + 1);
            return Ok(());
        }
        for label in [from, to].into_iter().filter(|label| !label.is_ascii()) {
            decode_utf8(label)?;
        }
        let (from, to) = (Label::parse(from), Label::parse(to));
        batch.push(from, to);
        self.push_keys(|column| fields.get(column).map_or(&[], |field| field), batch)?;
        let text = match (format.schema.weight_column, &format.weight_attribute) {
            (_, Some(key)) => match weights::find_attribute(line, key) {
                Some(text) => text,
                None if self.options.requires_explicit_weights() => bail!(
                    Missing,
                    [Hint::new("weight").with_suffix("to select another attribute")],
                    "the edge is missing the weight attribute {}",
                    key.trim_end_matches(':')
                ),
                None => b"1",
            },
            (WeightColumn::Index(column) | WeightColumn::PossibleWeight(column), _) => {
                fields.get(column).map_or(&[][..], |field| field)
            }
            (WeightColumn::None, _) => return Ok(()),
        };
        self.push_weight(text, from == to, batch)
    }

    #[inline(always)]
    fn is_header(&self, from: &[u8], to: &[u8]) -> bool {
        (self.format.header.as_ref())
            .is_some_and(|names| from == names[0].as_bytes() && to == names[1].as_bytes())
    }

    /// Returns whether `line` is a comment. A line with a comment prefix is a comment only if it
    /// cannot be parsed as a row.
    fn is_comment(&self, line: &[u8]) -> Result<bool> {
        let (Some(prefix), format) = (get_comment_prefix(line), self.format) else {
            return Ok(false);
        };
        let is_error = |error: &&str| trim_invisible(line).starts_with(error.as_bytes());
        if let Some(error) = SPREADSHEET_ERRORS.into_iter().find(is_error) {
            if is_missing(error, format.schema.has_numeric_labels[0]) && self.options.drop_missing {
                return Ok(false);
            }
            bail!(
                "{} starts with a spreadsheet error value; fix or delete the row",
                quote_text(line)
            );
        }
        let mut fields = Vec::new();
        let has_row_shape = format.delimiter.split_line(line, &mut fields).is_ok()
            && (fields.len() == format.field_count
                || (format.weight_attribute.is_some() && line.ends_with(b"}")));
        let has_type_mismatch = |(column, is_numeric): (usize, bool)| {
            is_numeric && fields.get(column).is_none_or(|field| parse_number(field).is_none())
        };
        if !has_row_shape
            || (format.schema.has_numeric_labels == [true; 2]
                && !format.schema.endpoint_columns.contains(&0))
            || fields[0].iter().all(|byte| b"#%".contains(byte))
            || format
                .schema
                .endpoint_columns
                .into_iter()
                .zip(format.schema.has_numeric_labels)
                .any(has_type_mismatch)
        {
            return Ok(true);
        }
        if !format.allows_comment_prefix {
            bail!(
                Ambiguous,
                [],
                "{} could be a comment or an edge; put a space after the {} of a comment, or quote the label",
                quote_text(line),
                prefix as char
            );
        }
        Ok(false)
    }

    #[inline(always)]
    fn push_weight_field(
        &self,
        padded: &[u8],
        field: Range<usize>,
        has_quotes: bool,
        is_loop: bool,
        batch: &mut RowBatch,
    ) -> Result<()> {
        if let WeightColumn::Index(_) = self.format.schema.weight_column
            && !self.format.uses_decimal_comma
            && let Some(weight) = parse_short_decimal(padded, field.clone())
        {
            batch.weights.push(weight);
            return Ok(());
        }
        self.push_weight(strip_quotes(&padded[field], has_quotes), is_loop, batch)
    }

    #[inline(always)]
    fn push_weight(&self, text: &[u8], is_loop: bool, batch: &mut RowBatch) -> Result<()> {
        if let WeightColumn::PossibleWeight(_) = self.format.schema.weight_column {
            let is_nonzero = matches!(text, [b'1'..=b'9', ..] | [b'0', b'.', b'1'..=b'9', ..]);
            return if !is_nonzero && parse_number(text) == Some(0.0) {
                Err(make_ambiguous_zero_error())
            } else {
                Ok(())
            };
        }
        if self.format.uses_decimal_comma && text.contains(&b'.') {
            bail!(
                "the weight {} has a decimal point, but other weights have a decimal comma",
                quote_text(text)
            );
        }
        let weight = weights::parse_weight(text, self.format.delimiter)?;
        batch.weights.push(match weight.is_finite() {
            true => weight,
            // The diagonal of a melted matrix may contain non-finite values.
            false if is_loop && !self.options.bipartite => 1.0,
            false => self.options.validate_weight(weight)?,
        });
        Ok(())
    }
}

#[inline(always)]
fn strip_quotes(field: &[u8], has_quotes: bool) -> &[u8] {
    match trim_invisible(field) {
        [b'"', content @ .., b'"'] if has_quotes => trim_invisible(content),
        unquoted => unquoted,
    }
}

/// Returns whether `field` has no quotes, or only an opening and a closing quote.
#[inline(always)]
fn is_simply_quoted(field: &[u8]) -> bool {
    let content = match field {
        [b'"', content @ .., b'"'] => content,
        unquoted => unquoted,
    };
    !content.contains(&b'"')
}
