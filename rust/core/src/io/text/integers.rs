//! The fast path for the most common input: short rows whose endpoints are small integers, which
//! map directly to label ids.
//!
//! A scalar loop copies the eight bytes before each separator and the two bytes that start at it.
//! All other work, including validation, is arithmetic on those words, which the compiler
//! vectorises.

use super::edge_format::EdgeListFormat;
use crate::labels::{ASCII_ZEROS, DIRECT_LABEL_LIMIT, is_all_digits, parse_eight_digits};
use std::ops::Range;

/// The number of fields in a block. It is divisible by each supported field count: 2, 3 and 4.
const BLOCK_FIELDS: usize = 192;
/// The number of rows that the other parsers handle after a block fails validation.
const BACKOFF_ROWS: usize = 64;

/// Decodes the field in the `len` most significant bytes of `word`. Returns its label id and
/// whether the field is a valid small integer.
#[inline(always)]
fn decode_label_id(word: u64, len: u64) -> (u32, bool) {
    let shift = len.wrapping_mul(8).wrapping_neg() % 64;
    let field = (word ^ ASCII_ZEROS) >> shift;
    let value = parse_eight_digits(field << shift);
    let has_no_leading_zero = (field & 0xff != 0) | (len == 1);
    (
        (value as u32) << 1,
        (len.wrapping_sub(1) < 8)
            & is_all_digits(field)
            & has_no_leading_zero
            & (value < DIRECT_LABEL_LIMIT),
    )
}

#[inline(always)]
pub fn parse_small_integer(text: &[u8], field: Range<usize>) -> (u32, bool) {
    let word = text[..field.end].last_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes));
    decode_label_id(word, field.len() as u64)
}

pub struct IntegerRowParser {
    field_count: usize,
    endpoint_columns: [usize; 2],
    /// For each field of a block, 1 if it must be a small integer.
    requires_integer: [u32; BLOCK_FIELDS],
    /// For each field of a block, 1 if it is the last field of its row.
    ends_row: [u32; BLOCK_FIELDS],
    backoff_rows: usize,
    /// The number of consecutive blocks that failed validation. Each failure doubles the backoff.
    failure_count: u32,
    words: [u64; BLOCK_FIELDS],
    /// The end offset of each field. Element 0 belongs to the field before the block.
    field_ends: [u32; BLOCK_FIELDS + 1],
    /// The two bytes at each offset in `field_ends`.
    terminators: [u16; BLOCK_FIELDS + 1],
    label_ids: [u32; BLOCK_FIELDS],
}

impl IntegerRowParser {
    pub fn new(format: &EdgeListFormat) -> Option<Self> {
        let (field_count, endpoint_columns) = (format.field_count, format.schema.endpoint_columns);
        (format.schema.has_numeric_labels == [true; 2] && field_count <= 4).then(|| Self {
            field_count,
            endpoint_columns,
            // A row that starts with an integer or a time cannot be a comment.
            requires_integer: std::array::from_fn(|index| {
                let is_first_field =
                    index % field_count == 0 && format.schema.time_column != Some(0);
                u32::from(is_first_field || endpoint_columns.contains(&(index % field_count)))
            }),
            ends_row: std::array::from_fn(|index| u32::from((index + 1) % field_count == 0)),
            backoff_rows: 0,
            failure_count: 0,
            words: [0; BLOCK_FIELDS],
            field_ends: [0; BLOCK_FIELDS + 1],
            terminators: [0; BLOCK_FIELDS + 1],
            label_ids: [0; BLOCK_FIELDS],
        })
    }

    /// Parses one block of rows from offset `start`. Returns the number of separators consumed,
    /// which is 0 if any row in the block fails validation.
    #[inline(always)]
    pub fn parse_block(
        &mut self,
        padded: &[u8],
        separator_offsets: &[u32],
        start: usize,
        edges: &mut Vec<[u32; 2]>,
    ) -> usize {
        let Some(separator_offsets) = separator_offsets
            .first_chunk::<BLOCK_FIELDS>()
            .filter(|_| self.backoff_rows == 0 && start >= 8)
        else {
            self.backoff_rows = self.backoff_rows.saturating_sub(1);
            return 0;
        };
        let max_load_offset = padded.len() - 10;
        for ((word, terminator), &offset) in
            self.words.iter_mut().zip(&mut self.terminators[1..]).zip(separator_offsets)
        {
            let bytes = &padded[(offset as usize).wrapping_sub(8).min(max_load_offset)..][..10];
            (*word, *terminator) = (
                bytemuck::pod_read_unaligned(&bytes[..8]),
                bytemuck::pod_read_unaligned(&bytes[8..]),
            );
        }
        self.field_ends[0] = start as u32 - 1;
        self.field_ends[1..].copy_from_slice(separator_offsets);
        let mut error_bits = 0;
        for index in 0..BLOCK_FIELDS {
            let (previous_terminator, terminator) =
                (u16::from_le(self.terminators[index]), u16::from_le(self.terminators[index + 1]));
            let separator_len = 1 + u32::from(previous_terminator == u16::from_le_bytes(*b"\r\n"));
            let len = self.field_ends[index + 1]
                .wrapping_sub(self.field_ends[index])
                .wrapping_sub(separator_len);
            let (label_id, is_valid) = decode_label_id(u64::from_le(self.words[index]), len.into());
            let ends_line =
                (terminator & 0xff == b'\n'.into()) | (terminator & 0xff == b'\r'.into());
            self.label_ids[index] = label_id;
            error_bits |= (u32::from(!is_valid) & self.requires_integer[index])
                | u32::from(len == 0)
                | (u32::from(ends_line) ^ self.ends_row[index]);
        }
        if error_bits != 0 {
            self.backoff_rows = BACKOFF_ROWS << self.failure_count.min(6);
            self.failure_count += 1;
            return 0;
        }
        self.failure_count = 0;
        match (self.field_count, self.endpoint_columns) {
            (2, [0, 1]) => edges.extend_from_slice(self.label_ids.as_chunks().0),
            (field_count, [from, to]) => edges
                .extend(self.label_ids.chunks_exact(field_count).map(|row| [row[from], row[to]])),
        }
        BLOCK_FIELDS
    }
}
