//! Computes the requested statistics of permuted contrasts: the degree and spectral statistics, and
//! the scores of *test units* (vertices, pairs and blocks).
//!
//! Scores are approximately standard normal in the tail. A vertex has three. The *degree* score
//! sums `z` over its edges. The *pattern* score sums `r^2`, and detects rewired edges. The
//! *subgraph* score sums `z` with more weight on neighbours whose degree changed, and detects a
//! changed subgraph that is too small to shift a degree. With several contrasts, squares are summed
//! over the contrasts and there is no subgraph score.

use super::accumulator::{AccumulatorSpec, BatchRecorder, ScoreAccumulator};
use super::batches::{
    ResampleBatch, ResampleSource, map_batches, prefetch_rows, to_required_bytes,
};
use super::components::{ComponentOptions, ComponentWorkspace};
use super::contrasts::ContrastSource;
use super::degree::{DegreeTerms, reduce_row_sums, sum_rows};
use super::lanes::{LANE_COUNT, SimdLanes, combine_contrasts};
use super::norm::NormOptions;
use super::protocol::ShardRequest;
use crate::linalg::Communities;
use crate::runtime::simd::vectorised;
use crate::{Result, Runtime};

pub struct VertexScoreOptions {
    /// The reciprocal standard deviation of each row's sum of `z`, or 0 if the sum is constant.
    pub scales: Vec<f32>,
    /// The variance of each row's sum of `r^2`.
    pub pattern_variances: Vec<f32>,
    pub degree: AccumulatorSpec,
    pub pattern: Option<AccumulatorSpec>,
    pub subgraph: Option<AccumulatorSpec>,
}

pub struct BlockScoreOptions {
    pub communities: Communities,
    pub scales: Vec<f32>,
    pub accumulator: AccumulatorSpec,
}

pub struct StatisticsRequest {
    pub degree: bool,
    pub norm: Option<NormOptions>,
    pub vertices: Option<VertexScoreOptions>,
    pub pairs: Option<AccumulatorSpec>,
    pub blocks: Option<BlockScoreOptions>,
    pub components: Option<ComponentOptions>,
    /// Whether only a positive `z` is evidence at a test unit.
    pub one_sided: bool,
}

/// The results, with one element per resample. A statistic that was not requested is empty.
#[derive(Default)]
pub struct ResampledStatistics {
    pub degree_squares: Vec<f64>,
    pub degree_diagonal: Vec<f64>,
    pub norms: Vec<f64>,
    pub component_maxima: Vec<f64>,
    pub degree: ScoreAccumulator,
    pub pattern: ScoreAccumulator,
    pub subgraph: ScoreAccumulator,
    pub pairs: ScoreAccumulator,
    pub blocks: ScoreAccumulator,
}

impl ResampledStatistics {
    fn accumulators_mut(&mut self) -> [&mut ScoreAccumulator; 5] {
        [&mut self.degree, &mut self.pattern, &mut self.subgraph, &mut self.pairs, &mut self.blocks]
    }
}

/// One batch's part of [`ResampledStatistics`].
#[derive(Default)]
struct BatchStatistics {
    degree: Option<DegreeTerms>,
    norms: Option<SimdLanes>,
    component_maxima: Option<[f64; LANE_COUNT]>,
    /// The maximum scores, in the order of [`ResampledStatistics::accumulators_mut`].
    maxima: [Option<SimdLanes>; 5],
}

/// Returns a weight in `(-1, 1)`, which is 0.5 at a `degree_change` of 2.5 standard deviations.
#[inline(always)]
pub fn compute_neighbour_weight(degree_change: f32) -> f32 {
    let cube = degree_change * degree_change * degree_change;
    cube / (cube.abs() + 2.5 * 2.5 * 2.5)
}

