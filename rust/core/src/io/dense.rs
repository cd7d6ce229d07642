//! Fast path that converts a dense matrix directly to a bitmap or a packed triangular matrix,
//! without an intermediate edge list.
//!
//! Unusual or invalid input returns `None` and falls back to the general reader in `matrix`.

use super::density;
use super::entries::RowLabels;
use super::matrix_source::{MatrixSource, MatrixStorage};
use super::metadata::Directedness;
use super::numbers::NumericArray;
use super::sink::EdgeSink;
use super::symmetry::SymmetryChecker;
use super::weights::WeightRules;
use crate::Result;
use crate::runtime::simd::{prefetch, vectorised};
use crate::store::triangle::{
    self, PackedTriangularMatrix, PackedWeights, compute_triangular_index, count_vertex_pairs,
};
use crate::store::{AdjacencyBitmap, FloatPrecision, MAX_BITMAP_VERTICES, WeightSummary};
use fearless_simd::prelude::*;
use fearless_simd::{Simd, f32x16, f64x8, i8x64, i32x16, i64x8, u8x64};

/// How far ahead of the current entry the scan prefetches.
const PREFETCH_DISTANCE_BYTES: usize = 4096;

/// One bit per matrix entry. Each row starts a new word, and its padding bits are unspecified.
#[derive(Default)]
struct EntryBitmaps {
    nonzero: Vec<u64>,
    /// The nonzero entries at or above the threshold, if there is one.
    above_threshold: Option<Vec<u64>>,
    weighted: bool,
}

/// Builds the bitmap of a binary matrix. Returns `None` if a value is neither 0 nor 1.
#[inline(always)]
fn scan_binary_entries<S: Simd, V, T>(
    simd: S,
    values: &[T],
    dimension: usize,
) -> Option<EntryBitmaps>
where
    V: SimdBase<S, Element = T>,
    T: Copy + From<bool>,
{
    let (zero, one) = (V::splat(simd, false.into()), V::splat(simd, true.into()));
    let (mut bits, mut padded) = (vec![0; dimension * dimension.div_ceil(64)], [false.into(); 64]);
    for (row, words) in bits.chunks_exact_mut(dimension.div_ceil(64).max(1)).enumerate() {
        let mut is_binary = zero.simd_eq(zero);
        for (word_index, word) in words.iter_mut().enumerate() {
            let remaining = values.get(row * dimension + 64 * word_index..)?;
            let block = match remaining.first_chunk::<64>() {
                Some(block) => block,
                None => {
                    padded[..remaining.len()].copy_from_slice(remaining);
                    &padded
                }
            };
            for start in (0..64).step_by(V::LEN) {
                prefetch(block, start + PREFETCH_DISTANCE_BYTES / size_of::<T>());
                let lanes = V::from_slice(simd, &block[start..][..V::LEN]);
                *word |= lanes.simd_eq(one).to_bitmask() << start;
                is_binary &= lanes.simd_eq(one) | lanes.simd_eq(zero);
            }
        }
        if !is_binary.all_true() {
            return None;
        }
    }
    Some(EntryBitmaps { nonzero: bits, ..EntryBitmaps::default() })
}

