//! The vertex labels as one typed column, which the tables of a diff refer to by index.

use crate::labels::{Label, VertexSet};
use crate::{Result, Runtime};

/// The first representation that holds every label.
pub enum LabelValues {
    Signed(Vec<i64>),
    Unsigned(Vec<u64>),
    /// UTF-8 strings in the layout of [`TextColumn`].
    Text {
        offsets: Vec<i64>,
        bytes: Vec<u8>,
    },
}

/// A dictionary-encoded column. Entry `i` of the dictionary is `bytes[offsets[i]..offsets[i + 1]]`.
#[derive(Clone, Copy)]
pub struct TextColumn<'a> {
    pub offsets: &'a [i64],
    pub bytes: &'a [u8],
    pub indices: &'a [u32],
}

impl<'a> TextColumn<'a> {
    #[inline(always)]
    pub fn get(&self, row: usize) -> &'a [u8] {
        let index = self.indices[row] as usize;
        &self.bytes[self.offsets[index] as usize..self.offsets[index + 1] as usize]
    }
}

/// Returns the labels of the non-isolated vertices, in vertex index order.
pub fn export_labels(runtime: &Runtime, vertex_set: &VertexSet) -> Result<LabelValues> {
    let label_ids = vertex_set.list_non_isolated_ids(runtime)?;
    runtime.check_memory(
        &format!("listing the labels of {} vertices", label_ids.len()),
        8 * label_ids.len() + vertex_set.dictionary.size_bytes(),
    )?;
    let labels = label_ids.iter().map(|&label_id| vertex_set.get_label(label_id));
    if let Some(values) = collect_integers(labels.clone()) {
        return Ok(LabelValues::Signed(values));
    }
    if let Some(values) = collect_integers(labels.clone()) {
        return Ok(LabelValues::Unsigned(values));
    }
    let (mut offsets, mut bytes) = (vec![0], Vec::new());
    for label in labels {
        match label {
            Label::Integer(value) => bytes.extend(itoa::Buffer::new().format(value).as_bytes()),
            Label::Text(text) => bytes.extend(String::from_utf8_lossy(text).as_bytes()),
        }
        offsets.push(bytes.len() as i64);
    }
    Ok(LabelValues::Text { offsets, bytes })
}

fn collect_integers<'a, T: TryFrom<i128>>(
    labels: impl Iterator<Item = Label<'a>>,
) -> Option<Vec<T>> {
    let convert = |label| match label {
        Label::Integer(value) => T::try_from(value).ok(),
        Label::Text(_) => None,
    };
    labels.map(convert).collect()
}