impl StatisticsRequest {
    /// Returns the spec and unit count of each score type, in the order of
    /// [`ResampledStatistics::accumulators_mut`].
    fn list_accumulator_specs(
        &self,
        source: &ContrastSource,
    ) -> [Option<(&AccumulatorSpec, usize)>; 5] {
        let (vertices, row_count) =
            (self.vertices.as_ref(), source.matrix.shape.matrix_dimension());
        [
            vertices.map(|vertices| (&vertices.degree, row_count)),
            vertices.and_then(|vertices| Some((vertices.pattern.as_ref()?, row_count))),
            vertices.and_then(|vertices| Some((vertices.subgraph.as_ref()?, row_count))),
            self.pairs.as_ref().map(|spec| (spec, source.matrix.entry_count())),
            self.blocks
                .as_ref()
                .map(|blocks| (&blocks.accumulator, blocks.communities.block_count())),
        ]
    }
}

/// Returns the scratch length for the per-row sums: one per contrast, and two sums of squares.
fn count_row_lanes(row_count: usize, contrast_count: usize) -> usize {
    row_count * (contrast_count + 2)
}

/// Returns the memory requirement of the per-row statistics on one thread.
pub fn estimate_resampling_bytes(row_count: usize, contrast_count: usize) -> usize {
    to_required_bytes(count_row_lanes(row_count, contrast_count) * size_of::<SimdLanes>())
}

