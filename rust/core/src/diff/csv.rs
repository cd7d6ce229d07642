//! Formats columns as CSV rows, in parallel.

use super::labels::TextColumn;
use crate::labels::Label;
use crate::{Result, Runtime};
use std::io::Write;

/// A spreadsheet evaluates a field that starts with one of these characters as a formula.
pub const FORMULA_PREFIXES: &str = "=+-@";
const ROWS_PER_TASK: usize = 1 << 13;

pub enum CsvColumn<'a> {
    Signed(&'a [i64]),
    Unsigned(&'a [u64]),
    Float(&'a [f64]),
    Text(TextColumn<'a>),
}

impl CsvColumn<'_> {
    fn count_rows(&self) -> usize {
        match self {
            Self::Signed(values) => values.len(),
            Self::Unsigned(values) => values.len(),
            Self::Float(values) => values.len(),
            Self::Text(column) => column.indices.len(),
        }
    }
}

/// Returns consecutive chunks of the CSV text of `columns`, which must have equal lengths.
pub fn format_csv_rows(runtime: &Runtime, columns: &[CsvColumn]) -> Result<Vec<Vec<u8>>> {
    let row_count = columns.first().map_or(0, CsvColumn::count_rows);
    runtime.map((0..row_count).step_by(ROWS_PER_TASK), |start| {
        let (mut output, mut digits) =
            (Vec::with_capacity(12 * columns.len() * ROWS_PER_TASK), itoa::Buffer::new());
        for row in start..row_count.min(start + ROWS_PER_TASK) {
            for column in columns {
                match column {
                    CsvColumn::Signed(values) => {
                        output.extend(digits.format(values[row]).as_bytes())
                    }
                    CsvColumn::Unsigned(values) => {
                        output.extend(digits.format(values[row]).as_bytes())
                    }
                    CsvColumn::Float(values) => write_float(&mut output, values[row]),
                    CsvColumn::Text(column) => write_text(&mut output, column.get(row)),
                }
                output.push(b',');
            }
            output.pop();
            output.push(b'\n');
        }
        Ok(output)
    })
}

/// Writes the shortest text that parses to `value`.
fn write_float(output: &mut Vec<u8>, value: f64) {
    // Integers are common as weights, and are several times faster to format.
    if f64::from(value as i32) == value {
        output.extend(itoa::Buffer::new().format(value as i32).as_bytes());
        output.extend(b".0");
    } else {
        write!(output, "{value:?}").expect("writing to a vector cannot fail");
    }
}

/// Writes `text` so that neither a spreadsheet nor a terminal interprets it.
fn write_text(output: &mut Vec<u8>, text: &[u8]) {
    let is_formula = text.first().is_some_and(|byte| FORMULA_PREFIXES.as_bytes().contains(byte))
        && matches!(Label::parse(text), Label::Text(_));
    // 0xc2 is the first byte of the C1 control characters.
    let is_special = |byte: &u8| matches!(byte, ..b' ' | b'"' | b',' | 0x7f | 0xc2);
    if !is_formula && !text.iter().any(is_special) {
        return output.extend(text);
    }
    let quote: &[u8] = if text.contains(&b'"') || text.contains(&b',') { b"\"" } else { b"" };
    output.extend(quote);
    output.extend(is_formula.then_some(b'\''));
    for character in String::from_utf8_lossy(text).chars() {
        match character {
            '"' => output.extend(b"\"\""),
            '\t' | '\n' | '\r' => output.extend(character.escape_default().map(|c| c as u8)),
            _ if character.is_control() => {
                output.extend(format!("\\x{:02x}", u32::from(character)).as_bytes())
            }
            _ => output.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    output.extend(quote);
}
