//! The dense store: each graph's weights for all pairs of vertex indices, as one packed triangle,
//! or two if the graph is directed.

use super::edge_batch::{EdgeBatch, RawEdgeBatch};
use super::triangle::{
    PackedTriangularMatrix, PackedWeights, compute_triangular_index, count_vertex_pairs,
};
use super::{EdgeRun, FloatPrecision, StoreSchema, StoreShape};
use crate::bitwise::iter_ones;
use crate::hash::pack_pair_key;
use crate::labels::VertexIndexMap;
use crate::runtime::simd::vectorised;
use crate::{Result, Runtime};
use std::collections::HashMap;
use std::sync::Mutex;

/// Approximate number of weights per batch.
const WEIGHTS_PER_BATCH: usize = 1 << 16;
/// Number of graphs by which `gather_weights` prefetches ahead.
const PREFETCH_DISTANCE: usize = 6;

pub(crate) struct DenseWeights {
    shape: StoreShape,
    /// The label id of each vertex index.
    label_ids: Vec<u32>,
    /// The two triangles of each graph, as in [`PackedTriangularMatrix`].
    triangles: Vec<[Option<PackedWeights>; 2]>,
    /// Whether each graph is symmetric, in which case its first triangle also serves as the second.
    is_symmetric: Vec<bool>,
}

impl DenseWeights {
    fn empty(runtime: &Runtime, schema: &StoreSchema) -> Result<Self> {
        Ok(Self {
            shape: schema.shape,
            label_ids: schema.vertex_set.list_non_isolated_ids(runtime)?,
            triangles: schema.graphs.iter().map(|_| [None, None]).collect(),
            is_symmetric: schema
                .graphs
                .iter()
                .map(|graph_schema| graph_schema.is_symmetric)
                .collect(),
        })
    }

    /// Builds the store from `matrices`, which must contain at most one matrix per graph.
    pub(super) fn from_triangular_matrices(
        runtime: &Runtime,
        schema: &StoreSchema,
        matrices: Vec<PackedTriangularMatrix>,
    ) -> Result<Self> {
        let mut dense = Self::empty(runtime, schema)?;
        let reordered = runtime.map(matrices.into_iter(), |matrix| {
            Ok((matrix.graph_index, dense.reorder_by_vertex_index(matrix)))
        })?;
        reordered
            .into_iter()
            .for_each(|(graph_index, triangles)| dense.triangles[graph_index] = triangles);
        Ok(dense)
    }

    /// Returns a copy of graph `source`, as graph `graph_index`.
    pub(super) fn copy_graph(&self, source: usize, graph_index: usize) -> PackedTriangularMatrix {
        PackedTriangularMatrix {
            graph_index,
            label_ids: self.label_ids.clone(),
            triangles: self.triangles[source].clone(),
            nonzero_count: self.pair_count(),
        }
    }

    fn reorder_by_vertex_index(
        &self,
        mut matrix: PackedTriangularMatrix,
    ) -> [Option<PackedWeights>; 2] {
        let is_undirected = !self.shape.directed || self.is_symmetric[matrix.graph_index];
        if is_undirected && matrix.triangles[0].is_none() {
            matrix.triangles.reverse();
        }
        if matrix.label_ids == self.label_ids {
            return matrix.triangles;
        }
        let row_by_id: HashMap<_, _> = matrix.label_ids.iter().zip(0usize..).collect();
        let row_count = matrix.label_ids.len();
        let rows: Vec<_> =
            self.label_ids.iter().map(|id| *row_by_id.get(id).unwrap_or(&row_count)).collect();
        let is_single_precision =
            matrix.triangles.iter().flatten().all(PackedWeights::is_single_precision);
        let triangle = |is_backward: bool| {
            let mut values = PackedWeights::zeroed(self.pair_count(), is_single_precision);
            // The last element is the zero weight of a vertex that the matrix lacks.
            let (mut matrix_row, mut row_weights) = (vec![0.0; row_count + 1], Vec::new());
            let [after, before] = [is_backward, !is_backward]
                .map(|is_lower| matrix.triangles[usize::from(is_lower && !is_undirected)].as_ref());
            for (low, &row) in rows.iter().enumerate().filter(|(_, row)| **row < row_count) {
                if let Some(triangle) = before {
                    for (column, weight) in matrix_row[..row].iter_mut().enumerate() {
                        *weight = triangle.get(compute_triangular_index(row_count, column, row));
                    }
                } else {
                    matrix_row[..row].fill(0.0);
                }
                let start = compute_triangular_index(row_count, row, row + 1);
                match after {
                    Some(triangle) => triangle.read(start, &mut matrix_row[row + 1..row_count]),
                    None => matrix_row[row..].fill(0.0),
                }
                row_weights.clear();
                row_weights.extend(rows[low + 1..].iter().map(|&column| matrix_row[column]));
                values.write(compute_triangular_index(rows.len(), low, low + 1), &row_weights);
            }
            values
        };
        [Some(triangle(false)), (!is_undirected).then(|| triangle(true))]
    }