impl ContrastSource<'_> {
    pub fn compute_statistics(
        &self,
        runtime: &Runtime,
        request: &StatisticsRequest,
    ) -> Result<ResampledStatistics> {
        let (matrix, specs) = (self.matrix, request.list_accumulator_specs(self));
        let needs_row_sums = request.degree || request.vertices.is_some() || request.norm.is_some();
        let block_count =
            request.blocks.as_ref().map_or(0, |blocks| blocks.communities.block_count());
        let scratch_len = (usize::from(needs_row_sums)
            * count_row_lanes(matrix.shape.matrix_dimension(), self.contrast_count()))
        .max(block_count * self.contrast_count());
        let entry_count =
            self.remote_shards().map_or(matrix.entry_count(), |shards| shards.entry_count);
        let plan = request.components.map(|options| {
            options.plan_memory(&matrix.shape, entry_count, runtime.memory_budget() / 16)
        });
        let state_bytes =
            specs.iter().flatten().map(|(spec, unit_count)| spec.estimate_bytes(*unit_count));
        let state_bytes = state_bytes.sum::<usize>() + plan.map_or(0, |plan| plan.workspace_bytes);
        let create_accumulators = || {
            specs.map(|spec| {
                spec.map_or_else(ScoreAccumulator::default, |(spec, unit_count)| {
                    spec.create_accumulator(unit_count)
                })
            })
        };
        let init = || {
            (create_accumulators(), plan.map(|plan| ComponentWorkspace::new(&matrix.shape, plan)))
        };
        let (batches, states) = map_batches(
            runtime,
            self,
            (scratch_len, state_bytes),
            init,
            |(accumulators, workspace), batch, scratch| {
                let mut batch_statistics =
                    self.score_units(runtime, request, batch, scratch, accumulators)?;
                if let Some(norm) = &request.norm {
                    batch_statistics.norms = Some(norm.compute_norms(runtime, batch, scratch)?);
                }
                if let (Some(options), Some(workspace)) = (request.components, workspace) {
                    batch_statistics.component_maxima = Some(options.compute_maxima(
                        runtime,
                        batch,
                        request.one_sided,
                        workspace,
                    )?);
                }
                Ok(batch_statistics)
            },
        )?;

        let mut statistics = ResampledStatistics::default();
        for (thread_index, (accumulators, _)) in states.into_iter().enumerate() {
            for (total, accumulator) in statistics.accumulators_mut().into_iter().zip(accumulators)
            {
                if thread_index == 0 { *total = accumulator } else { total.merge(accumulator) }
            }
        }
        for (batch_statistics, first_resample) in batches.into_iter().zip((0..).step_by(LANE_COUNT))
        {
            let resample_count = (self.resample_count() - first_resample).min(LANE_COUNT);
            let to_f64_values = |lanes: Option<SimdLanes>| {
                lanes.into_iter().flat_map(|lanes| lanes.0.map(f64::from)).take(resample_count)
            };
            if let Some(degree) = batch_statistics.degree {
                statistics.degree_squares.extend(&degree.squares[..resample_count]);
                statistics.degree_diagonal.extend(&degree.diagonal[..resample_count]);
            }
            statistics.norms.extend(to_f64_values(batch_statistics.norms));
            statistics.component_maxima.extend(
                batch_statistics.component_maxima.into_iter().flatten().take(resample_count),
            );
            for (accumulator, maxima) in
                statistics.accumulators_mut().into_iter().zip(batch_statistics.maxima)
            {
                accumulator.maxima.extend(to_f64_values(maxima));
            }
        }
        Ok(statistics)
    }

    /// Computes the degree statistic, and the scores of vertices, pairs and blocks.
    fn score_units(
        &self,
        runtime: &Runtime,
        request: &StatisticsRequest,
        batch: &mut ResampleBatch<Self>,
        scratch: &mut [SimdLanes],
        accumulators: &mut [ScoreAccumulator; 5],
    ) -> Result<BatchStatistics> {
        let (contrast_count, one_sided, resample_count) =
            (self.contrast_count(), request.one_sided, batch.len());
        let mut specs = request.list_accumulator_specs(self).into_iter();
        let mut recorders = (accumulators.each_mut()).map(|accumulator| {
            specs
                .next()?
                .map(|(spec, _)| BatchRecorder::new(spec, accumulator, batch.index, resample_count))
        });
        let [degree, pattern, subgraph, pairs, blocks] = &mut recorders;
        let mut batch_statistics = BatchStatistics::default();
        if request.degree || request.vertices.is_some() {
            let rows = &mut scratch[..self.matrix.shape.matrix_dimension() * (contrast_count + 2)];
            sum_rows(runtime, batch, rows, SimdLanes::sum_of_squares)?;
            let variances = &self.matrix.row_sums.variances;
            batch_statistics.degree =
                request.degree.then(|| reduce_row_sums(rows, contrast_count, variances));
            if let (Some(vertices), Some(degree)) = (&request.vertices, degree) {
                self.score_rows(vertices, rows, one_sided, degree, pattern.as_mut());
                if let Some(subgraph) = subgraph {
                    let rows = rows.as_chunks_mut().0;
                    sum_subgraphs(runtime, batch, (&vertices.scales, one_sided), rows)?;
                    self.score_subgraphs(&vertices.scales, rows, subgraph);
                }
            }
        }
        if let Some(pairs) = pairs {
            self.score_pairs(runtime, batch, one_sided, pairs)?;
        }
        if let (Some(options), Some(blocks)) = (&request.blocks, blocks) {
            let sums = &mut scratch[..options.communities.block_count() * contrast_count];
            sum_blocks(runtime, batch, &options.communities, sums)?;
            let block_sums = sums.chunks_exact(contrast_count).zip(&options.scales).enumerate();
            vectorised!(for (block, (sums, &scale)) in block_sums {
                if scale > 0.0 {
                    blocks.record_scores(block, combine_contrasts(sums, one_sided) * scale);
                }
            });
        }
        batch_statistics.maxima = recorders.map(|recorder| Some(recorder?.maxima));
        Ok(batch_statistics)
    }

    fn score_rows(
        &self,
        vertices: &VertexScoreOptions,
        rows: &[SimdLanes],
        one_sided: bool,
        degree: &mut BatchRecorder,
        mut pattern: Option<&mut BatchRecorder>,
    ) {
        let (contrast_count, inverse_df) = (self.contrast_count(), self.matrix.residual_df.recip());
        vectorised!(for (row, sums) in rows.chunks_exact(contrast_count + 2).enumerate() {
            if vertices.scales[row] == 0.0 {
                continue;
            }
            degree.record_scores(
                row,
                combine_contrasts(&sums[..contrast_count], one_sided) * vertices.scales[row],
            );
            if let Some(pattern) = &mut pattern {
                let expected =
                    self.matrix.row_sums.counts[row] as f32 * contrast_count as f32 * inverse_df;
                // The variance increases with the excess. Otherwise the scores of low-degree
                // vertices would be heavy-tailed.
                let (excess, variance) =
                    (sums[contrast_count + 1] - expected, vertices.pattern_variances[row]);
                pattern.record_scores(
                    row,
                    excess / (excess.max(SimdLanes::ZERO) * inverse_df + variance).map(f32::sqrt),
                );
            }
        });
    }

    fn score_subgraphs(
        &self,
        scales: &[f32],
        rows: &[[SimdLanes; 3]],
        recorder: &mut BatchRecorder,
    ) {
        vectorised!(for (row, &[_, sum, variance]) in rows.iter().enumerate() {
            if scales[row] > 0.0 {
                // The floor prevents weights that are only rounding error from producing a score.
                let floor = 1e-8 * self.matrix.row_sums.variances[row] as f32 + f32::MIN_POSITIVE;
                recorder.record_scores(row, sum / (variance + floor).map(f32::sqrt));
            }
        });
    }

    fn score_pairs(
        &self,
        runtime: &Runtime,
        batch: &mut ResampleBatch<Self>,
        one_sided: bool,
        recorder: &mut BatchRecorder,
    ) -> Result<()> {
        let (contrast_count, sqrt_df, mut pair_index) =
            (self.contrast_count(), self.matrix.residual_df.sqrt(), 0);
        vectorised!(batch.for_each_tile(
            runtime,
            #[inline(always)]
            |_, values| {
                for r in values.chunks_exact(contrast_count) {
                    recorder.record_scores(pair_index, combine_contrasts(r, one_sided) * sqrt_df);
                    pair_index += 1;
                }
            },
        ))
    }
}

