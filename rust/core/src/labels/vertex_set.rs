//! The union of the vertices of all graphs.

use super::interner::LabelDictionary;
use super::vertex_usage::{GraphVertices, VertexUsage, VertexUsageBuilder, compute_range_hull};
use super::{Label, LabelIdSet, LabelInterner, VertexIndexMap};
use crate::runtime::get_or_try_init;
use crate::runtime::spill::SpillArea;
use crate::{Result, Runtime, StorageFootprint};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct VertexSet {
    pub(super) all_vertices: VertexUsage,
    by_graph: Vec<Arc<GraphVertices>>,
    /// The label ids, if `vertices=` is a list of labels.
    pub(super) declared_ids: Option<LabelIdSet>,
    /// The vertex count, if `vertices=` is an integer.
    pub(super) declared_count: Option<u64>,
    pub(super) is_bipartite: bool,
    /// The number of excluded vertices, if the set is restricted to shared vertices.
    pub(super) unshared_count: Option<u64>,
    pub(crate) dictionary: Arc<LabelDictionary>,
    /// The interned ids of the non-isolated vertices, sorted by label.
    #[serde(skip)]
    sorted_interned_ids: OnceLock<Vec<u32>>,
}

impl VertexSet {
    pub(crate) fn new(
        usage: VertexUsageBuilder,
        declared_ids: Option<LabelIdSet>,
        declared_count: Option<u64>,
        is_bipartite: bool,
        dictionary: Arc<LabelDictionary>,
    ) -> Self {
        let (all_vertices, by_graph) = (usage.all_vertices, usage.by_graph);
        Self {
            all_vertices,
            by_graph,
            declared_ids,
            declared_count,
            is_bipartite,
            dictionary,
            ..Self::default()
        }
    }

    /// Counts the vertices that have at least one edge.
    pub fn count_non_isolated(&self) -> usize {
        self.all_vertices.non_isolated.count_ids() as usize
    }

