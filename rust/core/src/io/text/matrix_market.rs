//! Parses Matrix Market files. Vertex labels are the file's 1-based row numbers.

use super::chunks::{ChunkReader, ParseError};
use super::fields::{get_comment_prefix, is_blank};
use crate::error::{bail, quote_text};
use crate::io::entries::RowLabels;
use crate::io::matrix::read_matrix;
use crate::io::metadata::RowNumbering;
use crate::io::schema::values::parse_number;
use crate::io::sink::{EdgeSink, ROWS_PER_BATCH};
use crate::io::{Directedness, IndexArray, MatrixSource, MatrixStorage, NumericArray};
use crate::labels::Label;
use crate::limits::MAX_VERTICES;
use crate::{Hint, Result};
use std::io::Read;

/// The peak memory per entry during conversion to CSR.
const ENTRY_BYTES: usize = 40;

/// The matrix type that the `%%MatrixMarket` line declares.
#[derive(Clone, Copy)]
struct MatrixMarketBanner {
    dense: bool,
    pattern: bool,
    symmetric: bool,
}

struct MatrixBuilder {
    banner: MatrixMarketBanner,
    /// The row count and the column count.
    shape: [u64; 2],
    declared_count: u64,
    parsed_count: u64,
    /// The 1-based row and column of the next entry in a dense file.
    next_position: (u64, u64),
    /// The 0-based row, 0-based column and weight of each non-zero entry.
    entries: Vec<(u32, u32, f64)>,
    /// Whether `entries` contains only the upper triangle of a symmetric matrix.
    is_upper_triangle: bool,
}

fn split_tokens(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|token| !token.is_empty())
}

fn parse_unsigned(token: Option<&[u8]>) -> Option<u64> {
    let token = token?;
    if token.len() < 19 && token.iter().all(u8::is_ascii_digit) {
        return Some(token.iter().fold(0, |value, digit| 10 * value + u64::from(digit - b'0')));
    }
    match Label::parse(token) {
        Label::Integer(value) => value.try_into().ok(),
        Label::Text(_) => None,
    }
}

impl MatrixMarketBanner {
    fn parse(line: &[u8]) -> Result<Self> {
        let lowercase_line = line.to_ascii_lowercase();
        match split_tokens(&lowercase_line).skip(1).collect::<Vec<_>>()[..] {
            [
                b"matrix",
                layout @ (b"coordinate" | b"array"),
                field @ (b"real" | b"double" | b"integer" | b"unsigned-integer" | b"pattern"),
                symmetry @ (b"general" | b"symmetric"),
            ] => Ok(Self {
                dense: layout == b"array",
                pattern: field == b"pattern" && layout != b"array",
                symmetric: symmetry == b"symmetric",
            }),
            _ => bail!(
                "the Matrix Market type must be real, integer or pattern, and general or symmetric; got {}",
                quote_text(line)
            ),
        }
    }

    fn parse_size_line(self, line: &[u8], sink: &EdgeSink) -> Result<MatrixBuilder> {
        let mut tokens = split_tokens(line);
        let (Some(row_count), Some(column_count)) =
            (parse_unsigned(tokens.next()), parse_unsigned(tokens.next()))
        else {
            bail!(
                "expected a size line with the row and column counts, but found {}",
                quote_text(line)
            );
        };
        if row_count != column_count && (self.symmetric || !sink.options().bipartite) {
            let hint = Hint::new("bipartite")
                .with_value("True")
                .with_suffix("if rows and columns are different vertices");
            bail!(
                Ambiguous,
                [hint],
                "the matrix must be square, but the size line declares {row_count} x {column_count}"
            );
        }
        if row_count.max(column_count) > MAX_VERTICES {
            bail!(
                Limit,
                [],
                "the matrix size {row_count} x {column_count} exceeds the limit of {MAX_VERTICES} vertices"
            );
        }
        let declared_count = match (self.dense, self.symmetric, parse_unsigned(tokens.next())) {
            (true, true, _) => row_count * (row_count + 1) / 2,
            (true, false, _) => row_count * column_count,
            (false, _, Some(declared_count)) => declared_count,
            (false, _, None) => {
                bail!("the size line {} is missing the entry count", quote_text(line))
            }
        };
        let (shape, is_upper_triangle) =
            ([row_count, column_count], self.symmetric && !sink.options().bipartite);
        let entries = Vec::new();
        Ok(MatrixBuilder {
            banner: self,
            shape,
            declared_count,
            parsed_count: 0,
            next_position: (1, 1),
            entries,
            is_upper_triangle,
        })
    }
}

