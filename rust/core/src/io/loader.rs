//! The state shared by all reading threads, and its memory accounting.

use super::label_array::LabelArray;
use super::options::ReadOptions;
use super::weights::WeightRules;
use super::worker::{RowBatch, WorkerState};
use crate::error::bail;
use crate::labels::LabelInterner;
use crate::limits::MAX_GRAPHS;
use crate::runtime::spill::SpillArea;
use crate::{Result, Runtime};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

/// Accumulates the edges of several graphs from any number of inputs.
pub struct Loader {
    pub(super) options: ReadOptions,
    /// The minimum number of graphs. Splitting tables can add more.
    pub(super) min_graph_count: usize,
    /// The ids of the labels in `vertices=`, in the user's order.
    pub(super) declared_label_ids: Option<Vec<u32>>,
    /// The vertex count, if known before reading. `density=` can then be applied immediately.
    pub(super) known_vertex_count: OnceLock<u64>,
    pub(super) weight_rules: WeightRules,
    /// Whether the edges must be stored as runs, the only representation that can be sharded.
    pub needs_runs: bool,
    /// Groups of graph indices. If set, only vertices that occur in every group are retained.
    pub shared_vertex_groups: Option<Vec<Vec<usize>>>,
    pub(super) interner: LabelInterner,
    /// Interns the graph ids and units, which are not vertices.
    pub(super) id_interner: LabelInterner,
    pub(super) spill_area: SpillArea,
    pub(super) idle_workers: Mutex<Vec<(WorkerState, RowBatch)>>,
    candidate_count: AtomicUsize,
    /// The label memory already deducted from the budget for in-memory edges.
    charged_label_bytes: AtomicUsize,
}

impl Loader {
    pub fn new(
        runtime: &Runtime,
        options: ReadOptions,
        graph_count: usize,
        vertices: Option<&LabelArray>,
    ) -> Result<Self> {
        if graph_count > MAX_GRAPHS {
            bail!(Limit, [], "the graph count {graph_count} exceeds the limit of {MAX_GRAPHS}");
        }
        let interner = LabelInterner::with_memory_limit(runtime.memory_budget() / 2);
        let declared_label_ids = vertices.map(|labels| labels.intern_unique_labels(&interner));
        let vertex_count = vertices.map(|labels| labels.len() as u64).or(options.vertex_count);
        Ok(Self {
            known_vertex_count: vertex_count.map_or_else(OnceLock::new, OnceLock::from),
            weight_rules: WeightRules::new(&options),
            needs_runs: false,
            shared_vertex_groups: None,
            options,
            min_graph_count: graph_count,
            declared_label_ids: declared_label_ids
                .transpose()
                .map_err(|error| error.with_location("the declared vertices"))?,
            interner,
            id_interner: LabelInterner::with_memory_limit(runtime.memory_budget() / 2),
            spill_area: runtime.create_spill_area(2),
            idle_workers: Mutex::default(),
            candidate_count: AtomicUsize::new(0),
            charged_label_bytes: AtomicUsize::new(0),
        })
    }

    /// Returns the vertex count if it is known in advance and no pair can be excluded later.
    pub(super) fn get_density_vertex_count(&self) -> Option<u64> {
        let includes_all_pairs = self.shared_vertex_groups.is_none() && !self.options.drop_missing;
        self.known_vertex_count.get().copied().filter(|_| includes_all_pairs)
    }

    /// Counts `row_count` more density candidates and returns whether all of them fit in memory.
    /// Counting continues beyond the limit, so that the error can report the total requirement.
    pub(super) fn try_reserve_candidates(&self, runtime: &Runtime, row_count: usize) -> bool {
        self.candidate_count.fetch_add(row_count, Relaxed);
        self.check_candidate_memory(runtime).is_ok()
    }

    pub(super) fn check_candidate_memory(&self, runtime: &Runtime) -> Result<()> {
        runtime.check_memory("selecting edges by density", self.estimate_candidate_bytes())
    }

    pub(super) fn estimate_candidate_bytes(&self) -> usize {
        48 * self.candidate_count.load(Relaxed)
    }

    /// Deducts new label memory from the edge budget. Labels cannot spill to disk, so more edges
    /// must.
    pub(super) fn reserve_label_memory(&self) {
        let label_bytes = self.interner.used_bytes() + self.id_interner.used_bytes();
        if let Some(additional_bytes @ 1..) =
            label_bytes.checked_sub(self.charged_label_bytes.fetch_max(label_bytes, Relaxed))
        {
            self.spill_area.force_reserve(additional_bytes);
        }
    }
}