/// Builds the bitmaps of a weighted matrix. Returns `None` if an off-diagonal weight is missing or
/// out of range.
#[inline(always)]
fn scan_weights<S: Simd>(
    simd: S,
    values: NumericArray,
    dimension: usize,
    rules: &WeightRules,
    threshold: Option<f64>,
) -> Option<EntryBitmaps> {
    let words_per_row = dimension.div_ceil(64);
    let min_weight = threshold.unwrap_or(f64::NEG_INFINITY);
    let (mut nonzero, mut above_threshold) =
        (vec![0; dimension * words_per_row], vec![0; dimension * words_per_row]);
    let (mut weights, mut range) = (Vec::new(), WeightSummary::default());
    let rows = nonzero
        .chunks_exact_mut(words_per_row.max(1))
        .zip(above_threshold.chunks_exact_mut(words_per_row.max(1)));
    for (row, (nonzero, above_threshold)) in rows.enumerate() {
        weights.clear();
        values.gather_into((row * dimension..(row + 1) * dimension).into(), &mut weights)?;
        weights.resize(64 * words_per_row, 0.0);
        nonzero[row / 64] = u64::from(std::mem::take(&mut weights[row]) != 0.0) << (row % 64);
        range.merge(WeightSummary::from_values(&weights));
        rules.immediate.apply_function(&mut weights, values.precision());
        for (word_index, block) in weights.as_chunks::<64>().0.iter().enumerate() {
            let (mut zeros, mut at_least_min) = (0, 0);
            for start in (0..64).step_by(8) {
                values.prefetch((row + 2) * dimension + 64 * word_index + start);
                let lanes = f64x8::from_slice(simd, &block[start..][..8]);
                zeros |= lanes.simd_eq(0.0).to_bitmask() << start;
                at_least_min |= lanes.simd_ge(min_weight).to_bitmask() << start;
            }
            nonzero[word_index] |= !zeros;
            above_threshold[word_index] = at_least_min & !zeros;
        }
    }
    let (above_threshold, weighted) =
        (threshold.map(|_| above_threshold), range.max_abs_weight().is_some());
    range.is_within(rules.max_magnitude).then_some(EntryBitmaps {
        nonzero,
        above_threshold,
        weighted,
    })
}

fn scan_if_binary(values: NumericArray, dimension: usize) -> Option<EntryBitmaps> {
    vectorised!(simd => match values {
        NumericArray::F64(values) => scan_binary_entries::<_, f64x8<_>, _>(simd, values, dimension),
        NumericArray::F32(values) => scan_binary_entries::<_, f32x16<_>, _>(simd, values, dimension),
        NumericArray::I64(values) => scan_binary_entries::<_, i64x8<_>, _>(simd, values, dimension),
        NumericArray::I32(values) => scan_binary_entries::<_, i32x16<_>, _>(simd, values, dimension),
        NumericArray::I8(values) => scan_binary_entries::<_, i8x64<_>, _>(simd, values, dimension),
        NumericArray::U8(values) => scan_binary_entries::<_, u8x64<_>, _>(simd, values, dimension),
        NumericArray::F16(_) => None,
    })
}

/// Returns the threshold that retains `target_count` edges of a symmetric matrix, or `None` if no
/// edge is retained.
fn compute_density_threshold(
    matrix: &MatrixSource,
    rules: &WeightRules,
    target_count: usize,
) -> Option<f64> {
    let (dimension, mut weights) =
        (matrix.dimension, Vec::with_capacity(matrix.dimension.pow(2) / 2));
    for row in 0..dimension {
        let upper_columns = if matrix.transposed { 0..row } else { row + 1..dimension };
        matrix.values.gather_into(
            (row * dimension + upper_columns.start..row * dimension + upper_columns.end).into(),
            &mut weights,
        )?;
    }
    rules.immediate.apply_function(&mut weights, matrix.values.precision());
    weights.retain(|&weight| weight != 0.0);
    let target_count = target_count.min(weights.len());
    (target_count > 0).then(|| density::select_kth_largest(&mut weights, target_count))
}

