//! Buffers the rows that have a key, and finally converts the rows of each key to a graph.

use super::buffer::{ChunkFormat, PartitionBuffer, RowChunk, validate_window_count};
use super::summary::{PartitionSummary, compare_graph_ids, validate_graph_id_count};
use crate::error::bail;
use crate::io::loader::Loader;
use crate::io::metadata::ReadStatistics;
use crate::io::sink::EdgeSink;
use crate::io::windows::length::WindowLength;
use crate::io::worker::{ROWS_PER_BATCH, RowBatch, WorkerState};
use crate::labels::{Label, LabelDictionary};
use crate::{PageBuffer, Result, Runtime};
use itertools::Itertools;
use std::mem::take;

/// The rows of one graph.
pub(super) struct Partition {
    pub statistics: ReadStatistics,
    pub chunks: Vec<RowChunk>,
}

impl Partition {
    /// Creates a partition of the rows that `parent` describes. The statistics that belong to no
    /// partition move to it, so that they are reported once.
    pub fn new(parent: &mut ReadStatistics, chunks: Vec<RowChunk>) -> Self {
        let statistics = parent.clone();
        parent.missing_row_count = 0;
        parent.possible_headers.clear();
        Self { statistics, chunks }
    }
}

impl EdgeSink<'_> {
    /// Moves the rows of the batch to the buffers of their keys. Their labels must be resolved.
    pub(in crate::io) fn buffer_rows(&mut self) -> Result<()> {
        let (RowBatch { edges, weights, precision, keys, .. }, loader) =
            (&mut *self.batch, self.loader);
        keys.resolve_ids(&loader.id_interner)?;
        loader.reserve_label_memory();
        let format = ChunkFormat {
            table_index: self.worker.store.graph,
            weighted: !weights.is_empty(),
            precision: take(precision),
        };
        let buffer = &mut self.worker.partition_buffer;
        buffer.prepare_for_rows(format, &loader.spill_area)?;
        buffer.seen_zoned = [0, 1].map(|index| buffer.seen_zoned[index] | keys.seen_zoned[index]);
        let missing_count = buffer.append_rows(&keys.keys, edges, weights, keys.get_units());
        buffer.validate_key_count(&loader.options)?;
        edges.clear();
        weights.clear();
        keys.truncate(0);
        self.worker.statistics_mut().missing_row_count += missing_count;
        self.runtime.check_cancelled()
    }

    /// Commits `chunk` to the sink's current graph and releases its memory.
    fn commit_chunk(&mut self, chunk: RowChunk) -> Result<()> {
        let (mut edge_buffer, mut weight_buffer) = (PageBuffer::default(), PageBuffer::default());
        let mut weights = chunk.weights.read_all(&mut weight_buffer)?.chunks(ROWS_PER_BATCH);
        for edges in chunk.edges.read_all(&mut edge_buffer)?.chunks(ROWS_PER_BATCH) {
            self.batch.edges.extend(edges);
            self.batch.weights.extend(weights.next().unwrap_or_default());
            self.batch.precision = chunk.precision;
            self.commit_batch()?;
        }
        chunk.release(&self.loader.spill_area);
        Ok(())
    }
}