    pub(crate) fn get_label(&self, label_id: u32) -> Label<'_> {
        self.dictionary.get_label(label_id)
    }

    pub(crate) fn compute_footprint(&self) -> StorageFootprint {
        let labels = StorageFootprint { memory_bytes: self.dictionary.size_bytes(), disk_bytes: 0 };
        labels + self.by_graph.iter().map(|graph_vertices| graph_vertices.compute_footprint()).sum()
    }

    fn collect_usage(&self, graph_indices: &[usize]) -> Result<VertexUsage> {
        let (mut usage, graph_indices) =
            (VertexUsage::default(), graph_indices.iter().collect::<HashSet<_>>());
        let mut selected = self
            .by_graph
            .iter()
            .filter(|graph_vertices| graph_indices.contains(&graph_vertices.graph_index));
        selected.try_for_each(|graph_vertices| graph_vertices.merge_into(&mut usage))?;
        Ok(usage)
    }

    /// Counts the vertices that occur in any graph of `graph_indices`.
    pub fn count_vertices_in(&self, graph_indices: &[usize]) -> Result<u64> {
        Ok(self.count_used_vertices(&self.collect_usage(graph_indices)?))
    }

    /// Counts the vertices that occur in each graph, in time independent of the largest label.
    pub fn count_vertices_by_graph(
        &self,
        runtime: &Runtime,
        graph_count: usize,
    ) -> Result<Vec<u64>> {
        let parts = self.by_graph.iter().into_group_map_by(|part| part.graph_index);
        runtime.map(0..graph_count, |graph_index| {
            let (mut label_ids, mut rows) = (Vec::new(), 0..0);
            for part in parts.get(&graph_index).into_iter().flatten() {
                part.append_to(&mut label_ids, &mut rows)?;
            }
            // A stable sort merges the parts, most of which are already sorted.
            label_ids.sort();
            let distinct_ids = label_ids.into_iter().dedup();
            let outside_rows = distinct_ids.filter(|&id| !self.is_label_in_range(id, &rows));
            Ok(outside_rows.count() as u64 + (rows.end - rows.start))
        })
    }

    /// Returns the minimum label that occurs in any graph of `graph_indices`.
    pub fn find_min_label_in(&self, graph_indices: &[usize]) -> Result<Option<Label<'_>>> {
        let usage = self.collect_usage(graph_indices)?;
        let labels = usage.referenced.iter().map(|label_id| self.dictionary.get_label(label_id));
        Ok(labels.chain(usage.row_numbers.take(1).map(|row| Label::Integer(row.into()))).min())
    }

    /// Returns the vertices that occur in every set of `graph_sets`. All of them that have a label
    /// id are in `referenced`.
    fn collect_shared_usage(&self, graph_sets: &[Vec<usize>]) -> Result<VertexUsage> {
        let (mut label_ids, mut rows) =
            (self.all_vertices.collect_label_ids(), self.all_vertices.row_numbers.clone());
        for graph_indices in graph_sets {
            let VertexUsage { mut referenced, row_numbers, .. } =
                self.collect_usage(graph_indices)?;
            if !row_numbers.is_empty() {
                referenced.extend(
                    &label_ids
                        .iter()
                        .filter(|&label_id| self.is_label_in_range(label_id, &row_numbers))
                        .collect_vec(),
                );
            }
            label_ids = label_ids.intersection(&referenced);
            rows.start = rows.start.max(row_numbers.start);
            rows.end = rows.end.min(row_numbers.end).max(rows.start);
        }
        Ok(VertexUsage {
            non_isolated: self.all_vertices.non_isolated.clone().intersection(&label_ids),
            referenced: label_ids,
            row_numbers: rows,
        })
    }

    pub(crate) fn collect_shared_ids(&self, graph_sets: &[Vec<usize>]) -> Result<LabelIdSet> {
        Ok(self.collect_shared_usage(graph_sets)?.referenced)
    }

    /// Returns a copy restricted to the vertices that occur in every set of `graph_sets`.
    pub(crate) fn restrict_to_shared(&self, graph_sets: &[Vec<usize>]) -> Result<Self> {
        let all_vertices = self.collect_shared_usage(graph_sets)?;
        let unshared_count = Some(
            self.count_used_vertices(&self.all_vertices) - self.count_used_vertices(&all_vertices),
        )
        .filter(|&count| count > 0);
        Ok(Self {
            all_vertices,
            unshared_count,
            sorted_interned_ids: OnceLock::new(),
            ..self.clone()
        })
    }

    /// Returns a copy in which graph `i` has the vertices of graph `sources[i]`, or has none.
    pub(crate) fn select_graphs(
        &self,
        sources: &[Option<usize>],
        spill_area: &SpillArea,
    ) -> Result<Self> {
        let parts = self.by_graph.iter().into_group_map_by(|part| Some(part.graph_index));
        let by_graph = sources.iter().enumerate().flat_map(|(graph_index, source)| {
            let source_parts = parts.get(source).into_iter().flatten();
            source_parts.map(move |part| part.copy_to_graph(graph_index, spill_area).map(Arc::new))
        });
        Ok(Self { by_graph: by_graph.try_collect()?, ..self.clone() })
    }

    pub(crate) fn is_restricted(&self) -> bool {
        self.unshared_count.is_some()
    }

    #[inline(always)]
    pub(crate) fn retains_edge(&self, edge: [u32; 2]) -> bool {
        !self.is_restricted()
            || edge.iter().all(|&label_id| self.all_vertices.referenced.contains(label_id))
    }

    /// Returns a copy with the same vertices, of which only `non_isolated` have an edge.
    pub(crate) fn with_non_isolated(&self, non_isolated: LabelIdSet) -> Self {
        let all_vertices = VertexUsage {
            non_isolated,
            referenced: self.all_vertices.collect_label_ids(),
            ..self.all_vertices.clone()
        };
        Self { all_vertices, sorted_interned_ids: OnceLock::new(), ..self.clone() }
    }

    /// Returns the label ids of the non-isolated vertices, in vertex index order.
    pub(crate) fn list_non_isolated_ids(&self, runtime: &Runtime) -> Result<Vec<u32>> {
        let non_isolated = &self.all_vertices.non_isolated;
        let interned = get_or_try_init(&self.sorted_interned_ids, || {
            self.dictionary.sort_interned_ids(runtime, non_isolated)
        })?;
        Ok(self.dictionary.merge_in_label_order(non_isolated, interned))
    }

    /// Iterates over the labels of the non-isolated vertices, in vertex index order.
    pub fn iter_non_isolated_labels(
        &self,
        runtime: &Runtime,
    ) -> Result<impl Iterator<Item = Label<'_>> + use<'_>> {
        Ok(self
            .list_non_isolated_ids(runtime)?
            .into_iter()
            .map(|label_id| self.dictionary.get_label(label_id)))
    }

    pub(crate) fn build_index_map(&self, runtime: &Runtime) -> Result<VertexIndexMap> {
        let sorted_ids = self.list_non_isolated_ids(runtime)?;
        Ok(VertexIndexMap::new(&sorted_ids, &self.all_vertices.non_isolated, &self.dictionary))
    }

    /// Returns the interned ids sorted by label, an order that is independent of the input order.
    pub fn list_sorted_interned_ids(&self, runtime: &Runtime) -> Result<Vec<u32>> {
        let label_ids = self.dictionary.iter().map(|(label_id, _)| label_id).collect_vec();
        self.dictionary.sort_interned_ids(runtime, &LabelIdSet::from_ids(&label_ids))
    }

    fn is_label_in_range(&self, label_id: u32, integer_range: &Range<u64>) -> bool {
        matches!(self.dictionary.get_label(label_id), Label::Integer(value)
            if u64::try_from(value).is_ok_and(|value| integer_range.contains(&value)))
    }

    pub(super) fn count_labels_in_range(
        &self,
        label_ids: &LabelIdSet,
        integer_range: &Range<u64>,
    ) -> u64 {
        if integer_range.is_empty() {
            return 0;
        }
        let interned = self.dictionary.iter().map(|(label_id, _)| label_id);
        label_ids.count_direct_integers(integer_range)
            + interned
                .filter(|&label_id| {
                    label_ids.contains(label_id) && self.is_label_in_range(label_id, integer_range)
                })
                .count() as u64
    }

    pub(super) fn count_used_vertices(&self, usage: &VertexUsage) -> u64 {
        let (label_ids, integer_range) = (usage.collect_label_ids(), &usage.row_numbers);
        label_ids.count_ids() + (integer_range.end - integer_range.start)
            - self.count_labels_in_range(&label_ids, integer_range)
    }

    /// Returns `0..n`, or else `1..=n`, if `vertices=n` and that range contains every label.
    pub(super) fn infer_declared_range(&self) -> Option<Range<u64>> {
        let (declared_count, label_ids) =
            (self.declared_count?, self.all_vertices.collect_label_ids());
        [0..declared_count, 1..declared_count + 1].into_iter().find(|integer_range| {
            compute_range_hull(integer_range, &self.all_vertices.row_numbers) == *integer_range
                && self.count_labels_in_range(&label_ids, integer_range) == label_ids.count_ids()
        })
    }

    /// Returns the sorted labels of the isolated vertices, and a range of integers that are all
    /// vertices. Labels within the range are omitted from the list.
    fn list_isolated_labels(&self, runtime: &Runtime) -> Result<(Vec<Label<'_>>, Range<i128>)> {
        let all_vertices = self.all_vertices.clone();
        let integer_range = self.infer_declared_range().unwrap_or(all_vertices.row_numbers);
        let label_ids = self
            .declared_ids
            .clone()
            .unwrap_or(all_vertices.referenced)
            .difference(&all_vertices.non_isolated);
        let sorted = self
            .dictionary
            .merge_in_label_order(
                &label_ids,
                &self.dictionary.sort_interned_ids(runtime, &label_ids)?,
            )
            .into_iter();
        let outside_range =
            sorted.filter(|&label_id| !self.is_label_in_range(label_id, &integer_range));
        let labels = outside_range.map(|label_id| self.dictionary.get_label(label_id)).collect();
        Ok((labels, integer_range.start.into()..integer_range.end.into()))
    }

    /// Estimates the size in bytes of a Python tuple of `label_count` labels.
    pub fn estimate_python_bytes(&self, label_count: u64) -> usize {
        48 * label_count as usize + 3 * self.dictionary.size_bytes()
    }

    /// Iterates over the labels of all labelled vertices, in sorted order.
    pub fn iter_labels(
        &self,
        runtime: &Runtime,
    ) -> Result<impl Iterator<Item = Label<'_>> + use<'_>> {
        let (isolated, integer_range) = self.list_isolated_labels(runtime)?;
        let remaining = isolated.into_iter().merge(integer_range.map(Label::Integer));
        Ok(self.iter_non_isolated_labels(runtime)?.merge(remaining).dedup())
    }

    /// Returns the position in [`Self::iter_labels`] of each non-isolated vertex, in vertex index
    /// order.
    pub fn compute_label_positions(&self, runtime: &Runtime) -> Result<Vec<i64>> {
        let (isolated, integer_range) = self.list_isolated_labels(runtime)?;
        let (mut isolated, mut preceding_outside_range) = (isolated.into_iter().peekable(), 0);
        let position = |label: Label| {
            let value = if let Label::Integer(value) = label { value } else { i128::MAX };
            let preceding_in_range =
                value.clamp(integer_range.start, integer_range.end) - integer_range.start;
            preceding_outside_range +=
                isolated.peeking_take_while(|other| *other < label).count() as i64;
            let position = preceding_outside_range + preceding_in_range as i64;
            preceding_outside_range += i64::from(!integer_range.contains(&value));
            position
        };
        let mut positions = Vec::new();
        for chunk in &self.iter_non_isolated_labels(runtime)?.map(position).chunks(1 << 16) {
            runtime.check_cancelled()?;
            positions.extend(chunk);
        }
        Ok(positions)
    }

    /// Merges vertex sets that were read separately. Also returns a remapping table for each one,
    /// with the new id of each odd label id at index `label_id / 2`.
    pub(crate) fn join(vertex_sets: &[&Self]) -> Result<(Self, Vec<Vec<u32>>)> {
        let (interner, mut tables) = (LabelInterner::with_memory_limit(usize::MAX), Vec::new());
        let (mut usage, mut declared_ids) = (VertexUsageBuilder::default(), None);
        for vertex_set in vertex_sets {
            let label_ids =
                interner.intern_labels(vertex_set.dictionary.iter().map(|(_, label)| label))?;
            let mut table = vec![0; vertex_set.dictionary.compute_table_len()];
            for ((old_id, _), new_id) in vertex_set.dictionary.iter().zip(label_ids) {
                table[old_id as usize / 2] = new_id;
            }
            let remap_ids = |id_set: &LabelIdSet| {
                id_set.iter().map(|label_id| remap_label_id(label_id, &table)).collect_vec()
            };
            for graph_index in
                vertex_set.by_graph.iter().map(|graph_usage| graph_usage.graph_index).unique()
            {
                let graph_usage = vertex_set.collect_usage(&[graph_index])?;
                usage.referenced.extend(&remap_ids(&graph_usage.referenced));
                usage.add_row_numbers(&graph_usage.row_numbers);
                usage.finish_graph(graph_index, &SpillArea::unlimited())?;
            }
            usage
                .all_vertices
                .non_isolated
                .extend(&remap_ids(&vertex_set.all_vertices.non_isolated));
            declared_ids = vertex_set
                .declared_ids
                .as_ref()
                .map(|id_set| LabelIdSet::from_ids(&remap_ids(id_set)));
            tables.push(table);
        }
        let declared_count = vertex_sets.first().and_then(|vertex_set| vertex_set.declared_count);
        let is_bipartite = vertex_sets.iter().any(|vertex_set| vertex_set.is_bipartite);
        Ok((
            Self::new(usage, declared_ids, declared_count, is_bipartite, interner.finish().into()),
            tables,
        ))
    }
}

/// Remaps `label_id` with a table from [`VertexSet::join`].
#[inline]
pub fn remap_label_id(label_id: u32, table: &[u32]) -> u32 {
    if label_id.is_multiple_of(2) { label_id } else { table[label_id as usize / 2] }
}