/// Reads each row's sum of `z` from element 0, and writes its weighted sum and the variance of that
/// sum to elements 1 and 2. A neighbour's weight excludes the edge between the two vertices, so it
/// is independent of that edge.
pub(super) fn sum_subgraphs(
    runtime: &Runtime,
    batch: &mut ResampleBatch<ContrastSource>,
    (scales, one_sided): (&[f32], bool),
    rows: &mut [[SimdLanes; 3]],
) -> Result<()> {
    let inverse_df = batch.source.matrix.residual_df.recip();
    let min_weight = SimdLanes([if one_sided { 0.0 } else { -1.0 }; LANE_COUNT]);
    rows.iter_mut().for_each(|row| row[1..].fill(SimdLanes::ZERO));
    vectorised!(batch.for_each_tile(
        runtime,
        #[inline(always)]
        |entries, values| {
            for (index, (entry, r)) in entries.iter().zip(values).enumerate() {
                prefetch_rows(rows.as_flattened(), 3, entries, index);
                let (z, variance) =
                    (ContrastSource::compute_z(entry, r), entry.constant.powi(2) * inverse_df);
                let (row, column) = (entry.row as usize, entry.column as usize);
                for (row, neighbour) in [(row, column), (column, row)] {
                    let degree_change = (rows[neighbour][0] - z) * scales[neighbour];
                    let weight = degree_change.map(compute_neighbour_weight).max(min_weight);
                    rows[row][1] += z * weight;
                    rows[row][2] += weight * weight * variance;
                }
            }
        },
    ))?;
    batch.add_remote_sums(
        || ShardRequest::SubgraphSums { scales: scales.to_vec(), one_sided },
        rows.as_flattened_mut(),
    )
}

/// Fills `sums` with each block's sum of `z`, for each contrast.
pub(super) fn sum_blocks(
    runtime: &Runtime,
    batch: &mut ResampleBatch<ContrastSource>,
    communities: &Communities,
    sums: &mut [SimdLanes],
) -> Result<()> {
    let (contrast_count, shape) = (batch.contrast_count(), batch.source.matrix.shape);
    sums.fill(SimdLanes::ZERO);
    vectorised!(batch.for_each_tile(
        runtime,
        #[inline(always)]
        |entries, values| {
            for (entry, values) in entries.iter().zip(values.chunks_exact(contrast_count)) {
                if let Some(block) = communities.find_block(&shape, entry.row, entry.column) {
                    for (sum, r) in sums[block as usize * contrast_count..].iter_mut().zip(values) {
                        *sum += ContrastSource::compute_z(entry, r);
                    }
                }
            }
        },
    ))?;
    let create_request = || ShardRequest::BlockSums(communities.clone());
    batch.add_remote_sums(create_request, sums)
}
