//! Reads edge lists from borrowed in-memory columns.

use super::label_array::LabelArray;
use super::metadata::Directedness;
use super::partition::keys::IdArray;
use super::ranges::split_range;
use super::sink::{EdgeSink, ROWS_PER_BATCH};
use super::windows::time::TimeColumn;
use crate::error::bail;
use crate::labels::{DIRECT_LABEL_LIMIT, Label};
use crate::runtime::simd::vectorised;
use crate::store::{DuplicatePolicy, FloatPrecision, RUN_CAPACITY, TransformFunction};
use crate::{Hint, Result};
use itertools::Itertools;
use ndarray::ArrayView1;
use std::ops::Range;

/// Writes twice each value to `edges`. Returns whether these are valid label ids, which requires a
/// contiguous or interleaved layout and values below `DIRECT_LABEL_LIMIT`.
#[inline(always)]
fn encode_small_integers<T: Copy + Into<i128>>(
    sources: &ArrayView1<T>,
    targets: &ArrayView1<T>,
    rows: Range<usize>,
    edges: &mut [[u32; 2]],
) -> bool {
    let mut combined_bits = 0;
    let mut encode = |value: T| {
        combined_bits |= value.into() as u64;
        (value.into() as u32) << 1
    };
    if let (Some(sources), Some(targets)) = (sources.as_slice(), targets.as_slice()) {
        let endpoints = sources[rows.clone()].iter().zip(&targets[rows]);
        edges
            .iter_mut()
            .zip(endpoints)
            .for_each(|(edge, (&source, &target))| *edge = [encode(source), encode(target)]);
    } else if sources.strides() == [2]
        && targets.strides() == [2]
        && targets.as_ptr() == sources.as_ptr().wrapping_add(1)
    {
        // SAFETY: the two columns have equal length and are interleaved, so together they cover the
        // whole slice.
        let endpoints = unsafe { std::slice::from_raw_parts(sources.as_ptr(), 2 * sources.len()) };
        let label_ids = edges.as_flattened_mut().iter_mut();
        label_ids
            .zip(&endpoints[2 * rows.start..])
            .for_each(|(label_id, &label)| *label_id = encode(label));
    } else {
        return false;
    }
    combined_bits < DIRECT_LABEL_LIMIT
}

