//! Measures the deviation of each vertex's degree, or strength, from its baseline mean.
//!
//! Degrees are compared after the Anscombe transform `2 sqrt(degree + 3/8)`, which gives a Poisson
//! count a standard deviation of 1. A vertex's baseline mean and variance exclude its two largest
//! terms, so that one outlier does not mask the next. Vertices are processed in tiles of dense rows
//! that fit in the cache.

use super::median::compute_median;
use super::snapshot::GraphSnapshot;
use super::top_k::{TopK, VertexRanking};
use super::vertex_ids::VertexIdMap;
use crate::bitwise::{count_all_ones, iter_word_ones};
use crate::runtime::simd::vectorised;
use crate::{Result, Runtime};
use itertools::Itertools;

const TILE_VERTICES: usize = 256;
/// The number of bitmap words per tile.
const TILE_WORDS: usize = TILE_VERTICES / 64;
/// The number of bitmap words per parallel task.
const TASK_WORDS: usize = 4 * TILE_WORDS;
const MAX_TRIMMED_TERMS: usize = 2;
/// The cap on a graph's total weight, which keeps sums over the window from overflowing `f32`.
const MAX_GRAPH_WEIGHT: f64 = 1e30;

type TileRow = [f32; TILE_VERTICES];

#[inline(always)]
fn apply_anscombe_transform(degree: f32) -> f32 {
    2.0 * (degree + 0.375).sqrt()
}

/// Per-vertex sums that exclude the largest terms.
struct TrimmedSums {
    largest_terms: [TileRow; MAX_TRIMMED_TERMS],
    sums: TileRow,
}

impl TrimmedSums {
    #[inline(always)]
    fn new(trimmed_count: usize) -> Self {
        // Infinity disables a row, because no term exceeds it.
        let largest_terms = std::array::from_fn(|rank| {
            [if rank < trimmed_count { 0.0 } else { f32::INFINITY }; TILE_VERTICES]
        });
        Self { largest_terms, sums: [0.0; TILE_VERTICES] }
    }

    #[inline(always)]
    fn add_terms(&mut self, compute_term: impl Fn(usize) -> f32) {
        for i in 0..TILE_VERTICES {
            let mut term = compute_term(i);
            for largest in &mut self.largest_terms {
                let previous = largest[i];
                largest[i] = if term > previous { term } else { previous };
                term = if term > previous { previous } else { term };
            }
            self.sums[i] += term;
        }
    }
}

/// A snapshot's index, and its total weight in units of [`DegreeComparison::weight_scale`].
#[derive(Clone, Copy)]
struct SnapshotWeight {
    index: usize,
    weight: f32,
}

/// One graph and the baseline graphs that its degrees are compared with.
pub struct DegreeComparison {
    /// The weight that is equivalent to one edge.
    pub weight_scale: f64,
    /// The baseline graphs that have at least one edge.
    baseline_graphs: Vec<SnapshotWeight>,
    current_graph: SnapshotWeight,
    median_scaled_weight: f32,
}

impl DegreeComparison {
    pub fn new(
        snapshots: &[&GraphSnapshot],
        baseline_indices: Vec<usize>,
        current_index: usize,
    ) -> Self {
        let baseline = baseline_indices.iter().map(|&index| snapshots[index]);
        let weight_scale = compute_median(baseline.clone().map(|snapshot| snapshot.weight_scale))
            .unwrap_or(snapshots[current_index].weight_scale);
        let median_weight =
            compute_median(baseline.map(|snapshot| snapshot.total_weight)).unwrap_or(0.0);
        let scale_weight =
            |total_weight: f64| (total_weight / weight_scale).min(MAX_GRAPH_WEIGHT) as f32;
        let get_snapshot_weight = |index: usize| SnapshotWeight {
            index,
            weight: scale_weight(snapshots[index].total_weight),
        };
        Self {
            weight_scale,
            baseline_graphs: baseline_indices.into_iter().map(get_snapshot_weight).collect(),
            current_graph: get_snapshot_weight(current_index),
            median_scaled_weight: scale_weight(median_weight),
        }
    }

