//! Top-k selection of vertices by value.

use super::vertex_ids::VertexIdMap;
use crate::labels::Label;
use serde::{Serialize, Serializer};

const MAX_RANKED_VERTICES: usize = 12;

/// Vertices with positive values, in descending order of value. Ties are ordered by label.
#[derive(Serialize)]
pub struct VertexRanking<'a> {
    #[serde(serialize_with = "serialize_labels")]
    pub labels: Vec<Label<'a>>,
    pub values: Vec<f32>,
}

/// A label that serializes as a plain integer or string.
#[derive(Serialize)]
#[serde(untagged)]
enum SerializedLabel {
    Signed(i64),
    Unsigned(u64),
    Text(String),
}

fn serialize_labels<S: Serializer>(labels: &[Label], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(labels.iter().map(|&label| {
        match label {
            Label::Integer(value) => i64::try_from(value)
                .map_or(SerializedLabel::Unsigned(value as u64), SerializedLabel::Signed),
            Label::Text(text) => SerializedLabel::Text(String::from_utf8_lossy(text).into_owned()),
        }
    }))
}

/// An accumulator of the `MAX_RANKED_VERTICES` largest positive values.
#[derive(Clone)]
pub struct TopK<'m, 'a> {
    id_map: &'m VertexIdMap<'a>,
    /// `(value, label_index)` in ranking order.
    entries: Vec<(f32, u32)>,
    /// The smallest value that can still enter the ranking.
    min_value: f32,
}

impl<'m, 'a> TopK<'m, 'a> {
    pub fn new(id_map: &'m VertexIdMap<'a>) -> Self {
        Self { id_map, entries: Vec::new(), min_value: f32::MIN_POSITIVE }
    }

    #[inline(always)]
    pub fn push(&mut self, id: usize, value: f32) {
        if value >= self.min_value {
            self.insert_entry((value, self.id_map.get_label_index(id)));
        }
    }

    /// Pushes `values` for consecutive vertex ids, starting at `first_id`.
    #[inline(always)]
    pub fn push_slice(&mut self, first_id: usize, values: &[f32]) {
        if values.iter().fold(false, |has_entry, &value| has_entry | (value >= self.min_value)) {
            (first_id..).zip(values).for_each(|(id, &value)| self.push(id, value));
        }
    }

    fn insert_entry(&mut self, (value, label_index): (f32, u32)) {
        // The label indices are swapped so that ties are in ascending label order.
        let rank = self.entries.partition_point(|&(entry_value, entry_label_index)| {
            (entry_value, label_index) > (value, entry_label_index)
        });
        self.entries.insert(rank, (value, label_index));
        self.entries.truncate(MAX_RANKED_VERTICES);
        self.min_value =
            self.entries.get(MAX_RANKED_VERTICES - 1).map_or(self.min_value, |last| last.0);
    }

    pub fn merge(&mut self, other: Self) {
        other.entries.into_iter().for_each(|entry| self.insert_entry(entry));
    }

    pub fn into_ranking(self) -> VertexRanking<'a> {
        let (labels, values) = (self.entries.iter())
            .map(|&(value, label_index)| (self.id_map.get_label(label_index), value))
            .unzip();
        VertexRanking { labels, values }
    }
}