/// An edge list as borrowed columns of equal length.
pub struct EdgeArrays<'a> {
    pub endpoints: [LabelArray<'a>; 2],
    pub weights: Option<ArrayView1<'a, f64>>,
    /// The precision of the weights before conversion to `f64`.
    pub precision: FloatPrecision,
    pub times: Option<TimeColumn<'a>>,
    /// The graph ids and the units.
    pub ids: [Option<IdArray<'a>>; 2],
    /// The labels of all vertices of the graph. If present, `endpoints` are indices into it.
    pub nodes: Option<LabelArray<'a>>,
    pub directedness: Directedness,
    pub layout: String,
    /// The number of rows skipped because of a missing endpoint or weight.
    pub missing_row_count: u64,
    /// Numeric columns that were not used.
    pub unused_columns: Vec<String>,
}

/// The label ids of the values that the columns of an [`EdgeArrays`] refer to by index.
pub(super) struct DictionaryIds {
    nodes: Option<Vec<u32>>,
    ids: [Vec<u32>; 2],
}

impl EdgeArrays<'_> {
    /// Validates the columns and records their metadata.
    pub(super) fn open(&self, sink: &mut EdgeSink) -> Result<DictionaryIds> {
        let row_count = self.endpoints[0].len();
        let lengths = (self.endpoints.iter().map(LabelArray::len))
            .chain(self.weights.map(|weights| weights.len()))
            .chain(self.times.as_ref().map(TimeColumn::len))
            .chain(self.ids.iter().flatten().map(|ids| ids.values.len()));
        if !lengths.clone().all_equal() {
            bail!(
                "the columns of an edge list must have equal length; got {} rows",
                lengths.format(", ")
            );
        }
        let options = sink.options();
        let needs_weights = options.has_edge_filter()
            || matches!(
                options.transform,
                Some(TransformFunction::Log | TransformFunction::Fisher)
            );
        if self.weights.is_none()
            && row_count > 0
            && needs_weights
            && options.repeats != Some(DuplicatePolicy::Sum)
        {
            bail!(
                Invalid,
                [
                    Hint::new("weight").with_suffix("to select the weight column"),
                    Hint::new("repeats")
                        .with_value("'sum'")
                        .with_suffix("to use row counts as weights")
                ],
                "threshold, density and transform require edge weights, but the edge list has no \
                 weights"
            );
        }
        if options.bipartite && self.nodes.is_some() && self.directedness == Directedness::Symmetric
        {
            bail!(
                Invalid,
                [Hint::new("bipartite")
                    .with_value("False")
                    .with_suffix("if the two vertex sets already have distinct labels")],
                "bipartite input requires ordered endpoints; got an undirected graph object"
            );
        }
        let statistics = sink.worker.statistics_mut();
        statistics.lacks_weights |= self.weights.is_none() && row_count > 0;
        statistics.layout.clone_from(&self.layout);
        statistics.missing_row_count += self.missing_row_count;
        statistics.unused_columns.extend(self.unused_columns.iter().cloned());
        statistics.directedness = statistics.directedness.max(self.directedness);
        let nodes = self
            .nodes
            .as_ref()
            .map(|nodes| nodes.intern_unique_labels(&sink.loader.interner))
            .transpose()?;
        if !options.bipartite {
            sink.worker.vertices_mut().referenced.extend(nodes.as_deref().unwrap_or_default());
        }
        let mut ids = <[Vec<u32>; 2]>::default();
        for (label_ids, array) in ids.iter_mut().zip(&self.ids) {
            if let Some(array) = array {
                *label_ids = array.intern_dictionary(&sink.loader.id_interner)?;
            }
        }
        Ok(DictionaryIds { nodes, ids })
    }

    /// Fast path for small integer labels of one type in contiguous memory. Returns `false` if it
    /// does not apply.
    #[inline(always)]
    fn try_encode_directly(&self, rows: Range<usize>, edges: &mut [[u32; 2]]) -> bool {
        match &self.endpoints {
            [LabelArray::I32(sources), LabelArray::I32(targets)] => {
                encode_small_integers(sources, targets, rows, edges)
            }
            [LabelArray::U32(sources), LabelArray::U32(targets)] => {
                encode_small_integers(sources, targets, rows, edges)
            }
            [LabelArray::I64(sources), LabelArray::I64(targets)] => {
                encode_small_integers(sources, targets, rows, edges)
            }
            [LabelArray::U64(sources), LabelArray::U64(targets)] => {
                encode_small_integers(sources, targets, rows, edges)
            }
            _ => false,
        }
    }

    pub(super) fn split_into_tasks(&self) -> Vec<Range<u64>> {
        split_range(0..self.endpoints[0].len() as u64, RUN_CAPACITY as u64)
    }

    pub(super) fn read_rows(
        &self,
        sink: &mut EdgeSink,
        dictionary_ids: &DictionaryIds,
        row_range: Range<usize>,
    ) -> Result<()> {
        let (keeps_self_loops, node_ids) =
            (sink.options().bipartite, dictionary_ids.nodes.as_deref());
        let loader = sink.loader;
        let may_be_dense = self.weights.is_some()
            && self.directedness == Directedness::Unspecified
            && row_range.len() == self.endpoints[0].len()
            && loader.weight_rules.deferred.is_none()
            && !loader.needs_runs;
        sink.worker.store.dense_candidate.is_open = may_be_dense;
        for start in row_range.clone().step_by(ROWS_PER_BATCH) {
            let rows = start..(start + ROWS_PER_BATCH).min(row_range.end);
            let (rules, batch) = (&sink.loader.weight_rules, &mut *sink.batch);
            batch.edges.resize(rows.len(), [0; 2]);
            let is_encoded = node_ids.is_none()
                && vectorised!(self.try_encode_directly(rows.clone(), &mut batch.edges));
            for (endpoint_index, labels) in
                self.endpoints.iter().enumerate().filter(|_| !is_encoded)
            {
                match node_ids {
                    None => vectorised!(labels.encode_endpoints(
                        rows.clone(),
                        &mut batch.edges,
                        endpoint_index,
                        &mut batch.pending_labels
                    ))?,
                    Some(node_ids) => resolve_node_indices(
                        labels,
                        node_ids,
                        rows.clone(),
                        &mut batch.edges,
                        endpoint_index,
                    )?,
                }
            }
            if let Some(times) = &self.times {
                for row in rows.clone() {
                    (times
                        .get(row, sink.loader.options.time_format.as_deref())
                        .and_then(|time| batch.keys.push_time(time, &sink.loader.options)))
                    .map_err(|error| error.with_location(format!("row {row} (counting from 0)")))?;
                }
            }
            for (role, array) in self.ids.iter().enumerate() {
                if let Some(array) = array {
                    let column = (array, &dictionary_ids.ids[role][..]);
                    batch.keys.set_ids(role, column, rows.clone(), &sink.loader.options)?;
                }
            }
            if let Some(weights) = &self.weights {
                match weights.as_slice() {
                    Some(weights) => batch.weights.extend(&weights[rows.clone()]),
                    None => batch.weights.extend(rows.clone().map(|row| weights[row])),
                }
                batch.precision = self.precision;
                if !vectorised!(rules.are_all_valid(&batch.weights)) {
                    let is_edge = |row: &usize| {
                        keeps_self_loops
                            || self.endpoints[0].get(*row) != self.endpoints[1].get(*row)
                    };
                    for row in rows.filter(is_edge) {
                        let location = || format!("row {row} (counting from 0)");
                        rules
                            .validate_weight(weights[row])
                            .map_err(|error| error.with_location(location()))?;
                    }
                }
            }
            sink.commit_batch()?;
        }
        if may_be_dense {
            // Edge lists are directed only on request.
            let directed = loader.options.directed == Some(true);
            sink.worker.store.close_dense_candidate(
                directed,
                self.precision,
                &loader.spill_area,
            )?;
        }
        Ok(())
    }
}

/// Maps `node_indices` to label ids through `node_ids`, and writes them to position
/// `endpoint_index` of each of `edges`.
fn resolve_node_indices(
    node_indices: &LabelArray,
    node_ids: &[u32],
    rows: Range<usize>,
    edges: &mut [[u32; 2]],
    endpoint_index: usize,
) -> Result<()> {
    for (edge, row) in edges.iter_mut().zip(rows) {
        edge[endpoint_index] = match node_indices.get(row) {
            Label::Integer(index) if (0..node_ids.len() as i128).contains(&index) => {
                node_ids[index as usize]
            }
            _ => bail!("row {row} (counting from 0) has a missing label"),
        };
    }
    Ok(())
}
