//! Buffers the rows of a table by key until the whole table has been read.

use super::keys::MISSING_KEY;
use super::summary::validate_graph_id_count;
use crate::error::bail;
use crate::io::options::ReadOptions;
use crate::io::windows::length::WindowLength;
use crate::limits::MAX_GRAPHS;
use crate::runtime::spill::SpillArea;
use crate::store::FloatPrecision;
use crate::{Hint, Result, SpillableArray};
use foldhash::HashMap;
use itertools::Itertools;
use std::collections::BTreeMap;

/// The number of rows that a thread buffers before they count against the memory limit.
const MAX_BUFFERED_ROWS: usize = 1 << 18;
/// Below this mean length, runs of equal keys are copied row by row: finding their ends would
/// mispredict a branch for most rows.
const MIN_RUN_LENGTH: usize = 8;

/// The properties common to all rows that are buffered together.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct ChunkFormat {
    pub table_index: usize,
    pub weighted: bool,
    pub precision: FloatPrecision,
}

#[derive(Default)]
struct BufferedRows {
    edges: Vec<[u32; 2]>,
    weights: Vec<f64>,
    units: Vec<u32>,
}

/// Takes `items`, and leaves capacity for about as many, which a shuffled table will need again.
fn take_and_reserve<T>(items: &mut Vec<T>) -> Vec<T> {
    std::mem::replace(items, Vec::with_capacity(items.len() + items.len() / 8))
}

/// A flushed subset of the rows with one key. `weights` and `units` may be empty.
pub(super) struct RowChunk {
    pub edges: SpillableArray<[u32; 2]>,
    pub weights: SpillableArray<f64>,
    pub units: SpillableArray<u32>,
    pub precision: FloatPrecision,
}

impl RowChunk {
    pub fn release(self, spill_area: &SpillArea) {
        let footprint = self.edges.compute_footprint()
            + self.weights.compute_footprint()
            + self.units.compute_footprint();
        spill_area.release(footprint.memory_bytes);
    }
}

/// The rows that one thread has read, grouped by key.
#[derive(Default)]
pub struct PartitionBuffer {
    format: ChunkFormat,
    buffered_rows: HashMap<i64, BufferedRows>,
    buffered_row_count: usize,
    /// Flushed chunks, by table index and key.
    pub(super) chunks: BTreeMap<(usize, i64), Vec<RowChunk>>,
    pub(super) seen_zoned: [bool; 2],
}

impl PartitionBuffer {
    /// Sets the `format` of subsequent rows. Flushes first if it differs or the buffer is full.
    pub(super) fn prepare_for_rows(
        &mut self,
        format: ChunkFormat,
        spill_area: &SpillArea,
    ) -> Result<()> {
        if format != self.format || self.buffered_row_count >= MAX_BUFFERED_ROWS {
            self.flush(spill_area)?;
        }
        if format != self.format {
            self.buffered_rows.clear();
        }
        self.format = format;
        Ok(())
    }

    /// Appends each row to the rows of its key. Returns the number of rows with `MISSING_KEY`,
    /// which are skipped.
    pub(super) fn append_rows(
        &mut self,
        keys: &[i64],
        edges: &[[u32; 2]],
        weights: &[f64],
        units: &[u32],
    ) -> u64 {
        self.buffered_row_count += edges.len();
        let run_count = keys.array_windows().take(64).filter(|[key, next]| key != next).count();
        if run_count * MIN_RUN_LENGTH > 64 {
            for (row, (&key, &edge)) in keys.iter().zip(edges).enumerate() {
                let rows = self.buffered_rows.entry(key).or_default();
                rows.edges.push(edge);
                if let Some(&weight) = weights.get(row) {
                    rows.weights.push(weight);
                }
                if let Some(&unit) = units.get(row) {
                    rows.units.push(unit);
                }
            }
        } else {
            let mut start = 0;
            for run in keys.chunk_by(i64::eq) {
                let (rows, range) =
                    (self.buffered_rows.entry(run[0]).or_default(), start..start + run.len());
                start = range.end;
                rows.edges.extend(&edges[range.clone()]);
                rows.weights.extend(weights.get(range.clone()).unwrap_or_default());
                rows.units.extend(units.get(range).unwrap_or_default());
            }
        }
        self.buffered_rows.remove(&MISSING_KEY).map_or(0, |rows| rows.edges.len() as u64)
    }

    /// Returns an error if the keys would create more than `MAX_GRAPHS` graphs.
    pub(super) fn validate_key_count(&self, options: &ReadOptions) -> Result<()> {
        let Some(windows) = &options.windows else {
            return validate_graph_id_count(self.buffered_rows.len().max(self.chunks.len()));
        };
        let table_index = self.format.table_index;
        let flushed_ids = (self.chunks.range((table_index, i64::MIN)..=(table_index, i64::MAX)))
            .map(|(key, _)| &key.1);
        let extreme_ids =
            flushed_ids.clone().next().into_iter().chain(flushed_ids.clone().next_back());
        if let Some((&first_id, &last_id)) =
            extreme_ids.chain(self.buffered_rows.keys()).minmax().into_option()
        {
            validate_window_count(windows.length, first_id, last_id)?;
        }
        Ok(())
    }

    /// Moves the buffered rows to `chunks`, which count against the memory limit and may spill.
    fn flush(&mut self, spill_area: &SpillArea) -> Result<()> {
        self.buffered_row_count = 0;
        self.buffered_rows.retain(|_, rows| !rows.edges.is_empty());
        for (&key, BufferedRows { edges, weights, units }) in &mut self.buffered_rows {
            self.chunks.entry((self.format.table_index, key)).or_default().push(RowChunk {
                edges: spill_area.store_vec(take_and_reserve(edges))?,
                weights: spill_area.store_vec(take_and_reserve(weights))?,
                units: spill_area.store_vec(take_and_reserve(units))?,
                precision: self.format.precision,
            });
        }
        Ok(())
    }

    /// Flushes `other`, and takes its chunks.
    pub(super) fn merge(&mut self, mut other: Self, spill_area: &SpillArea) -> Result<()> {
        other.flush(spill_area)?;
        for (key, chunks) in other.chunks {
            self.chunks.entry(key).or_default().extend(chunks);
        }
        self.seen_zoned = [0, 1].map(|index| self.seen_zoned[index] | other.seen_zoned[index]);
        Ok(())
    }
}

pub(super) fn validate_window_count(
    length: WindowLength,
    first_id: i64,
    last_id: i64,
) -> Result<()> {
    if last_id.abs_diff(first_id) >= MAX_GRAPHS as u64 {
        bail!(
            Limit,
            [Hint::new("every")
                .with_suffix("to use longer windows, unless one of these times is incorrect")],
            "the time range from {} to {} exceeds the limit of {MAX_GRAPHS} windows",
            length.format_window_start(first_id)?,
            length.format_window_start(last_id)?
        );
    }
    Ok(())
}
