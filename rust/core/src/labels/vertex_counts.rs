//! Counts the vertices of a [`VertexSet`], and rejects labels that are ambiguous or undeclared.

use super::{BIPARTITE_PREFIXES, DIRECT_LABEL_LIMIT, Label, LabelIdSet, VertexSet};
use crate::error::bail;
use crate::limits::MAX_VERTICES;
use crate::{Hint, Result};
use std::collections::HashSet;
use std::ops::Range;

pub struct VertexCounts {
    pub vertex_count: u64,
    pub non_isolated_count: u64,
    /// Whether `vertices=` determines the vertex labels.
    pub is_declared: bool,
    /// The number of unordered vertex pairs that can be an edge.
    pub pair_count: u64,
    /// The number of ordered vertex pairs that can be an edge.
    pub directed_pair_count: u64,
    /// The number of vertices that are excluded because some graphs lack them.
    pub unshared_count: u64,
}

impl VertexSet {
    /// Counts the vertices. Returns an error if labels are ambiguous or contradict `vertices=`.
    pub fn validate_and_count_vertices(&self) -> Result<VertexCounts> {
        let (all_vertices, used_ids) = (&self.all_vertices, self.all_vertices.collect_label_ids());
        self.validate_integer_formats(&used_ids, &all_vertices.row_numbers)?;
        self.validate_unicode_forms()?;
        let observed_count = self.count_used_vertices(all_vertices);
        let mut vertex_count = observed_count.max(self.declared_count.unwrap_or(0));
        if let Some(declared_count) =
            self.declared_count.filter(|&declared_count| declared_count < observed_count)
        {
            let hint =
                Hint::new("vertices").with_value(observed_count.to_string()).with_suffix("or more");
            bail!(
                Invalid,
                [hint],
                "the declared vertex count must be at least {observed_count}, the number of \
                 vertices in the graphs; got {declared_count}"
            );
        }
        if let Some(declared) = &self.declared_ids {
            if let Some(label) = used_ids
                .difference(declared)
                .iter()
                .map(|label_id| self.dictionary.get_label(label_id))
                .min()
            {
                let hint = Hint::new("vertices").with_suffix("with every label");
                bail!(Invalid, [hint], "vertex {label} is not in the declared vertex labels");
            }
            let row_count = all_vertices.row_numbers.end - all_vertices.row_numbers.start;
            if self.count_labels_in_range(declared, &all_vertices.row_numbers) < row_count {
                bail!(
                    Invalid,
                    [Hint::new("vertices").with_suffix("with a label for each row")],
                    "a matrix has {row_count} rows, but {} labels were declared",
                    declared.count_ids()
                );
            }
            vertex_count = declared.count_ids();
        }
        if vertex_count > MAX_VERTICES {
            bail!(
                Limit,
                [],
                "the graphs have {vertex_count} vertices, which exceeds the limit of {MAX_VERTICES}"
            );
        }
        let is_declared = self.declared_ids.is_some() || self.infer_declared_range().is_some();
        let (mut pair_count, mut directed_pair_count) = (
            vertex_count * vertex_count.saturating_sub(1) / 2,
            vertex_count * vertex_count.saturating_sub(1),
        );
        if self.is_bipartite {
            let label_ids =
                self.declared_ids.clone().unwrap_or_else(|| all_vertices.collect_label_ids());
            let count_with_prefix = |prefix: &str| {
                let labels = label_ids.iter().map(|label_id| self.get_label(label_id));
                let prefix = prefix.as_bytes();
                labels
                    .filter(|label| matches!(label, Label::Text(text) if text.starts_with(prefix)))
                    .count()
            };
            pair_count = BIPARTITE_PREFIXES.map(count_with_prefix).iter().product::<usize>() as u64;
            directed_pair_count = pair_count;
        }
        let (non_isolated_count, unshared_count) =
            (all_vertices.non_isolated.count_ids(), self.unshared_count.unwrap_or(0));
        Ok(VertexCounts {
            vertex_count,
            non_isolated_count,
            is_declared,
            pair_count,
            directed_pair_count,
            unshared_count,
        })
    }

    fn validate_integer_formats(
        &self,
        used_ids: &LabelIdSet,
        row_numbers: &Range<u64>,
    ) -> Result<()> {
        let labels = || self.dictionary.iter().map(|(_, label)| label);
        let mut formatted =
            labels().filter_map(|label| Some((label, label.parse_formatted_integer()?))).peekable();
        if formatted.peek().is_none() {
            return Ok(());
        }
        let interned_integers: HashSet<Label> =
            labels().filter(|label| matches!(label, Label::Integer(_))).collect();
        let is_vertex = |value: i128| {
            (value < DIRECT_LABEL_LIMIT.into() && used_ids.contains(2 * value as u32))
                || u64::try_from(value).is_ok_and(|value| row_numbers.contains(&value))
                || interned_integers.contains(&Label::Integer(value))
        };
        match formatted.filter(|(_, value)| is_vertex(*value)).min() {
            Some((text, value)) => bail!(
                "the labels {text} and {value} both appear, and may denote the same vertex; \
                 use leading zeros consistently, and remove thousands separators"
            ),
            None => Ok(()),
        }
    }

    fn validate_unicode_forms(&self) -> Result<()> {
        let labels = || self.dictionary.iter().map(|(_, label)| label);
        let normalized_labels: HashSet<Vec<u8>> =
            labels().filter_map(Label::normalize_text).collect();
        if normalized_labels.is_empty() {
            return Ok(());
        }
        match labels()
            .filter(|label| matches!(label, Label::Text(text) if normalized_labels.contains(*text)))
            .min()
        {
            Some(label) => bail!(
                "the label {label} has two Unicode forms that look alike (non-breaking spaces, \
                 full-width characters or combining accents); normalize the labels to one form"
            ),
            None => Ok(()),
        }
    }
}