    /// Returns the size in bytes of a dense store for `schema`.
    pub(super) fn estimate_bytes(schema: &StoreSchema) -> usize {
        let (shape, weight_bytes) = (schema.shape, if is_single_precision(schema) { 4 } else { 8 });
        (weight_bytes * shape.directions_per_pair() * shape.graph_count())
            .saturating_mul(count_vertex_pairs(shape.vertex_count))
    }

    /// Builds the store directly from `runs`, which must be sorted by graph. Returns `None` if
    /// duplicate edges have unequal weights, so that the merger can report their location.
    pub(super) fn from_runs(
        runtime: &Runtime,
        schema: &StoreSchema,
        runs: &[EdgeRun],
        index_map: &VertexIndexMap,
    ) -> Result<Option<Self>> {
        let (mut dense, shape) = (Self::empty(runtime, schema)?, schema.shape);
        let runs_by_graph = (0..shape.graph_count()).map(|graph_index| {
            let [start, end] = [graph_index, graph_index + 1]
                .map(|bound| runs.partition_point(|run| run.graph_index < bound));
            &runs[start..end]
        });
        let graph_triangles =
            runtime.map(runs_by_graph.enumerate(), |(graph_index, graph_runs)| {
                let is_asymmetric = shape.directed && !dense.is_symmetric[graph_index];
                let allocate_triangle =
                    || PackedWeights::zeroed(dense.pair_count(), is_single_precision(schema));
                let mut triangles =
                    [Some(allocate_triangle()), is_asymmetric.then(allocate_triangle)];
                for run in graph_runs {
                    let mut is_consistent = true;
                    run.for_each_edge(|endpoints, weight| {
                        let [source, target] =
                            endpoints.map(|label_id| index_map.get_index(label_id) as usize);
                        let pair_index = compute_triangular_index(
                            shape.vertex_count,
                            source.min(target),
                            source.max(target),
                        );
                        if let Some(triangle) =
                            &mut triangles[usize::from(is_asymmetric && source > target)]
                        {
                            is_consistent &= (triangle.get(pair_index) == 0.0)
                                | (triangle.get(pair_index) == weight);
                            triangle.write(pair_index, &[weight]);
                        }
                    })?;
                    if !is_consistent {
                        return Ok(None);
                    }
                }
                Ok(Some(triangles))
            })?;
        Ok(graph_triangles.into_iter().collect::<Option<_>>().map(|triangles| {
            dense.triangles = triangles;
            dense
        }))
    }

    /// Builds the store from the batches that `for_each_batch` passes to its argument. Their keys
    /// must contain vertex indices.
    pub(super) fn from_batches(
        runtime: &Runtime,
        schema: &StoreSchema,
        for_each_batch: impl FnOnce(&(dyn Fn(EdgeBatch) -> Result<()> + Sync)) -> Result<()>,
    ) -> Result<Self> {
        let (mut dense, shape) = (Self::empty(runtime, schema)?, schema.shape);
        let allocate_triangle =
            || PackedWeights::zeroed(dense.pair_count(), is_single_precision(schema));
        let weights_by_bit = Mutex::new(
            (0..shape.directions_per_pair() * shape.graph_count())
                .map(|_| allocate_triangle())
                .collect::<Vec<_>>(),
        );
        for_each_batch(&|batch| {
            let weights_by_bit = &mut *weights_by_bit.lock().unwrap();
            vectorised!(batch.for_each_weighted_pair(|low, high, mask, weights| {
                let pair_index =
                    compute_triangular_index(shape.vertex_count, low as usize, high as usize);
                iter_ones(mask)
                    .zip(weights)
                    .for_each(|(bit, &weight)| weights_by_bit[bit].write(pair_index, &[weight]));
            }));
            Ok(())
        })?;
        for (bit, values) in weights_by_bit.into_inner().unwrap().into_iter().enumerate() {
            dense.triangles[bit % shape.graph_count()][bit / shape.graph_count()] = Some(values);
        }
        Ok(dense)
    }

    /// Returns the number of vertex pairs, including pairs without an edge.
    pub fn pair_count(&self) -> usize {
        count_vertex_pairs(self.shape.vertex_count)
    }

    pub(super) fn size_bytes(&self) -> usize {
        self.triangles.iter().flatten().flatten().map(PackedWeights::size_bytes).sum()
    }

    #[inline(always)]
    fn get_triangle(&self, graph_index: usize, direction: usize) -> Option<&PackedWeights> {
        self.triangles[graph_index][if self.is_symmetric[graph_index] { 0 } else { direction }]
            .as_ref()
    }

