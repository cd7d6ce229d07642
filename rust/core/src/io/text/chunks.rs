//! Splits a stream into chunks of complete lines, and converts byte offsets to line numbers.

use crate::limits::MAX_LINE_BYTES;
use crate::{Error, Result, Runtime};
use std::io::{self, ErrorKind, Read};

const HEAD_BYTES: usize = 1 << 15;
const CHUNK_BYTES: usize = 1 << 17;
/// The number of readable bytes after every chunk, so that SIMD loads need no special case at its
/// end.
pub const PADDING_BYTES: usize = 64;

/// An error without its location, which [`ChunkReader::add_location`] adds.
pub enum ParseError {
    /// An error in the line at this byte offset of the current chunk.
    Line(usize, Error),
    /// An error that applies to the file and not to one line.
    File(Error),
    Io(io::Error),
}

impl From<Error> for ParseError {
    fn from(error: Error) -> Self {
        Self::File(error)
    }
}

/// Converts an operating system error to a file error, and a decompression error to an input error.
pub fn convert_io_error(error: io::Error, name: &str) -> Error {
    match error.kind() {
        _ if error.raw_os_error().is_some() => Error::map_file_error(name.as_ref())(error),
        ErrorKind::UnexpectedEof => {
            Error::invalid("the compressed data is truncated").with_location(name)
        }
        _ => Error::invalid(format!("the compressed data is corrupt or truncated ({error})"))
            .with_location(name),
    }
}

pub fn is_line_end(byte: u8) -> bool {
    (byte == b'\n') | (byte == b'\r')
}

/// Iterates over the non-empty lines of `text`, each with its byte offset.
pub fn split_lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut start = 0;
    let ends = memchr::memchr2_iter(b'\n', b'\r', text).chain([text.len()]);
    ends.filter_map(move |end| {
        let line = (start, &text[start..end]);
        start = end + 1;
        (!line.1.is_empty()).then_some(line)
    })
}

pub struct ChunkReader<R> {
    stream: R,
    buffer: Vec<u8>,
    /// The current chunk is `buffer[..chunk_len]`. The bytes in `buffer[chunk_len..buffered_len]`
    /// start the next chunk.
    chunk_len: usize,
    buffered_len: usize,
    chunk_bytes: usize,
    at_eof: bool,
    line_end: u8,
    preceding_line_count: u64,
}

impl<R: Read> ChunkReader<R> {
    pub fn new(stream: R) -> Self {
        Self::with_chunk_bytes(stream, CHUNK_BYTES)
    }

    pub fn with_chunk_bytes(stream: R, chunk_bytes: usize) -> Self {
        Self {
            stream,
            buffer: Vec::new(),
            chunk_len: 0,
            buffered_len: 0,
            chunk_bytes,
            at_eof: false,
            line_end: b'\n',
            preceding_line_count: 0,
        }
    }

    /// Returns the line terminator that is used to count lines.
    pub fn line_end(&self) -> u8 {
        self.line_end
    }

    pub fn set_line_end(&mut self, byte: u8) {
        self.line_end = byte;
    }

    /// Reads until the buffer contains `target_len` bytes and a line end, or the stream ends.
    /// Returns the total length of the complete lines in the buffer.
    fn fill_buffer(&mut self, mut target_len: usize) -> Result<usize, ParseError> {
        loop {
            if self.buffer.len() < target_len + 1 + PADDING_BYTES {
                self.buffer.resize(target_len + 1 + PADDING_BYTES, 0);
            }
            while self.buffered_len < target_len && !self.at_eof {
                match self.stream.read(&mut self.buffer[self.buffered_len..target_len]) {
                    Ok(0) => self.at_eof = true,
                    Ok(len) => self.buffered_len += len,
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    Err(error) => return Err(ParseError::Io(error)),
                }
            }
            let complete_len = memchr::memrchr2(b'\n', b'\r', &self.buffer[..self.buffered_len])
                .map_or(0, |offset| offset + 1);
            if self.buffered_len - complete_len > MAX_LINE_BYTES {
                let message =
                    format!("the line length exceeds the limit of {} MiB", MAX_LINE_BYTES >> 20);
                return Err(ParseError::Line(complete_len, Error::invalid(message)));
            }
            if self.at_eof && complete_len < self.buffered_len {
                self.buffer[self.buffered_len] = self.line_end;
                self.buffered_len += 1;
                return Ok(self.buffered_len);
            }
            if self.at_eof || complete_len > 0 {
                return Ok(complete_len);
            }
            target_len = (2 * target_len).min(MAX_LINE_BYTES + 1);
        }
    }

