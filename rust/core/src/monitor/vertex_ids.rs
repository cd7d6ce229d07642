//! Assigns each vertex an id that is stable while the vertex is in the baseline.
//!
//! The ids of evicted vertices are reused, so the id range depends on the window and not on the
//! length of the series.

use super::edge_lists::EdgeList;
use super::shared_array::SharedArray;
use crate::bitwise::{iter_ones, union_into};
use crate::error::bail;
use crate::labels::Label;
use crate::{Result, Runtime};
use itertools::{EitherOrBoth, Itertools};

const UNASSIGNED: u32 = u32::MAX;

/// Sorted labels, stored as their concatenated text and the byte length of each.
pub struct PackedLabels {
    pub(super) text: SharedArray<u8>,
    pub(super) lengths: SharedArray<u32>,
}

impl<'a> FromIterator<Label<'a>> for PackedLabels {
    fn from_iter<I: IntoIterator<Item = Label<'a>>>(labels: I) -> Self {
        let (mut text, mut lengths) = (Vec::<u8>::new(), Vec::new());
        let mut digits = itoa::Buffer::new();
        for label in labels {
            let bytes = match label {
                Label::Integer(value) => digits.format(value).as_bytes(),
                Label::Text(bytes) => bytes,
            };
            text.extend_from_slice(bytes);
            lengths.push(bytes.len() as u32);
        }
        Self { text: SharedArray::new(text), lengths: SharedArray::new(lengths) }
    }
}

impl PackedLabels {
    fn iter(&self) -> impl Iterator<Item = Label<'_>> {
        let mut remaining_text = &*self.text;
        (self.lengths.iter())
            .map_while(move |&len| remaining_text.split_off(..len as usize))
            .map(Label::parse)
    }
}

/// The vertices of a baseline: their sorted labels and the id of each.
pub struct BaselineVertices {
    pub labels: PackedLabels,
    pub ids: SharedArray<u32>,
}

impl BaselineVertices {
    /// Checks that the labels are strictly ascending and the ids are unique and below `id_limit`.
    /// Returns a bitmap of the ids.
    pub fn validate(&self, id_limit: usize) -> Result<Vec<u64>> {
        let (mut id_bitmap, mut previous_label) = (Vec::new(), None);
        let mut labels = self.labels.iter();
        for (index, &id) in self.ids.iter().enumerate() {
            let label = labels.next();
            if label <= previous_label {
                bail!("vertex label {index} is missing or not in ascending order");
            }
            if id as usize >= id_limit || !set_bit(&mut id_bitmap, id) {
                bail!("vertex ids must be unique and below {id_limit}; got {id}");
            }
            previous_label = label;
        }
        Ok(id_bitmap)
    }
}

/// Sets bit `index`, growing `bitmap` as needed, and returns whether the bit was clear.
#[inline(always)]
fn set_bit(bitmap: &mut Vec<u64>, index: u32) -> bool {
    let (word_index, mask) = (index as usize / 64, 1 << (index % 64));
    if word_index >= bitmap.len() {
        bitmap.resize(word_index + 1, 0);
    }
    let was_clear = bitmap[word_index] & mask == 0;
    bitmap[word_index] |= mask;
    was_clear
}

fn is_bit_set(bitmap: &[u64], index: u32) -> bool {
    bitmap.get(index as usize / 64).is_some_and(|word| word >> (index % 64) & 1 == 1)
}

/// The mapping between labels, the edge store's vertex indices and stable vertex ids.
pub struct VertexIdMap<'a> {
    /// The sorted union of the labels of the baseline and of the new graphs. A label index is an
    /// index into this vector.
    labels: Vec<Label<'a>>,
    label_index_by_vertex_index: Vec<u32>,
    id_by_label_index: Vec<u32>,
    label_index_by_id: Vec<u32>,
}

