//! Reads graphs from text files and streams.
//!
//! `decode` converts the bytes to UTF-8, `detect` determines the file format from the first lines,
//! and `edges`, `matrix` or `matrix_market` parses the data rows. An uncompressed edge list is
//! split at line ends into byte ranges that are parsed in parallel.

mod chunks;
mod decode;
mod delimiter;
mod detect;
mod edge_format;
mod edges;
mod fields;
mod head;
mod header;
mod integers;
mod matrix;
mod matrix_market;
mod metadata_table;
mod scan;
#[cfg(test)]
mod tests;
mod unsupported;
mod weights;

use super::Directedness;
use super::ranges::split_range;
use super::schema::WeightColumn;
use super::sink::EdgeSink;
use crate::{Error, Result};
use chunks::{ChunkReader, ParseError};
use detect::{DetectedFormat, FileFormat};
use edge_format::EdgeListFormat;
pub use metadata_table::{MetadataTable, read_metadata_table};
use positioned_io::{Cursor, ReadAt};
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// The maximum number of bytes that one task parses.
const TASK_BYTES: u64 = 4 << 20;

/// An uncompressed edge list file whose byte ranges can be parsed in parallel.
pub struct EdgeListFile {
    path: PathBuf,
    format: Box<EdgeListFormat>,
    line_end: u8,
    /// This reader parses the lines that start in this byte range.
    byte_range: Range<u64>,
    file_bytes: u64,
}

pub fn read_stream(sink: &mut EdgeSink, name: &str, stream: impl Read) -> Result<()> {
    let (text, _) = decode::decode_stream(stream, name)?;
    let mut chunks = ChunkReader::new(text);
    let detected = detect_and_record_format(sink, name, &mut chunks)?;
    read_body(sink, name, &mut chunks, detected)
}

/// Opens shard `shard_index` of a file. Returns an [`EdgeListFile`] if the file is an uncompressed
/// edge list that is large enough to parse in parallel. Otherwise shard 0 parses the entire file
/// immediately, and the result is `None`.
pub fn open_file(
    sink: &mut EdgeSink,
    name: &str,
    path: &Path,
    (shard_index, shard_count): (u64, u64),
) -> Result<Option<EdgeListFile>> {
    let file = File::open(path).map_err(Error::map_file_error(path))?;
    let file_bytes = file.metadata().map_err(Error::map_file_error(path))?.len();
    let (text, text_offset) = decode::decode_stream(file, name)?;
    let mut chunks = ChunkReader::new(text);
    let detected = detect_and_record_format(sink, name, &mut chunks)?;
    match (text_offset, &detected.format) {
        (Some(bom_bytes), FileFormat::EdgeList(format)) if file_bytes > TASK_BYTES / 8 => {
            let start = bom_bytes + detected.body_offset as u64;
            let shard_start = |shard_index: u64| {
                start + file_bytes.saturating_sub(start).div_ceil(shard_count) * shard_index
            };
            Ok(Some(EdgeListFile {
                path: path.to_owned(),
                format: format.clone(),
                line_end: chunks.line_end(),
                byte_range: shard_start(shard_index).min(file_bytes)
                    ..shard_start(shard_index + 1).min(file_bytes),
                file_bytes,
            }))
        }
        _ if shard_index == 0 => read_body(sink, name, &mut chunks, detected).map(|()| None),
        _ => Ok(None),
    }
}

fn detect_and_record_format(
    sink: &mut EdgeSink,
    name: &str,
    chunks: &mut ChunkReader<impl Read>,
) -> Result<DetectedFormat> {
    let detected = detect::detect_format(chunks, name, sink.options());
    let detected = detected.map_err(|error| chunks.add_location(error, name, 0))?;
    if let FileFormat::EdgeList(format) = &detected.format {
        let statistics = sink.worker.statistics_mut();
        statistics.lacks_weights |= format.weight_attribute.is_none()
            && !matches!(format.schema.weight_column, WeightColumn::Index(_));
        statistics.layout.clone_from(&format.schema.description);
        statistics.unused_columns.extend(format.schema.unused_columns.iter().cloned());
        statistics.possible_headers.extend(format.possible_header.clone());
        statistics.directedness = statistics.directedness.max(Directedness::Unspecified);
    }
    Ok(detected)
}

fn read_body(
    sink: &mut EdgeSink,
    name: &str,
    chunks: &mut ChunkReader<impl Read>,
    detected: DetectedFormat,
) -> Result<()> {
    chunks.skip_bytes(detected.body_offset);
    let result = match detected.format {
        FileFormat::Empty => Ok(()),
        FileFormat::EdgeList(format) => edges::read_edge_list(sink, &format, chunks),
        FileFormat::Matrix(preview) => matrix::read_text_matrix(sink, &preview, chunks),
        FileFormat::MatrixMarket => matrix_market::read_matrix_market(sink, chunks),
    };
    result.map_err(|error| chunks.add_location(error, name, 0))
}

impl EdgeListFile {
    pub fn split_into_ranges(&self) -> Vec<Range<u64>> {
        let byte_count = self.byte_range.end - self.byte_range.start;
        split_range(
            self.byte_range.clone(),
            byte_count.div_ceil(byte_count.div_ceil(TASK_BYTES).max(2)),
        )
    }

    /// Parses the lines that start in `byte_range`.
    pub fn read_range(
        &self,
        sink: &mut EdgeSink,
        name: &str,
        byte_range: Range<u64>,
    ) -> Result<()> {
        let convert_error = Error::map_file_error(&self.path);
        let file = File::open(&self.path).map_err(&convert_error)?;
        let actual_bytes = file.metadata().map_err(&convert_error)?.len();
        if actual_bytes != self.file_bytes {
            return Err(Error::invalid(format!(
                "the file size changed while the file was being read: expected {} bytes; \
                 got {actual_bytes}",
                self.file_bytes
            ))
            .with_location(name));
        }
        let start = self.find_line_start(&file, byte_range.start).map_err(&convert_error)?;
        let end = self.find_line_start(&file, byte_range.end).map_err(&convert_error)?;
        let mut chunks =
            ChunkReader::new(Cursor::new_pos(&file, start).take(end.saturating_sub(start)));
        chunks.set_line_end(self.line_end);
        edges::read_edge_list(sink, &self.format, &mut chunks).map_err(|error: ParseError| {
            // Count the preceding lines only when an error needs a line number.
            let mut preceding_chunks = ChunkReader::new(Cursor::new(&file).take(start));
            preceding_chunks.set_line_end(self.line_end);
            match preceding_chunks.count_lines(sink.runtime) {
                Ok(line_count) => chunks.add_location(error, name, line_count),
                Err(error) => error,
            }
        })
    }

    /// Returns the offset of the first line that starts at or after `min_offset`. The search stops
    /// just past `MAX_LINE_BYTES`, because the task that parses such a line reports the error.
    fn find_line_start(&self, file: &File, min_offset: u64) -> std::io::Result<u64> {
        let mut buffer = [0; 4096];
        let Some(mut offset) = min_offset.checked_sub(1) else {
            return Ok(0);
        };
        while offset <= min_offset + crate::limits::MAX_LINE_BYTES as u64 {
            let len = file.read_at(offset, &mut buffer)?;
            match memchr::memchr2(b'\n', b'\r', &buffer[..len]) {
                Some(index) => return Ok(offset + index as u64 + 1),
                None if len == 0 => break,
                None => offset += len as u64,
            }
        }
        Ok(offset)
    }
}