    /// Buffers lines until `is_sufficient` accepts them, without consuming them. Returns those
    /// lines and whether the stream has ended.
    pub fn peek_head(
        &mut self,
        is_sufficient: impl Fn(&[u8]) -> bool,
    ) -> Result<(&[u8], bool), ParseError> {
        let mut len = self.fill_buffer(HEAD_BYTES)?;
        while !self.at_eof
            && !is_sufficient(&self.buffer[..len])
            && self.buffered_len < 4 * MAX_LINE_BYTES
        {
            len = self.fill_buffer(self.buffered_len + self.buffered_len.min(MAX_LINE_BYTES))?;
        }
        let count_byte = |byte| memchr::memchr_iter(byte, &self.buffer[..len]).count();
        if count_byte(b'\r') > 0
            && count_byte(b'\n') <= usize::from(self.at_eof)
            && self.buffer[..len].windows(2).all(|pair| pair != b"\r\n")
        {
            self.line_end = b'\r';
        }
        Ok((&self.buffer[..len], self.at_eof))
    }

    /// Skips the first `len` bytes that [`Self::peek_head`] returned.
    pub fn skip_bytes(&mut self, len: usize) {
        self.chunk_len = len;
    }

    fn count_buffered_lines(&self, len: usize) -> u64 {
        memchr::memchr_iter(self.line_end, &self.buffer[..len]).count() as u64
    }

    /// Returns the next chunk, which ends with a line end and is followed by [`PADDING_BYTES`]
    /// bytes.
    pub fn next_chunk(&mut self) -> Result<Option<&[u8]>, ParseError> {
        self.preceding_line_count += self.count_buffered_lines(self.chunk_len);
        self.buffer.copy_within(self.chunk_len..self.buffered_len, 0);
        self.buffered_len -= std::mem::take(&mut self.chunk_len);
        self.chunk_len = self.fill_buffer(if self.at_eof {
            self.buffered_len
        } else {
            self.chunk_bytes.max(self.buffered_len + 1)
        })?;
        Ok((self.chunk_len > 0).then(|| &self.buffer[..self.chunk_len + PADDING_BYTES]))
    }

    /// Calls `visit` on each remaining non-empty line.
    pub fn for_each_line(
        &mut self,
        runtime: &Runtime,
        mut visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<(), ParseError> {
        while let Some(padded) = self.next_chunk()? {
            runtime.check_cancelled()?;
            for (offset, line) in split_lines(&padded[..padded.len() - PADDING_BYTES]) {
                visit(line).map_err(|error| ParseError::Line(offset, error))?;
            }
        }
        Ok(())
    }

    pub fn count_lines(&mut self, runtime: &Runtime) -> Result<u64> {
        while let Ok(Some(_)) = self.next_chunk() {
            runtime.check_cancelled()?;
        }
        Ok(self.preceding_line_count)
    }

    /// Adds the file name and line number to `error`. `line_offset` is the number of lines in the
    /// file before the start of the stream.
    pub fn add_location(&self, error: ParseError, name: &str, line_offset: u64) -> Error {
        let format_location = |offset| {
            format!(
                "{name}, line {}",
                line_offset + self.preceding_line_count + self.count_buffered_lines(offset) + 1
            )
        };
        match error {
            ParseError::Line(offset, error) => error.with_location(format_location(offset)),
            ParseError::File(error) => error.with_location(name),
            ParseError::Io(error) if error.raw_os_error().is_some() => {
                convert_io_error(error, name)
            }
            ParseError::Io(error) => convert_io_error(error, &format_location(self.buffered_len)),
        }
    }
}
