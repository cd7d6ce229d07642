//! Reads small metadata tables that describe vertices, communities or participants.

use super::chunks::{ChunkReader, PADDING_BYTES, ParseError, is_line_end};
use super::fields::{Delimiter, decode_utf8, get_comment_prefix, is_blank};
use super::head::{self, FileHead, TextRow};
use super::{decode, unsupported};
use crate::error::{bail, quote_text};
use crate::io::ReadOptions;
use crate::io::schema::values::is_text;
use crate::{Error, Result, Runtime};
use std::fs::File;
use std::io::Read;
use std::path::Path;

#[derive(Default)]
pub struct MetadataTable {
    /// The column names, or an empty list if there is no header.
    pub names: TextRow,
    /// The data rows. All have the same field count, and their fields are unparsed text.
    pub rows: Vec<TextRow>,
}

/// Reads the table at `path`. If `single_column` is true, each line is one field, which may contain
/// spaces and commas.
pub fn read_metadata_table(
    runtime: &Runtime,
    path: &Path,
    header: Option<bool>,
    single_column: bool,
) -> Result<MetadataTable> {
    let name = path.display().to_string();
    let (stream, _) =
        decode::decode_stream(File::open(path).map_err(Error::map_file_error(path))?, &name)?;
    let (mut chunks, options) =
        (ChunkReader::new(stream), ReadOptions { header, ..ReadOptions::default() });
    let text = read_text(runtime, &mut chunks, &options)
        .map_err(|error| chunks.add_location(error, &name, 0))?;
    let text = join_quoted_lines(&text);
    let mut chunks = ChunkReader::new(&text[..]);
    parse_table(runtime, &mut chunks, &options, single_column)
        .map_err(|error| chunks.add_location(error, &name, 0))
}

fn read_text(
    runtime: &Runtime,
    chunks: &mut ChunkReader<impl Read>,
    options: &ReadOptions,
) -> Result<Vec<u8>, ParseError> {
    unsupported::validate_format("", chunks.peek_head(head::has_enough_rows)?.0, options)?;
    let mut text = Vec::new();
    while let Some(padded) = chunks.next_chunk()? {
        runtime.check_cancelled()?;
        text.extend(&padded[..padded.len() - PADDING_BYTES]);
    }
    Ok(text)
}

/// Returns whether `byte` is adjacent to a field in a delimited file. `None` is the file's edge.
fn is_field_boundary(byte: Option<&u8>) -> bool {
    byte.is_none_or(|byte| b",;\t|\r\n".contains(byte))
}

/// Returns the length, with both quotes, of the well-formed quoted field at the start of `text`.
fn measure_quoted_field(text: &[u8]) -> Option<usize> {
    let mut len = 0;
    // An escaped quote closes the field and immediately reopens it.
    while text.get(len) == Some(&b'"') {
        len += memchr::memchr(b'"', &text[len + 1..])? + 2;
    }
    (len > 0 && is_field_boundary(text.get(len))).then_some(len)
}

/// Puts each record on one line. Line breaks in quoted fields become spaces, and are repeated after
/// the record so that later lines keep their numbers.
fn join_quoted_lines(text: &[u8]) -> Vec<u8> {
    let (mut joined, mut line_breaks, mut quoted_end) = (Vec::new(), Vec::new(), 0);
    for (offset, &byte) in text.iter().enumerate() {
        if offset >= quoted_end && is_field_boundary(text[..offset].last()) {
            quoted_end = offset + measure_quoted_field(&text[offset..]).unwrap_or(0);
        }
        if !is_line_end(byte) {
            joined.push(byte);
        } else if offset < quoted_end {
            line_breaks.push(byte);
            joined.extend((!is_line_end(text[offset - 1])).then_some(b' '));
        } else {
            joined.append(&mut line_breaks);
            joined.push(byte);
        }
    }
    joined
}

fn parse_table(
    runtime: &Runtime,
    chunks: &mut ChunkReader<impl Read>,
    options: &ReadOptions,
    single_column: bool,
) -> Result<MetadataTable, ParseError> {
    let (text, _) = chunks.peek_head(head::has_enough_rows)?;
    let mut head = FileHead::new(text, single_column.then_some(Delimiter::Byte(b'\t')));
    // Below a one-word header, spaces are part of the values, as in `healthy control`.
    if let Some(FileHead { delimiter: Delimiter::Whitespace, rows, .. }) = &head
        && options.header == Some(true)
        && rows[0].len() == 1
        && !text.contains(&b'\t')
        && !text.contains(&b'"')
    {
        head = FileHead::new(text, Some(Delimiter::Byte(b'\t')));
    }
    let Some(head) = head else {
        return Err(Error::invalid("the table is empty; it must have at least one row").into());
    };
    let (header_info, delimiter) = (head.detect_header(options)?, head.delimiter);
    let data_rows = &head.rows[header_info.first_row_index..];
    let field_count = match header_info.names.len() {
        _ if single_column => 1,
        0 => data_rows.first().map_or(0, TextRow::len),
        name_count => name_count,
    };
    let allows_comment_prefix = !single_column
        && delimiter != Delimiter::Whitespace
        && data_rows.iter().any(|row| is_text(&row[0]));
    // A header that ends in empty names has further columns, which are never used.
    let header_width = (header_info.first_row_index.checked_sub(1))
        .filter(|_| !header_info.names.is_empty())
        .map(|index| delimiter.count_fields(head.lines[index].1));
    chunks.skip_bytes(header_info.body_offset);
    let mut table = MetadataTable { names: header_info.names, rows: Vec::new() };
    chunks.for_each_line(runtime, |line| {
        if is_blank(line)
            || (get_comment_prefix(line).is_some()
                && !(allows_comment_prefix && delimiter.count_fields(line) == field_count))
        {
            return Ok(());
        }
        let mut fields = Vec::new();
        delimiter.split_line(line, &mut fields)?;
        let has_extra_values = Some(fields.len()) != header_width
            && fields.iter().skip(field_count).any(|field| !field.is_empty());
        if fields.len() < field_count || has_extra_values {
            bail!(
                "expected {field_count} fields, but found {} in {}",
                fields.len(),
                quote_text(line)
            );
        }
        let row =
            fields[..field_count].iter().map(|field| decode_utf8(field)).collect::<Result<_>>()?;
        table.rows.extend(Some(row).filter(|row| *row != table.names));
        Ok(())
    })?;
    Ok(table)
}
