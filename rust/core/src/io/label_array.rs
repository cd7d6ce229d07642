//! Borrowed columns of integer or string vertex labels.

use super::schema::values::is_missing;
use crate::error::bail;
use crate::labels::{Label, LabelInterner, PendingLabels, trim_invisible};
use crate::{Hint, Result};
use ndarray::ArrayView1;
use std::ops::Range;

/// A borrowed column of vertex labels.
pub enum LabelArray<'a> {
    I32(ArrayView1<'a, i32>),
    U32(ArrayView1<'a, u32>),
    I64(ArrayView1<'a, i64>),
    U64(ArrayView1<'a, u64>),
    Text(StringArray<'a>),
}

/// A column of UTF-8 strings in either of Arrow's layouts.
pub enum StringArray<'a> {
    /// String `i` is `bytes[offsets[i]..offsets[i + 1]]`.
    Packed { offsets: &'a [i64], bytes: &'a [u8] },
    /// Each view holds a length, followed by either up to 12 inline bytes, or a 4-byte prefix, a
    /// buffer index and an offset.
    Viewed { views: &'a [[u32; 4]], buffers: Vec<&'a [u8]> },
}

impl StringArray<'_> {
    fn len(&self) -> usize {
        match self {
            Self::Packed { offsets, .. } => offsets.len().saturating_sub(1),
            Self::Viewed { views, .. } => views.len(),
        }
    }

    #[inline(always)]
    fn get(&self, row: usize) -> &[u8] {
        match self {
            Self::Packed { offsets, bytes } => {
                &bytes[offsets[row] as usize..offsets[row + 1] as usize]
            }
            Self::Viewed { views, buffers } => match &views[row] {
                [len @ ..=12, inline @ ..] => &bytemuck::bytes_of(inline)[..*len as usize],
                &[len, _, buffer_index, offset] => {
                    &buffers[buffer_index as usize][offset as usize..][..len as usize]
                }
            },
        }
    }
}

/// Evaluates `$integers` for any integer variant of `$labels`, and `$otherwise` for text.
macro_rules! dispatch_labels {
    ($labels:expr, $values:ident => $integers:expr, $text:pat => $otherwise:expr) => {
        match $labels {
            LabelArray::I32($values) => $integers,
            LabelArray::U32($values) => $integers,
            LabelArray::I64($values) => $integers,
            LabelArray::U64($values) => $integers,
            $text => $otherwise,
        }
    };
}

impl LabelArray<'_> {
    pub(super) fn len(&self) -> usize {
        dispatch_labels!(self, values => values.len(), Self::Text(strings) => strings.len())
    }

    #[inline(always)]
    pub(super) fn get(&self, row: usize) -> Label<'_> {
        dispatch_labels!(
            self,
            values => Label::Integer(values[row].into()),
            Self::Text(strings) => Label::parse(trim_invisible(strings.get(row)))
        )
    }

    /// Sets each element of `output` to `encode(label, index)`, for the labels in `rows`.
    #[inline(always)]
    pub(super) fn map_rows(
        &self,
        rows: Range<usize>,
        output: &mut [u32],
        mut encode: impl FnMut(Label, usize) -> u32,
    ) {
        let targets = output.iter_mut().zip(rows).enumerate();
        dispatch_labels!(
            self,
            values => for (index, (target, row)) in targets {
                *target = encode(Label::Integer(values[row].into()), index);
            },
            _ => for (index, (target, row)) in targets {
                *target = encode(self.get(row), index);
            }
        )
    }

    pub fn iter(&self) -> impl Iterator<Item = Label<'_>> + Clone {
        (0..self.len()).map(|row| self.get(row))
    }

    pub(super) fn intern_unique_labels(&self, interner: &LabelInterner) -> Result<Vec<u32>> {
        interner.intern_distinct_labels(self.iter())
    }

    /// Writes the label ids of `rows` to position `endpoint_index` (0 or 1) of each of `edges`.
    #[inline(always)]
    pub(super) fn encode_endpoints(
        &self,
        rows: Range<usize>,
        edges: &mut [[u32; 2]],
        endpoint_index: usize,
        pending_labels: &mut PendingLabels,
    ) -> Result<()> {
        for (edge_index, (edge, row)) in edges.iter_mut().zip(rows).enumerate() {
            let label = self.get(row);
            if matches!(label, Label::Text(text @ ([] | [b'\\', _])) if is_missing(text, false)) {
                let hint =
                    Hint::new("missing").with_value("'drop'").with_suffix("to skip such rows");
                bail!(Missing, [hint], "row {row} (counting from 0) has an empty label");
            }
            edge[endpoint_index] =
                pending_labels.encode_or_enqueue(label, 2 * edge_index + endpoint_index);
        }
        Ok(())
    }
}