impl MatrixBuilder {
    fn add_line(&mut self, line: &[u8], sink: &EdgeSink) -> Result<()> {
        self.parsed_count += 1;
        if self.parsed_count > self.declared_count {
            bail!(
                "the header declares {} entries, but the file contains more",
                self.declared_count
            );
        }
        let mut tokens = split_tokens(line);
        let (row, column) = match self.banner.dense {
            true => self.advance_position(),
            false => (
                parse_unsigned(tokens.next()).unwrap_or(0),
                parse_unsigned(tokens.next()).unwrap_or(0),
            ),
        };
        let weight =
            if self.banner.pattern { Some(1.0) } else { tokens.next().and_then(parse_number) };
        let [row_count, column_count] = self.shape;
        let Some(weight) = weight
            .filter(|_| (1..=row_count).contains(&row) && (1..=column_count).contains(&column))
        else {
            bail!(
                "{} is not a valid entry of a {row_count} x {column_count} matrix",
                quote_text(line)
            );
        };
        if row != column || sink.options().bipartite {
            sink.options().validate_weight(weight)?;
        }
        let (row, column) = (row as u32 - 1, column as u32 - 1);
        if weight != 0.0 && self.is_upper_triangle {
            self.entries.push((row.min(column), row.max(column), weight));
        } else if weight != 0.0 {
            self.entries.push((row, column, weight));
            self.entries
                .extend((self.banner.symmetric && row != column).then_some((column, row, weight)));
        }
        if self.parsed_count.is_multiple_of(ROWS_PER_BATCH as u64) {
            sink.runtime
                .check_memory("reading a Matrix Market file", ENTRY_BYTES * self.entries.len())?;
        }
        Ok(())
    }

    /// Sorts the entries in row-major order and sums duplicate entries, as SciPy does.
    fn sum_duplicates(&mut self) {
        self.entries.sort_unstable_by_key(|&(row, column, weight)| {
            (u64::from(row) << 32 | u64::from(column), weight.to_bits())
        });
        self.entries.dedup_by(|next, previous| {
            let is_duplicate = (next.0, next.1) == (previous.0, previous.1);
            previous.2 += if is_duplicate { next.2 } else { 0.0 };
            is_duplicate
        });
    }

    /// Renumbers the vertices that have an entry consecutively from 0, and returns their labels.
    fn compact_rows(&mut self, row_labels: RowLabels, sink: &EdgeSink) -> Result<RowLabels> {
        let mut used_rows: Vec<_> =
            self.entries.iter().flat_map(|entry| [entry.0, entry.1]).collect();
        used_rows.sort_unstable();
        used_rows.dedup();
        for (row, column, _) in &mut self.entries {
            for endpoint in [row, column] {
                *endpoint = used_rows.partition_point(|other| other < endpoint) as u32;
            }
        }
        Ok(RowLabels::Explicit(match row_labels {
            RowLabels::Explicit(label_ids) => {
                used_rows.iter().map(|&row| label_ids[row as usize]).collect()
            }
            RowLabels::Consecutive(first_label) => {
                let get_label = |&row: &u32| Label::Integer((first_label + u64::from(row)).into());
                sink.loader.interner.intern_labels(used_rows.iter().map(get_label))?
            }
        }))
    }