    /// Reads one graph's weights in `direction`, for consecutive pairs from index `start`.
    #[inline(always)]
    pub fn read_weights(
        &self,
        graph_index: usize,
        direction: usize,
        start: usize,
        output: &mut [f64],
    ) {
        match self.get_triangle(graph_index, direction) {
            Some(values) => values.read(start, output),
            None => output.fill(0.0),
        }
    }

    pub(super) fn gather_weights(&self, arcs: &[[u32; 2]], weights: &mut [f64]) {
        // Coalesce adjacent arcs into ranges of `(direction, start, len)`.
        let mut ranges: Vec<(usize, usize, usize)> = Vec::new();
        for &[source, target] in arcs {
            let direction = usize::from(self.shape.directed && source > target);
            let pair_index = compute_triangular_index(
                self.shape.vertex_count,
                source.min(target) as usize,
                source.max(target) as usize,
            );
            match ranges.last_mut() {
                Some((range_direction, start, len))
                    if (*range_direction, *start + *len) == (direction, pair_index) =>
                {
                    *len += 1
                }
                _ => ranges.push((direction, pair_index, 1)),
            }
        }
        let graph_count = self.shape.graph_count();
        vectorised!(for (graph_index, row) in
            weights.chunks_exact_mut(arcs.len()).take(graph_count).enumerate()
        {
            let mut output_offset = 0;
            for &(direction, start, len) in &ranges {
                if let Some(upcoming) = self
                    .get_triangle((graph_index + PREFETCH_DISTANCE).min(graph_count - 1), direction)
                {
                    (start..start + len.min(64))
                        .step_by(8)
                        .for_each(|pair_index| upcoming.prefetch(pair_index));
                }
                self.read_weights(graph_index, direction, start, &mut row[output_offset..][..len]);
                output_offset += len;
            }
        });
    }

    /// Passes all pairs that have an edge to `visit`, one batch at a time.
    pub(super) fn fold<S: Send>(
        &self,
        runtime: &Runtime,
        init: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, RawEdgeBatch) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        let (vertex_count, mask_bits) =
            (self.shape.vertex_count, self.shape.directions_per_pair() * self.shape.graph_count());
        let states = runtime.fold(
            0..vertex_count,
            || (init(), Vec::new(), Vec::new(), Vec::new()),
            |(state, tile, records, weights), low| {
                // An odd width prevents a pair's weights from mapping to the same cache set.
                let width = (WEIGHTS_PER_BATCH / mask_bits).max(16) | 1;
                for first in (low + 1..vertex_count).step_by(width) {
                    let high_ids = &self.label_ids[first..vertex_count.min(first + width)];
                    tile.resize(mask_bits * high_ids.len(), 0.0);
                    records.clear();
                    weights.resize(weights.len().max(tile.len() + 1), 0.0);
                    let start = compute_triangular_index(vertex_count, low, first);
                    let weight_count =
                        vectorised!(self.fill_batch(low, high_ids, start, tile, records, weights));
                    visit(state, RawEdgeBatch { records, weights: &mut weights[..weight_count] })?;
                }
                Ok(())
            },
        )?;
        Ok(states.into_iter().map(|(state, ..)| state).collect())
    }

    /// Fills `records` and `weights` for the pairs of vertex `low` with each of `high_ids`, and
    /// returns the number of weights written.
    #[inline(always)]
    fn fill_batch(
        &self,
        low: usize,
        high_ids: &[u32],
        start: usize,
        tile: &mut [f64],
        records: &mut Vec<u64>,
        weights: &mut [f64],
    ) -> usize {
        let (graph_count, mut weight_count) = (self.shape.graph_count(), 0);
        for (bit, row) in tile.chunks_exact_mut(high_ids.len()).enumerate() {
            self.read_weights(bit % graph_count, bit / graph_count, start, row);
        }
        for (column, &high) in high_ids.iter().enumerate() {
            let (record_start, weight_start) = (records.len(), weight_count);
            records.push(pack_pair_key(self.label_ids[low], high));
            for rows in tile.chunks(64 * high_ids.len()) {
                let mut word = 0;
                for (bit, &weight) in rows[column..].iter().step_by(high_ids.len()).enumerate() {
                    weights[weight_count] = weight;
                    weight_count += usize::from(weight != 0.0);
                    word |= u64::from(weight != 0.0) << bit;
                }
                records.push(word);
            }
            if weight_count == weight_start {
                records.truncate(record_start);
            }
        }
        weight_count
    }
}

fn is_single_precision(schema: &StoreSchema) -> bool {
    schema.deferred_transform.is_none()
        && schema.graphs.iter().all(|graph_schema| graph_schema.precision != FloatPrecision::Double)
}
