//! Decompresses a stream and decodes it to UTF-8. The magic bytes determine the format, not the
//! file name.

use super::chunks::convert_io_error;
use crate::Result;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::GzDecoder;
use std::io::{self, BufRead, Cursor, Read};

/// A reader for multi-member gzip files. Unlike `MultiGzDecoder`, it accepts zero padding after a
/// member, which tape archives add.
struct GzipMemberReader<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for GzipMemberReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            match member.read(buffer)? {
                0 if !buffer.is_empty() => {}
                len => return Ok(len),
            }
            while let zero_count @ 1.. =
                member.get_mut().fill_buf()?.iter().take_while(|&&byte| byte == 0).count()
            {
                member.get_mut().consume(zero_count);
            }
            let has_next_member = !member.get_mut().fill_buf()?.is_empty();
            self.0 = self
                .0
                .take()
                .filter(|_| has_next_member)
                .map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}

fn peek_magic_bytes<'a>(mut stream: impl Read + 'a) -> io::Result<(Vec<u8>, impl Read + 'a)> {
    let mut magic = Vec::new();
    stream.by_ref().take(6).read_to_end(&mut magic)?;
    Ok((magic.clone(), Cursor::new(magic).chain(stream)))
}

/// Returns a UTF-8 reader for `stream`. If the stream needs no decompression or transcoding, also
/// returns the byte offset at which its text starts, after any byte-order mark.
pub fn decode_stream<'a>(
    stream: impl Read + 'a,
    name: &str,
) -> Result<(Box<dyn Read + 'a>, Option<u64>)> {
    let convert_error = |error| convert_io_error(error, name);
    let (magic, raw) = peek_magic_bytes(stream).map_err(convert_error)?;
    let add_buffer = |raw| io::BufReader::with_capacity(1 << 16, raw);
    let (bytes, text_offset): (Box<dyn Read>, _) = match magic[..] {
        [0x1f, 0x8b, ..] => {
            (Box::new(GzipMemberReader(Some(GzDecoder::new(add_buffer(raw))))), None)
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            let mut decoder = zstd::Decoder::new(raw).map_err(convert_error)?;
            // Accept the window size that `zstd --long=31` uses.
            decoder.window_log_max(31).map_err(convert_error)?;
            (Box::new(decoder), None)
        }
        [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41]
        | [b'B', b'Z', b'h', b'1'..=b'9', 0x17, 0x72] => {
            (Box::new(bzip2::bufread::MultiBzDecoder::new(add_buffer(raw))), None)
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0] => {
            (Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(add_buffer(raw))), None)
        }
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => (Box::new(raw), None),
        [0xef, 0xbb, 0xbf, ..] => (Box::new(raw), Some(3)),
        _ => (Box::new(raw), Some(0)),
    };
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    Ok((Box::new(text), text_offset))
}