/// Reads `matrix` and returns its directedness, or `None` if the fast path does not apply.
pub fn try_read_matrix(
    sink: &mut EdgeSink,
    matrix: &MatrixSource,
    row_labels: &RowLabels,
) -> Result<Option<Directedness>> {
    let (&MatrixSource { dimension, storage, values, .. }, options) = (matrix, sink.options());
    let label_ids = match row_labels {
        RowLabels::Explicit(label_ids) => Some(label_ids),
        RowLabels::Consecutive(0) => None,
        RowLabels::Consecutive(_) => return Ok(None),
    };
    // The conversion needs up to eight bytes per entry.
    let fits_in_memory = dimension <= MAX_BITMAP_VERTICES
        && dimension * dimension <= sink.runtime.memory_budget() / 32 / sink.runtime.thread_count();
    let rules = &sink.loader.weight_rules;
    if !fits_in_memory
        || !matches!(storage, MatrixStorage::Dense)
        || options.bipartite
        || rules.deferred.is_some()
    {
        return Ok(None);
    }
    let mut checker = SymmetryChecker::new(sink, matrix);
    checker.allows_nan = false;
    let scan =
        |threshold| vectorised!(simd => scan_weights(simd, values, dimension, rules, threshold));
    let bitmaps = if let Some(density) = options.density {
        (sink.loader.get_density_vertex_count())
            .filter(|_| checker.detect_directedness(matrix) == Some(Directedness::Symmetric))
            .map(|vertex_count| {
                density::compute_target_edge_count(
                    density,
                    count_vertex_pairs(vertex_count as usize) as u64,
                )
            })
            .and_then(|target_count| {
                scan(Some(compute_density_threshold(matrix, rules, target_count)?))
            })
    } else if let Some(binary) =
        rules.preserves_unit_weights().then(|| scan_if_binary(values, dimension)).flatten()
    {
        Some(binary)
    } else if rules.immediate.is_binary() {
        scan(rules.immediate.round_threshold(values.precision()))
    } else {
        let label_ids = label_ids
            .cloned()
            .unwrap_or_else(|| (0..dimension as u32).map(|row| 2 * row).collect());
        return try_store_weights(sink, matrix, &checker, label_ids);
    };
    bitmaps.map(|bitmaps| store_bitmap(sink, matrix, &checker, bitmaps, label_ids)).transpose()
}

/// Stores `bitmaps` as the current graph and returns its directedness.
fn store_bitmap(
    sink: &mut EdgeSink,
    matrix: &MatrixSource,
    checker: &SymmetryChecker,
    bitmaps: EntryBitmaps,
    label_ids: Option<&Vec<u32>>,
) -> Result<Directedness> {
    let (dimension, graph_index, options) =
        (matrix.dimension, sink.worker.store.graph, sink.options());
    let to_adjacency = |bits: &[u64]| {
        let mut adjacency =
            AdjacencyBitmap::from_matrix(graph_index, dimension, bits, label_ids.cloned());
        if matrix.transposed {
            adjacency.planes.reverse();
        }
        adjacency
    };
    let nonzero = to_adjacency(&bitmaps.nonzero);
    let [upper_count, lower_count] = nonzero.count_arcs();
    let mut adjacency = bitmaps.above_threshold.as_deref().map_or(nonzero, to_adjacency);
    // Rounding may have put an entry and its transposed entry on opposite sides of the threshold.
    let is_symmetric = adjacency.planes[0] == adjacency.planes[1]
        || (bitmaps.above_threshold.is_some()
            && checker.detect_directedness(matrix) == Some(Directedness::Symmetric));
    let mut nonzero_count = upper_count + lower_count;
    if is_symmetric || lower_count == 0 {
        (adjacency.planes[1], nonzero_count) = (Vec::new(), upper_count);
    }

    let (statistics, edge_count) =
        (sink.worker.statistics_mut(), adjacency.count_arcs().iter().sum::<u64>());
    let diagonal = (0..dimension)
        .map(|row| bitmaps.nonzero[row * dimension.div_ceil(64) + row / 64] >> (row % 64) & 1);
    statistics.self_loop_count += diagonal.sum::<u64>();
    statistics.edge_count += edge_count;
    statistics.below_threshold_count += nonzero_count - edge_count;
    statistics.weighted |= bitmaps.weighted && !options.ignores_weights();
    statistics.weight_range.merge(WeightSummary::UNIT_WEIGHTS);
    sink.worker.store.add_bitmap(adjacency, edge_count as usize, &sink.loader.spill_area)?;
    Ok(match (is_symmetric, upper_count.min(lower_count)) {
        (true, _) => Directedness::Symmetric,
        (false, 0) => Directedness::Triangular,
        (false, _) => Directedness::Directed,
    })
}

/// Statistics accumulated while a triangle is extracted.
struct EntryCounts {
    edge_count: usize,
    range: WeightSummary,
    /// Whether each row has an edge.
    has_edge: Vec<bool>,
}

