//! Tracks which vertices occur in each graph.
//!
//! A graph's vertices are stored as a bitmap of label ids, or as a list if that is smaller, and may
//! be spilled to disk. The size is therefore bounded by the graph's row count, however large the
//! labels are.

use super::LabelIdSet;
use crate::runtime::buffer::PageBuffer;
use crate::runtime::spill::{SpillArea, SpillableArray};
use crate::{Result, StorageFootprint};
use fearless_simd::Simd;
use serde::{Deserialize, Serialize};
use std::mem::take;
use std::ops::Range;
use std::sync::Arc;

/// The vertices that occur in a set of graphs.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct VertexUsage {
    /// Vertices that are an endpoint of an edge.
    pub non_isolated: LabelIdSet,
    /// Vertices that occur in another way: in a self-loop, a non-edge row or a vertex list.
    pub referenced: LabelIdSet,
    /// The row numbers of unlabelled matrices, stored as a range so that a huge declared size
    /// allocates nothing.
    pub row_numbers: Range<u64>,
}

/// Returns the smallest range that contains both `a` and `b`.
pub(super) fn compute_range_hull(a: &Range<u64>, b: &Range<u64>) -> Range<u64> {
    match (a.is_empty(), b.is_empty()) {
        (true, _) => b.clone(),
        (_, true) => a.clone(),
        _ => a.start.min(b.start)..a.end.max(b.end),
    }
}

impl VertexUsage {
    pub fn merge(&mut self, other: &Self) {
        self.non_isolated.union_with(&other.non_isolated);
        self.referenced.union_with(&other.referenced);
        self.row_numbers = compute_range_hull(&self.row_numbers, &other.row_numbers);
    }

    pub fn collect_label_ids(&self) -> LabelIdSet {
        self.non_isolated.union(&self.referenced)
    }
}

/// The vertices of one graph, or of one part of a graph.
#[derive(Serialize, Deserialize)]
pub struct GraphVertices {
    pub graph_index: usize,
    row_numbers: Range<u64>,
    bitmap: SpillableArray<u64>,
    list: SpillableArray<u32>,
}

impl GraphVertices {
    pub(super) fn compute_footprint(&self) -> StorageFootprint {
        self.bitmap.compute_footprint() + self.list.compute_footprint()
    }

    /// Returns a copy for the graph `graph_index`.
    pub(super) fn copy_to_graph(&self, graph_index: usize, spill_area: &SpillArea) -> Result<Self> {
        Ok(Self {
            graph_index,
            row_numbers: self.row_numbers.clone(),
            bitmap: spill_area
                .store_vec(self.bitmap.read_all(&mut PageBuffer::default())?.into())?,
            list: spill_area.store_vec(self.list.read_all(&mut PageBuffer::default())?.into())?,
        })
    }

    /// Appends the label ids, possibly with duplicates, to `label_ids`, and widens `row_numbers`.
    pub(super) fn append_to(
        &self,
        label_ids: &mut Vec<u32>,
        row_numbers: &mut Range<u64>,
    ) -> Result<()> {
        let mut buffer = PageBuffer::default();
        let bitmap_ids = crate::bitwise::iter_ones(self.bitmap.read_all(&mut buffer)?);
        label_ids.extend(bitmap_ids.map(|label_id| label_id as u32));
        label_ids.extend(self.list.read_all(&mut PageBuffer::default())?);
        *row_numbers = compute_range_hull(row_numbers, &self.row_numbers);
        Ok(())
    }

    pub(super) fn merge_into(&self, target: &mut VertexUsage) -> Result<()> {
        crate::bitwise::union_into(
            &mut target.referenced.0,
            self.bitmap.read_all(&mut PageBuffer::default())?,
        );
        target.referenced.extend(self.list.read_all(&mut PageBuffer::default())?);
        target.row_numbers = compute_range_hull(&target.row_numbers, &self.row_numbers);
        Ok(())
    }
}

/// A set of label ids that is stored as a list until a bitmap would be smaller.
#[derive(Clone, Default)]
pub struct AdaptiveIdSet {
    list: Vec<u32>,
    bitmap: LabelIdSet,
}

impl AdaptiveIdSet {
    /// Appends `label_ids` to the list if the set is sparse. Returns `false` if the caller must add
    /// them to the bitmap instead.
    #[inline(always)]
    fn try_append_to_list(&mut self, label_ids: &[u32]) -> bool {
        let is_sparse = self.bitmap.0.is_empty()
            && 32 * (self.list.len() + label_ids.len())
                <= label_ids.iter().fold(0, |max_id, &label_id| label_id.max(max_id)) as usize;
        if is_sparse {
            self.list.extend(label_ids);
        }
        is_sparse || label_ids.is_empty()
    }

    #[inline(always)]
    pub fn extend(&mut self, label_ids: &[u32]) {
        if !self.try_append_to_list(label_ids) {
            self.bitmap.extend(label_ids);
        }
    }

    #[inline(always)]
    pub fn extend_from_edges<S: Simd>(&mut self, simd: S, edges: &[[u32; 2]]) {
        if !self.try_append_to_list(edges.as_flattened()) {
            self.bitmap.extend_from_edges(simd, edges);
        }
    }

    fn merge_into(&self, target: &mut LabelIdSet) {
        target.union_with(&self.bitmap);
        target.extend(&self.list);
    }
}

/// Accumulates vertex usage, one graph at a time.
#[derive(Clone, Default)]
pub struct VertexUsageBuilder {
    pub non_isolated: AdaptiveIdSet,
    pub referenced: AdaptiveIdSet,
    row_numbers: Range<u64>,
    pub all_vertices: VertexUsage,
    pub by_graph: Vec<Arc<GraphVertices>>,
}

impl VertexUsageBuilder {
    pub fn add_row_numbers(&mut self, rows: &Range<u64>) {
        self.row_numbers = compute_range_hull(&self.row_numbers, rows);
    }

    /// Records the accumulated vertices under `graph_index`, and resets the accumulators.
    pub fn finish_graph(&mut self, graph_index: usize, spill_area: &SpillArea) -> Result<()> {
        let (AdaptiveIdSet { mut list, mut bitmap }, referenced) =
            (take(&mut self.non_isolated), take(&mut self.referenced));
        self.all_vertices.non_isolated.union_with(&bitmap);
        self.all_vertices.non_isolated.extend(&list);
        referenced.merge_into(&mut self.all_vertices.referenced);
        self.all_vertices.row_numbers =
            compute_range_hull(&self.all_vertices.row_numbers, &self.row_numbers);
        bitmap.union_with(&referenced.bitmap);
        list.extend(referenced.list);
        if bitmap.count_ids() as usize > 2 * bitmap.0.len() {
            bitmap.extend(&take(&mut list));
        } else {
            list.extend(take(&mut bitmap).iter());
        }
        if !(list.is_empty() && bitmap.0.is_empty() && self.row_numbers.is_empty()) {
            self.by_graph.push(Arc::new(GraphVertices {
                graph_index,
                row_numbers: take(&mut self.row_numbers),
                bitmap: spill_area.store_vec(bitmap.0)?,
                list: spill_area.store_vec(list)?,
            }));
        }
        Ok(())
    }

    /// Appends the finished graphs of `other`.
    pub fn append(&mut self, mut other: Self) {
        self.all_vertices.merge(&other.all_vertices);
        self.by_graph.append(&mut other.by_graph);
    }
}
