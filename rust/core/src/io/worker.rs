//! The per-thread state of the loader.

use super::density::CandidateEdges;
use super::metadata::ReadStatistics;
use super::partition::buffer::PartitionBuffer;
use super::partition::keys::RowKeys;
use super::store_builder::StoreBuilder;
use crate::Result;
use crate::labels::{Label, PendingLabels, VertexUsageBuilder};
use crate::runtime::buffer::PageBuffer;
use crate::runtime::spill::SpillArea;
use crate::store::{FloatPrecision, WeightSummary};
use std::collections::{BTreeMap, HashSet};

/// The number of rows that a reader buffers before it commits them.
pub const ROWS_PER_BATCH: usize = 1 << 12;

/// The data that one worker thread has read so far.
#[derive(Default)]
pub struct WorkerState {
    pub store: StoreBuilder,
    pub statistics: BTreeMap<usize, ReadStatistics>,
    pub candidates: BTreeMap<usize, CandidateEdges>,
    /// The keys of the pairs whose weight is missing.
    pub missing_pairs: HashSet<u64>,
    pub partition_buffer: PartitionBuffer,
}

impl WorkerState {
    pub fn statistics_mut(&mut self) -> &mut ReadStatistics {
        self.statistics.entry(self.store.graph).or_default()
    }

    pub fn vertices_mut(&mut self) -> &mut VertexUsageBuilder {
        &mut self.store.vertices
    }

    /// Stores `edges` with weight 1. They must not contain self-loops.
    pub fn store_unweighted_edges(
        &mut self,
        edges: &[[u32; 2]],
        spill_area: &SpillArea,
    ) -> Result<()> {
        self.statistics_mut().record_edges(edges.len(), WeightSummary::UNIT_WEIGHTS);
        self.store.add_edges(edges, spill_area)
    }
}

/// Rows that are not yet committed.
#[derive(Default)]
pub struct RowBatch {
    pub edges: Vec<[u32; 2]>,
    /// One weight per edge, or empty if the rows are unweighted.
    pub weights: Vec<f64>,
    /// The precision of `weights`. Each commit resets it.
    pub precision: FloatPrecision,
    pub pending_labels: PendingLabels,
    /// With `time=`, `graph_id=` or `unit=`, the values that determine the graph of each edge.
    pub keys: RowKeys,
    /// Scratch space for readers.
    pub flags: PageBuffer<u32>,
    /// Edges removed by `filter_rows`. Their endpoints still count as vertices.
    pub(super) rejected: Vec<[u32; 2]>,
}

impl RowBatch {
    #[inline(always)]
    pub fn push(&mut self, source: Label, target: Label) {
        let index = 2 * self.edges.len();
        let edge = [
            self.pending_labels.encode_or_enqueue(source, index),
            self.pending_labels.encode_or_enqueue(target, index + 1),
        ];
        self.edges.push(edge);
    }

    /// Moves the rows that fail `predicate` to `rejected`, and returns their count.
    #[inline(always)]
    pub(super) fn filter_rows(&mut self, predicate: impl Fn([u32; 2], f64) -> bool) -> u64 {
        let (edges, weights) = (&mut self.edges, &mut self.weights);
        let all_pass = if weights.is_empty() {
            edges.iter().fold(true, |all, &edge| all & predicate(edge, 1.0))
        } else {
            edges
                .iter()
                .zip(&*weights)
                .fold(true, |all, (&edge, &weight)| all & predicate(edge, weight))
        };
        if all_pass {
            return 0;
        }
        let (row_count, rejected_offset, mut retained_count) =
            (edges.len(), self.rejected.len(), 0);
        self.rejected.resize(rejected_offset + row_count, [0; 2]);
        for row in 0..row_count {
            let (edge, weight) = (edges[row], weights.get(row).copied().unwrap_or(1.0));
            edges[retained_count] = edge;
            self.rejected[rejected_offset + row - retained_count] = edge;
            if let Some(slot) = weights.get_mut(retained_count) {
                *slot = weight;
            }
            retained_count += usize::from(predicate(edge, weight));
        }
        edges.truncate(retained_count);
        weights.truncate(retained_count);
        self.rejected.truncate(rejected_offset + row_count - retained_count);
        (row_count - retained_count) as u64
    }
}