/// Packs the entries above the diagonal, or their transposed entries if `is_lower`. Returns `None`
/// if a weight is missing or invalid.
#[inline(always)]
fn extract_triangle(
    matrix: &MatrixSource,
    rules: &WeightRules,
    is_lower: bool,
    counts: &mut EntryCounts,
) -> Option<PackedWeights> {
    let (dimension, precision, mut row_values) =
        (matrix.dimension, matrix.values.precision(), Vec::new());
    let mut values =
        PackedWeights::zeroed(count_vertex_pairs(dimension), precision != FloatPrecision::Double);
    for row in 0..dimension {
        let segment = matrix.locate_row_segment(row, row + 1..dimension, is_lower);
        row_values.clear();
        if let NumericArray::F16(bits) = matrix.values {
            let table = rules.get_f16_table();
            segment.gather_into(bits, |bits| table[usize::from(bits)].into(), &mut row_values)?;
        } else {
            matrix.values.gather_into(segment, &mut row_values)?;
            // Missing and invalid weights are non-finite after the transform.
            rules.immediate.apply_function(&mut row_values, precision);
        }
        values.write(compute_triangular_index(dimension, row, row + 1), &row_values);
        counts.range.merge(WeightSummary::from_values(&row_values));
        let edge_count = row_values.iter().filter(|&&value| value != 0.0).count();
        counts.edge_count += edge_count;
        counts.has_edge[row] |= edge_count > 0;
        let neighbours = counts.has_edge[row + 1..].iter_mut().zip(&row_values);
        neighbours.for_each(|(has_edge, &value)| *has_edge |= value != 0.0);
    }
    counts.range.is_within(f64::MAX).then_some(values)
}

/// Stores `matrix` as a packed triangular matrix and returns its directedness. Returns `None` if it
/// is sparse, unweighted or otherwise unsuitable.
fn try_store_weights(
    sink: &mut EdgeSink,
    matrix: &MatrixSource,
    checker: &SymmetryChecker,
    label_ids: Vec<u32>,
) -> Result<Option<Directedness>> {
    let (dimension, rules) = (matrix.dimension, &sink.loader.weight_rules);
    let Some(directedness) = checker.detect_directedness(matrix) else { return Ok(None) };
    let is_triangle_stored = match directedness {
        // An entry and its transposed entry are then duplicate edges, which must be compared.
        Directedness::Directed if sink.options().directed == Some(false) => return Ok(None),
        Directedness::Directed => [true, true],
        Directedness::Triangular if matrix.has_nonzero_in_triangle(true) == Some(true) => {
            [false, true]
        }
        _ => [true, false],
    };
    let mut counts = EntryCounts {
        edge_count: 0,
        range: WeightSummary::default(),
        has_edge: vec![false; dimension],
    };
    let mut triangles = [None, None];
    for triangle_index in (0..2).filter(|&triangle_index| is_triangle_stored[triangle_index]) {
        let counts = &mut counts;
        let Some(values) =
            vectorised!(extract_triangle(matrix, rules, triangle_index == 1, counts))
        else {
            return Ok(None);
        };
        triangles[triangle_index] = Some(values);
    }
    let pair_count = triangles.iter().flatten().count() * count_vertex_pairs(dimension);
    if !triangle::is_dense(counts.edge_count, pair_count) || counts.range.max_abs_weight().is_none()
    {
        return Ok(None);
    }

    let statistics = sink.worker.statistics_mut();
    statistics.self_loop_count += (0..dimension)
        .filter(|row| matrix.values.get(row * (dimension + 1)) != Some(0.0))
        .count() as u64;
    statistics.edge_count += counts.edge_count as u64;
    statistics.weighted = true;
    statistics.weight_range.merge(counts.range);
    let non_isolated_ids =
        label_ids.iter().zip(counts.has_edge).filter_map(|(&id, has_edge)| has_edge.then_some(id));
    let store = &mut sink.worker.store;
    store.vertices.non_isolated.extend(&non_isolated_ids.collect::<Vec<_>>());
    let triangle = PackedTriangularMatrix {
        graph_index: store.graph,
        label_ids,
        triangles,
        nonzero_count: counts.edge_count,
    };
    store.add_triangle(triangle, &sink.loader.spill_area)?;
    Ok(Some(directedness))
}