    fn emit_square_matrix(mut self, sink: &mut EdgeSink) -> Result<()> {
        // Many files are in column-major order. Their transpose is already sorted by row.
        let transposed = self.entries.is_sorted_by_key(|entry| entry.1);
        if transposed {
            self.entries.iter_mut().for_each(|(row, column, _)| std::mem::swap(row, column));
        }
        self.sum_duplicates();
        let numbering =
            RowNumbering { first_label: 1, row_count: self.shape[0], is_dense: self.banner.dense };
        let mut row_labels = RowLabels::resolve(sink, None, numbering)?;
        // Keep memory proportional to the entry count, even if the declared dimension is much
        // larger.
        if self.shape[0] > 16 * self.entries.len() as u64 {
            row_labels = self.compact_rows(row_labels, sink)?;
        }
        let dimension = self
            .entries
            .iter()
            .map(|&(row, column, _)| row.max(column) as usize + 1)
            .max()
            .unwrap_or(0);
        sink.runtime.check_memory("reading a Matrix Market file", 8 * dimension)?;
        let mut row_offsets = vec![0; dimension + 1];
        self.entries.iter().for_each(|&(row, ..)| row_offsets[row as usize + 1] += 1);
        (0..dimension).for_each(|row| row_offsets[row + 1] += row_offsets[row]);
        let (columns, values): (Vec<_>, Vec<_>) =
            self.entries.into_iter().map(|(_, column, weight)| (column as i32, weight)).unzip();
        let storage = MatrixStorage::Csr {
            row_offsets: IndexArray::I64(&row_offsets),
            columns: IndexArray::I32(&columns),
        };
        let values = NumericArray::F64(&values);
        read_matrix(
            sink,
            &MatrixSource { dimension, storage, values, transposed, labels: None },
            row_labels,
            self.is_upper_triangle,
        )
    }

    fn emit_biadjacency_matrix(mut self, sink: &mut EdgeSink) -> Result<()> {
        self.sum_duplicates();
        for entries in self.entries.chunks(ROWS_PER_BATCH) {
            for &(row, column, weight) in entries {
                let [from, to] = [row, column].map(|index| Label::Integer(i128::from(index) + 1));
                sink.batch.push(from, to);
                sink.batch.weights.push(sink.options().convert_entry_to_weight(weight));
            }
            sink.commit_batch()?;
        }
        let statistics = sink.worker.statistics_mut();
        statistics.directedness = statistics.directedness.max(Directedness::Unspecified);
        Ok(())
    }

    fn advance_position(&mut self) -> (u64, u64) {
        let (row, column) = self.next_position;
        let first_row = if self.banner.symmetric { column + 1 } else { 1 };
        self.next_position =
            if row < self.shape[0] { (row + 1, column) } else { (first_row, column + 1) };
        (row, column)
    }

    fn finish(builder: Option<Self>, sink: &mut EdgeSink) -> Result<()> {
        let Some(builder) = builder else {
            bail!("the file is truncated: the size line is missing");
        };
        if builder.parsed_count < builder.declared_count {
            bail!(
                "the file is truncated: the header declares {} entries, but the file contains {}",
                builder.declared_count,
                builder.parsed_count
            );
        }
        sink.worker.statistics_mut().lacks_weights |=
            builder.banner.pattern && builder.parsed_count > 0;
        let [row_count, column_count] = builder.shape;
        if row_count == column_count {
            builder.emit_square_matrix(sink)
        } else {
            builder.emit_biadjacency_matrix(sink)
        }?;
        sink.worker.statistics_mut().layout = format!("{row_count} x {column_count} Matrix Market");
        Ok(())
    }
}

pub fn read_matrix_market(
    sink: &mut EdgeSink,
    chunks: &mut ChunkReader<impl Read>,
) -> Result<(), ParseError> {
    let (mut banner, mut builder): (Option<MatrixMarketBanner>, Option<MatrixBuilder>) =
        (None, None);
    chunks.for_each_line(sink.runtime, |line| {
        match (banner, &mut builder) {
            _ if is_blank(line) => {}
            (None, _) => banner = Some(MatrixMarketBanner::parse(line)?),
            _ if get_comment_prefix(line).is_some() => {}
            (Some(banner), None) => builder = Some(banner.parse_size_line(line, sink)?),
            (_, Some(builder)) => builder.add_line(line, sink)?,
        }
        Ok(())
    })?;
    Ok(MatrixBuilder::finish(builder, sink)?)
}
