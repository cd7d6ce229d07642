//! The destination of every reader's edges. It interns labels, drops self-loops and edges below the
//! threshold, and stores the remaining edges.

use super::loader::Loader;
use super::options::ReadOptions;
use super::worker::WorkerState;
pub use super::worker::{ROWS_PER_BATCH, RowBatch};
use crate::error::bail;
use crate::limits::MAX_GRAPHS;
use crate::runtime::simd::vectorised;
use crate::store::{FloatPrecision, WeightSummary, encode_arc};
use crate::{Result, Runtime};

/// One thread's handle for adding rows to a [`Loader`].
pub struct EdgeSink<'a> {
    pub loader: &'a Loader,
    pub runtime: &'a Runtime<'a>,
    pub worker: &'a mut WorkerState,
    pub batch: &'a mut RowBatch,
}

impl Loader {
    /// Calls `read` with a sink for `graph`. Prefers an idle worker whose open run is for that
    /// graph.
    pub(super) fn with_sink<R>(
        &self,
        runtime: &Runtime,
        graph: usize,
        read: impl FnOnce(&mut EdgeSink) -> Result<R>,
    ) -> Result<R> {
        let (mut worker, mut batch) = {
            let mut idle_workers = self.idle_workers.lock().unwrap();
            match idle_workers.iter().rposition(|(worker, _)| worker.store.graph == graph) {
                Some(index) => idle_workers.swap_remove(index),
                None => idle_workers.pop().unwrap_or_default(),
            }
        };
        let mut sink = EdgeSink { loader: self, runtime, worker: &mut worker, batch: &mut batch };
        sink.switch_graph(graph)?;
        let result = read(&mut sink)?;
        self.idle_workers.lock().unwrap().push((worker, batch));
        Ok(result)
    }
}

impl<'a> EdgeSink<'a> {
    pub fn options(&self) -> &'a ReadOptions {
        &self.loader.options
    }

    /// Directs subsequent rows to `graph`. The batch must be empty.
    pub fn switch_graph(&mut self, graph: usize) -> Result<()> {
        if graph >= MAX_GRAPHS {
            bail!(Limit, [], "the graph count {} exceeds the limit of {MAX_GRAPHS}", graph + 1);
        }
        self.worker.store.switch_graph(graph, &self.loader.spill_area)
    }

    /// Filters and stores the rows of the batch, then clears it.
    pub fn commit_batch(&mut self) -> Result<()> {
        let (interner, batch) = (&self.loader.interner, &mut *self.batch);
        interner
            .resolve_pending_labels(&mut batch.pending_labels, batch.edges.as_flattened_mut())?;
        if !batch.keys.is_empty() {
            return self.buffer_rows();
        }
        if self.loader.options.bipartite {
            interner.add_bipartite_prefixes(&mut batch.edges, &mut batch.pending_labels)?;
        }
        self.loader.reserve_label_memory();
        if interner.is_full() {
            // Discard the rows: `Loader::finish` will fail and report the memory that all rows
            // need.
            if self.loader.options.density.is_some() {
                self.loader.try_reserve_candidates(self.runtime, batch.edges.len());
            }
            batch.edges.clear();
            batch.weights.clear();
        }
        self.worker.statistics_mut().self_loop_count +=
            vectorised!(batch.filter_rows(|[source, target], _| source != target));
        if batch.weights.is_empty()
            && (self.loader.options.density.is_some()
                || !self.loader.weight_rules.preserves_unit_weights())
        {
            batch.weights.resize(batch.edges.len(), 1.0);
        }
        if !batch.weights.is_empty() {
            vectorised!(self.transform_weights())?;
        }
        self.store_batch()?;
        self.batch.edges.clear();
        self.batch.weights.clear();
        self.batch.rejected.clear();
        self.batch.precision = FloatPrecision::Double;
        self.runtime.check_cancelled()
    }

    /// Validates the weights and applies the part of the transform that works row by row.
    #[inline(always)]
    fn transform_weights(&mut self) -> Result<()> {
        let (rules, batch) = (&self.loader.weight_rules, &mut *self.batch);
        let mut range = WeightSummary::from_values(&batch.weights);
        if !range.is_within(rules.max_magnitude) {
            batch.weights.iter().try_for_each(|&weight| rules.validate_weight(weight))?;
            let missing_rows =
                batch.edges.iter().zip(&batch.weights).filter(|(_, weight)| weight.is_nan());
            self.worker.missing_pairs.extend(missing_rows.map(|(&edge, _)| encode_arc(edge) >> 1));
            self.worker.statistics_mut().missing_row_count +=
                batch.filter_rows(|_, weight| !weight.is_nan());
            range = WeightSummary::from_values(&batch.weights);
        }
        let statistics = self.worker.statistics_mut();
        statistics.weighted |=
            range.max_abs_weight().is_some() && !self.loader.options.ignores_weights();
        statistics.precision = statistics.precision.max(Some(batch.precision));
        rules.immediate.apply(&mut batch.weights, batch.precision);
        // With a deferred transform, zeros stay: one may be the maximum of an edge's duplicates.
        if rules.deferred.is_none() {
            statistics.below_threshold_count += batch.filter_rows(|_, value| value != 0.0);
        }
        Ok(())
    }

    fn store_batch(&mut self) -> Result<()> {
        let (RowBatch { edges, weights, rejected, .. }, loader) = (&*self.batch, self.loader);
        let worker = &mut *self.worker;
        worker.vertices_mut().referenced.extend(rejected.as_flattened());
        if loader.options.density.is_some() {
            vectorised!(simd => worker.vertices_mut().referenced.extend_from_edges(simd, edges));
            if loader.try_reserve_candidates(self.runtime, edges.len()) {
                let candidates = worker.candidates.entry(worker.store.graph).or_default();
                candidates.edges.extend(edges);
                candidates.weights.extend(weights);
            }
            return Ok(());
        }
        let are_ones = vectorised!(weights.iter().fold(true, |all, &value| all & (value == 1.0)));
        // A bitmap cannot count duplicates, which a deferred transform requires.
        if are_ones && loader.weight_rules.deferred.is_none() {
            return worker.store_unweighted_edges(edges, &loader.spill_area);
        }
        worker
            .statistics_mut()
            .record_edges(edges.len(), vectorised!(WeightSummary::from_values(weights)));
        match are_ones {
            true => worker.store.add_to_runs(edges, &[], &loader.spill_area),
            false => worker.store.add_weighted_edges(edges, weights, &loader.spill_area),
        }
    }
}