impl<'a> VertexIdMap<'a> {
    pub fn new(baseline: &'a BaselineVertices, store_labels: &'a PackedLabels) -> Self {
        let id_count = baseline.ids.iter().max().map_or(0, |&max_id| max_id as usize + 1);
        let mut id_map = Self {
            labels: Vec::new(),
            label_index_by_vertex_index: Vec::new(),
            id_by_label_index: Vec::new(),
            label_index_by_id: vec![UNASSIGNED; id_count],
        };
        let merged = (baseline.labels.iter().zip(baseline.ids.iter().copied()))
            .merge_join_by(store_labels.iter(), |(label, _), store_label| label.cmp(store_label));
        for entry in merged {
            let label_index = id_map.labels.len() as u32;
            id_map.label_index_by_vertex_index.extend(entry.has_right().then_some(label_index));
            let (label, id) = match entry {
                EitherOrBoth::Right(label) => (label, UNASSIGNED),
                EitherOrBoth::Left((label, id)) | EitherOrBoth::Both((label, id), _) => {
                    id_map.label_index_by_id[id as usize] = label_index;
                    (label, id)
                }
            };
            id_map.labels.push(label);
            id_map.id_by_label_index.push(id);
        }
        id_map
    }

    /// Rewrites the endpoints in `lists` from vertex indices to ids. A new vertex gets the lowest
    /// id that is neither in the bitmap `used_ids` nor assigned to another vertex of `lists`.
    pub fn assign_ids(
        &mut self,
        runtime: &Runtime,
        lists: &mut [EdgeList],
        used_ids: &[u64],
    ) -> Result<()> {
        let create_bitmap = || vec![0u64; self.label_index_by_vertex_index.len().div_ceil(64)];
        let thread_bitmaps = runtime.fold(lists.iter(), create_bitmap, |bitmap, list| {
            for vertex_index in list.edges.iter().flat_map(|edge| edge.endpoints) {
                bitmap[vertex_index as usize / 64] |= 1 << (vertex_index % 64);
            }
            Ok(())
        })?;
        let mut active_vertices = Vec::new();
        thread_bitmaps.iter().for_each(|bitmap| union_into(&mut active_vertices, bitmap));
        let (mut reserved_ids, mut new_label_indices) = (used_ids.to_vec(), Vec::new());
        for vertex_index in iter_ones(&active_vertices) {
            let label_index = self.label_index_by_vertex_index[vertex_index];
            match self.id_by_label_index[label_index as usize] {
                UNASSIGNED => new_label_indices.push(label_index),
                id => _ = set_bit(&mut reserved_ids, id),
            }
        }
        let free_ids = (0..).filter(|&id| !is_bit_set(&reserved_ids, id));
        for (label_index, id) in new_label_indices.into_iter().zip(free_ids) {
            match self.label_index_by_id.get_mut(id as usize) {
                Some(entry) => {
                    if let Some(evicted_id) = self.id_by_label_index.get_mut(*entry as usize) {
                        *evicted_id = UNASSIGNED;
                    }
                    *entry = label_index;
                }
                None => self.label_index_by_id.push(label_index),
            }
            self.id_by_label_index[label_index as usize] = id;
        }
        runtime.map(lists.iter_mut(), |list| {
            for endpoint in list.edges.iter_mut().flat_map(|edge| &mut edge.endpoints) {
                let label_index = self.label_index_by_vertex_index[*endpoint as usize];
                *endpoint = self.id_by_label_index[label_index as usize];
            }
            Ok(())
        })?;
        Ok(())
    }

    /// Returns an exclusive upper bound on the assigned ids.
    pub fn id_count(&self) -> usize {
        self.label_index_by_id.len()
    }

    /// Returns the index of vertex `id` in sorted label order.
    pub fn get_label_index(&self, id: usize) -> u32 {
        self.label_index_by_id[id]
    }

    pub fn get_label(&self, label_index: u32) -> Label<'a> {
        self.labels[label_index as usize]
    }

    /// Returns the vertices whose ids are in the bitmap `used_ids`.
    pub fn collect_vertices(&self, used_ids: &[u64]) -> BaselineVertices {
        let mut ids = Vec::new();
        let labels = (self.labels.iter().zip(&self.id_by_label_index))
            .filter(|&(_, &id)| is_bit_set(used_ids, id))
            .map(|(&label, &id)| {
                ids.push(id);
                label
            })
            .collect();
        BaselineVertices { labels, ids: SharedArray::new(ids) }
    }
}
