//! Counts the duplicate rows of each graph while it is stored.
//!
//! All rows of a graph are at hand here. Otherwise `repeats="sum"` takes one more pass over the
//! store to find the largest weight, and every later pass has to sum the duplicates again.

use super::buffer::RowChunk;
use crate::io::loader::Loader;
use crate::io::sink::{EdgeSink, ROWS_PER_BATCH};
use crate::runtime::sort::{compute_bit_width, radix_sort};
use crate::store::{DuplicatePolicy, WeightSummary};
use crate::{PageBuffer, Result, Runtime};

/// The memory that sorting takes per row.
const BYTES_PER_ROW: usize = 16;
/// Sorting more rows than this at once would delay cancellation.
const MAX_ROWS: usize = 1 << 22;

fn count_rows(chunks: &[RowChunk]) -> usize {
    chunks.iter().map(|chunk| chunk.edges.len()).sum()
}

impl Loader {
    /// Returns whether the final weights of `graphs` are their row counts, and each fits in memory.
    pub(super) fn can_count_rows<'a>(
        &self,
        runtime: &Runtime,
        mut graphs: impl Iterator<Item = &'a [RowChunk]>,
    ) -> bool {
        let max_rows = runtime.memory_budget() / 4 / runtime.thread_count() / BYTES_PER_ROW;
        self.options.repeats == Some(DuplicatePolicy::Sum)
            && !(self.options.has_edge_filter() || self.options.transform.is_some())
            // Other parts of a distributed table may contain the same edges.
            && !self.needs_runs
            && graphs.all(|chunks| {
                count_rows(chunks) <= max_rows.min(MAX_ROWS)
                    && chunks.iter().all(|chunk| chunk.weights.len() == 0)
            })
    }
}

impl EdgeSink<'_> {
    /// Stores each distinct edge of `chunks` in the current graph, weighted by its row count.
    /// `keys` is scratch space.
    pub(super) fn store_row_counts(
        &mut self,
        chunks: Vec<RowChunk>,
        keys: &mut PageBuffer<u64>,
    ) -> Result<()> {
        let (options, row_count) = (self.options(), count_rows(&chunks));
        let is_ordered = options.directed == Some(true) || options.bipartite;
        let (keys, sort_scratch) = keys.resize_scratch(2 * row_count).split_at_mut(row_count);
        let (mut offset, mut id_bits, mut edge_buffer) = (0, 0, PageBuffer::default());
        for chunk in chunks {
            let edges = chunk.edges.read_all(&mut edge_buffer)?;
            for (key, &[source, target]) in keys[offset..].iter_mut().zip(edges) {
                let (low, high) = (source.min(target), source.max(target));
                let (first, second) = if is_ordered { (source, target) } else { (low, high) };
                *key = u64::from(first) << 32 | u64::from(second);
                id_bits |= high;
            }
            offset += edges.len();
            chunk.release(&self.loader.spill_area);
        }
        let width = compute_bit_width(id_bits.into());
        let sorted = radix_sort(keys, sort_scratch, 2 * width, |&key| {
            key >> 32 << width | key & u64::from(u32::MAX)
        });

        // Most edges have one row, and take half the space without a weight.
        let (mut single_edges, mut repeated_edges, mut counts) =
            (Vec::new(), Vec::new(), Vec::new());
        let (mut loop_count, mut weight_range) = (0, WeightSummary::UNIT_WEIGHTS);
        let mut runs = sorted.chunk_by(u64::eq).peekable();
        while runs.peek().is_some() {
            for run in runs.by_ref().take(ROWS_PER_BATCH) {
                let edge = [(run[0] >> 32) as u32, run[0] as u32];
                if edge[0] == edge[1] && !options.bipartite {
                    loop_count += run.len();
                    self.worker.vertices_mut().referenced.extend(&edge);
                } else if run.len() == 1 {
                    single_edges.push(edge);
                } else {
                    repeated_edges.push(edge);
                    counts.push(run.len() as f64);
                }
            }
            weight_range.merge(WeightSummary::from_values(&counts));
            self.store_counted_edges(&mut single_edges, &[])?;
            self.store_counted_edges(&mut repeated_edges, &counts)?;
            counts.clear();
        }
        let statistics = self.worker.statistics_mut();
        statistics.self_loop_count += loop_count as u64;
        statistics.record_edges(row_count - loop_count, weight_range);
        Ok(())
    }

    /// Stores and clears `edges`. `counts` has one element per edge or is empty.
    fn store_counted_edges(&mut self, edges: &mut Vec<[u32; 2]>, counts: &[f64]) -> Result<()> {
        let loader = self.loader;
        if loader.options.bipartite {
            loader.interner.add_bipartite_prefixes(edges, &mut self.batch.pending_labels)?;
            loader.reserve_label_memory();
        }
        // If the interner is full, `Loader::finish` will fail.
        if !loader.interner.is_full() {
            self.worker.store.add_to_runs(edges, counts, &loader.spill_area)?;
        }
        edges.clear();
        self.runtime.check_cancelled()
    }
}