impl Loader {
    /// Creates one graph per window, graph id or bucket of each table.
    pub(in crate::io) fn split_tables(&mut self, runtime: &Runtime) -> Result<PartitionSummary> {
        let mut summary = PartitionSummary::default();
        let Some(option) = self.options.get_partition_option() else { return Ok(summary) };
        if let Some(id_bytes) = self.id_interner.estimate_required_bytes() {
            runtime.check_memory("storing the graph ids and units", id_bytes)?;
        }
        let dictionary = take(&mut self.id_interner).finish();
        let (mut buffer, mut tables) =
            (PartitionBuffer::default(), vec![ReadStatistics::default(); self.min_graph_count]);
        for (WorkerState { partition_buffer, statistics, .. }, _) in
            take(self.idle_workers.get_mut().unwrap())
        {
            buffer.merge(partition_buffer, &self.spill_area)?;
            statistics.iter().for_each(|(&index, statistics)| tables[index].merge(statistics));
        }
        if buffer.seen_zoned == [true; 2] {
            bail!(
                Ambiguous,
                [],
                "either all times or none must have a UTC offset; got a mixture of both"
            );
        }
        let mut partitions = Vec::new();
        for (table_index, mut table) in tables.into_iter().enumerate() {
            let keys = buffer.chunks.range((table_index, i64::MIN)..=(table_index, i64::MAX));
            let keys = keys.map(|(key, _)| key.1).collect_vec();
            let named_keys = validate_table(&table, &keys, option)
                .and_then(|()| match &self.options.windows {
                    Some(windows) => list_windows(&keys, windows.length, buffer.seen_zoned[1]),
                    None => validate_graph_id_count(partitions.len() + keys.len())
                        .map(|()| list_graph_ids(&keys, &dictionary)),
                })
                .map_err(|error| error.with_location(&table.name))?;
            for (key, name) in &named_keys {
                let chunks = buffer.chunks.remove(&(table_index, *key)).unwrap_or_default();
                let mut partition = Partition::new(&mut table, chunks);
                if self.options.id_columns[0].is_some() {
                    partition.statistics.name += &format!("[{}]", Label::parse(name.as_bytes()));
                }
                partitions.push(partition);
            }
            summary.keys.push(named_keys.into_iter().map(|(_, name)| name).collect());
        }
        if self.options.id_columns[1].is_some() && !partitions.is_empty() {
            partitions = self.split_arms(runtime, partitions, &dictionary, &mut summary)?;
        }
        self.min_graph_count = partitions.len();
        let counts_rows =
            self.can_count_rows(runtime, partitions.iter().map(|each| &each.chunks[..]));
        if counts_rows {
            self.weight_rules.deferred = None;
        }
        let graphs = partitions.into_iter().enumerate();
        runtime.fold(graphs, PageBuffer::default, |scratch, (graph, partition)| {
            let Partition { statistics, chunks } = partition;
            self.with_sink(runtime, graph, |sink| {
                sink.worker.statistics_mut().merge(&statistics);
                let result = match counts_rows {
                    true => sink.store_row_counts(chunks, scratch),
                    false => chunks.into_iter().try_for_each(|chunk| sink.commit_chunk(chunk)),
                };
                result.map_err(|error| error.with_location(&statistics.name))
            })
        })?;
        Ok(summary)
    }
}

/// Returns an error if a table has rows without a key, or no `keys`.
fn validate_table(table: &ReadStatistics, keys: &[i64], option: &str) -> Result<()> {
    if table.edge_count + table.self_loop_count + table.below_threshold_count > 0 {
        bail!(
            Unsupported,
            [],
            "{option} requires an edge list with a {option} column; got an input without one"
        );
    }
    // A table with graph ids may be one part of a distributed table, or one side of a diff.
    if keys.is_empty() && option != "graph_id" {
        bail!("the table has no rows with a {option} value; {option} requires at least one");
    }
    Ok(())
}

/// Returns the id and the start of every window from the first of the sorted `keys` to the last.
fn list_windows(keys: &[i64], length: WindowLength, is_zoned: bool) -> Result<Vec<(i64, String)>> {
    let (first_id, last_id) = (keys[0], keys[keys.len() - 1]);
    validate_window_count(length, first_id, last_id)?;
    let offset = if is_zoned { "+00:00" } else { "" };
    (first_id..=last_id).map(|id| Ok((id, length.format_window_start(id)? + offset))).collect()
}

/// Returns each key with its graph id, in graph order.
fn list_graph_ids(keys: &[i64], dictionary: &LabelDictionary) -> Vec<(i64, String)> {
    let format_id = |key| match dictionary.get_label(key as u32) {
        Label::Integer(value) => value.to_string(),
        Label::Text(text) => String::from_utf8_lossy(text).into_owned(),
    };
    let ids = keys.iter().map(|&key| (key, format_id(key)));
    ids.sorted_by(|a, b| compare_graph_ids(&a.1, &b.1)).collect()
}