    /// Returns each vertex's absolute deviation from its expected degree, in units of its standard
    /// deviation. The first row scales the expected degree to the current graph's total weight, and
    /// the second to the median total weight. `rows` has the relative strengths of every snapshot.
    #[inline(always)]
    fn compute_deviations(&self, rows: &[TileRow]) -> [TileRow; 2] {
        let trimmed_count = MAX_TRIMMED_TERMS.min(self.baseline_graphs.len() / 4);
        let (current_row, current_weight) =
            (&rows[self.current_graph.index], self.current_graph.weight);
        // Weight each graph by its total weight, capped at the median so that large graphs do not
        // dominate.
        let (mut degree_sums, mut weight_sum) = (TrimmedSums::new(trimmed_count), 0.0);
        for &SnapshotWeight { index, weight } in &self.baseline_graphs {
            let row = &rows[index];
            let weight = weight.min(self.median_scaled_weight);
            degree_sums.add_terms(|i| row[i] * weight);
            weight_sum += weight;
        }
        let weight_sum =
            (weight_sum - trimmed_count as f32 * self.median_scaled_weight).max(f32::MIN_POSITIVE);
        let mut means = degree_sums.sums;
        means.iter_mut().for_each(|sum| *sum /= weight_sum);
        let mut squared_errors = TrimmedSums::new(trimmed_count);
        for &SnapshotWeight { index, weight } in &self.baseline_graphs {
            let row = &rows[index];
            squared_errors.add_terms(|i| {
                (apply_anscombe_transform(row[i] * weight)
                    - apply_anscombe_transform(means[i] * weight))
                .powi(2)
            });
        }
        let term_count = (self.baseline_graphs.len() - trimmed_count) as f32;
        let mut deviations = [[0.0; TILE_VERTICES]; 2];
        for (row, weight) in deviations.iter_mut().zip([current_weight, self.median_scaled_weight])
        {
            for i in 0..TILE_VERTICES {
                let error = apply_anscombe_transform(current_row[i] * current_weight)
                    - apply_anscombe_transform(means[i] * weight);
                row[i] = error.abs() / (squared_errors.sums[i] / term_count).max(1.0).sqrt();
            }
        }
        deviations
    }
}

/// Returns up to `word_count` words of `bitmap`, starting at `first_word`.
#[inline(always)]
fn slice_bitmap(bitmap: &[u64], first_word: usize, word_count: usize) -> &[u64] {
    let tail = bitmap.get(first_word..).unwrap_or_default();
    &tail[..word_count.min(tail.len())]
}

/// Expands the leading `strengths` into `row` at the set bits of `words`, and advances `strengths`
/// past them. The other entries of `row` become 0.
#[inline(always)]
fn scatter_strengths(words: &[u64], strengths: &mut &[f32], row: &mut TileRow) {
    *row = [0.0; TILE_VERTICES];
    for (chunk, &word) in row.chunks_mut(64).zip(words) {
        let word_strengths;
        (word_strengths, *strengths) = strengths.split_at(word.count_ones() as usize);
        (word_strengths.iter().zip(iter_word_ones(word)))
            .for_each(|(&strength, bit_index)| chunk[bit_index] = strength);
    }
}

/// Ranks the vertices of each comparison by the two rows of
/// [`DegreeComparison::compute_deviations`].
pub fn rank_degree_deviations<'a>(
    runtime: &Runtime,
    snapshots: &[&GraphSnapshot],
    comparisons: &[DegreeComparison],
    id_map: &VertexIdMap<'a>,
) -> Result<Vec<[VertexRanking<'a>; 2]>> {
    let bitmaps = snapshots.iter().map(|snapshot| &*snapshot.active_bitmap).collect_vec();
    let word_count = bitmaps.iter().map(|bitmap| bitmap.len()).max().unwrap_or(0);
    // Strengths are stored for active vertices only, so a task's offset into them is the number of
    // bits set in the preceding tasks.
    let mut remaining_strengths =
        snapshots.iter().map(|snapshot| &*snapshot.relative_strengths).collect_vec();
    let tasks = (0..word_count).step_by(TASK_WORDS).map(|start_word| {
        let task_strengths = remaining_strengths.clone();
        vectorised!(for (strengths, bitmap) in remaining_strengths.iter_mut().zip(&bitmaps) {
            let active_count = count_all_ones(slice_bitmap(bitmap, start_word, TASK_WORDS));
            *strengths = &strengths[active_count as usize..];
        });
        (start_word, task_strengths)
    });
    let create_top_ks = || vec![[TopK::new(id_map), TopK::new(id_map)]; comparisons.len()];
    let thread_results = runtime.fold(
        tasks,
        || (vec![[0.0; TILE_VERTICES]; snapshots.len()], create_top_ks()),
        |(rows, top_ks), (start_word, mut task_strengths)| {
            let end_word = word_count.min(start_word + TASK_WORDS);
            vectorised!(for tile_word in (start_word..end_word).step_by(TILE_WORDS) {
                for ((row, strengths), bitmap) in
                    rows.iter_mut().zip(&mut task_strengths).zip(&bitmaps)
                {
                    scatter_strengths(slice_bitmap(bitmap, tile_word, TILE_WORDS), strengths, row);
                }
                for (top_k_pair, comparison) in top_ks.iter_mut().zip(comparisons) {
                    if !comparison.baseline_graphs.is_empty() {
                        let deviations = comparison.compute_deviations(rows);
                        for (top_k, row) in top_k_pair.iter_mut().zip(&deviations) {
                            top_k.push_slice(64 * tile_word, row);
                        }
                    }
                }
            });
            Ok(())
        },
    )?;
    let mut merged = create_top_ks();
    for (_, top_ks) in thread_results {
        for (target, source) in merged.iter_mut().flatten().zip(top_ks.into_iter().flatten()) {
            target.merge(source);
        }
    }
    Ok(merged.into_iter().map(|top_k_pair| top_k_pair.map(TopK::into_ranking)).collect())
}
