//! Compares the resampled statistics with naive computations, one resample at a time.

use super::*;
use crate::linalg::Communities;
use crate::linalg::fixtures::*;
use crate::store::StoreShape;
use crate::testing::{create_runtime, create_seeded_config};
use itertools::Itertools;
use proptest::prelude::*;

/// One full batch and one partial batch.
const RESAMPLE_COUNT: usize = LANE_COUNT + 3;
const COMPONENT_THRESHOLD: f32 = 0.25;
const TOLERANCE: f64 = 1e-4;

struct ResampleFixture {
    graphs: TestGraphs,
    matrix: EdgeFeatureMatrix,
    contrasts: Vec<Vec<f64>>,
    flat_contrasts: Vec<f32>,
}

impl ResampleFixture {
    fn new(spec: GraphSpec, contrast_count: usize) -> Self {
        let (graphs, n) = (spec.load_graphs(), spec.shape.graph_count);
        let model = create_intercept_model(n);
        // An overestimate of the edge count creates several partitions.
        let matrix =
            EdgeFeatureMatrix::new(&graphs.runtime, &graphs.view, &model, 1 << 16, 1.0).unwrap();
        let contrasts = (0..(RESAMPLE_COUNT * contrast_count) as u64)
            .map(|seed| normalize_vector(&subtract_mean(&generate_vector(seed, n))))
            .collect_vec();
        let flat_contrasts = contrasts.iter().flatten().map(|&value| value as f32).collect();
        Self { graphs, matrix, contrasts, flat_contrasts }
    }

    fn compute_statistics(&self, request: &StatisticsRequest) -> ResampledStatistics {
        let contrast_count = self.contrasts.len() / RESAMPLE_COUNT;
        let source = ContrastSource::new(&self.matrix, &self.flat_contrasts, contrast_count, None);
        source.compute_statistics(&self.graphs.runtime, request).unwrap()
    }

    /// Requests every statistic except the pair scores, with unit scales and degrees.
    fn create_request(&self, one_sided: bool) -> StatisticsRequest {
        let shape = self.graphs.view.shape;
        let row_count = shape.matrix_dimension();
        let labels = (0..shape.vertex_count as u32).map(|vertex| vertex % 2).collect();
        let threshold = Some(COMPONENT_THRESHOLD);
        StatisticsRequest {
            degree: true,
            norm: Some(NormOptions::new(vec![1.0; row_count], 40)),
            vertices: Some(VertexScoreOptions {
                scales: vec![1.0; row_count],
                pattern_variances: vec![1.0; row_count],
                degree: AccumulatorSpec::MaximaOnly,
                pattern: Some(AccumulatorSpec::MaximaOnly),
                subgraph: Some(AccumulatorSpec::MaximaOnly),
            }),
            blocks: Some(BlockScoreOptions {
                communities: Communities { labels, count: 1 },
                scales: vec![1.0],
                accumulator: AccumulatorSpec::MaximaOnly,
            }),
            components: Some(ComponentOptions {
                threshold,
                residual_df: 5.0,
                min_unexplained: 1e-4,
            }),
            ..create_pair_request(None, one_sided)
        }
    }
}

fn create_pair_request(pairs: Option<AccumulatorSpec>, one_sided: bool) -> StatisticsRequest {
    StatisticsRequest {
        degree: false,
        norm: None,
        vertices: None,
        pairs,
        blocks: None,
        components: None,
        one_sided,
    }
}

fn compute_residual_squares(arc: &TestArc) -> f64 {
    let residuals = subtract_mean(&arc.values);
    compute_dot(&residuals, &residuals)
}

fn is_varying(arc: &TestArc) -> bool {
    !arc.values.iter().all_equal()
}

fn compute_correlation(arc: &TestArc, contrast: &[f64]) -> f64 {
    if is_varying(arc) {
        compute_dot(&arc.values, contrast) / compute_residual_squares(arc).sqrt()
    } else {
        0.0
    }
}

fn find_maximum(scores: impl IntoIterator<Item = f64>) -> f64 {
    scores.into_iter().fold(0.0, f64::max)
}

fn assert_pair_accumulators_match(spec: GraphSpec, contrast_count: usize) {
    let fixture = ResampleFixture::new(spec, contrast_count);
    let arcs = fixture.graphs.arcs.iter().filter(|arc| is_varying(arc)).collect_vec();
    let scores = Vec::from_iter(fixture.contrasts.chunks(contrast_count).map(|contrasts| {
        Vec::from_iter(arcs.iter().map(|arc| {
            let squares =
                contrasts.iter().map(|contrast| compute_correlation(arc, contrast).powi(2));
            (squares.sum::<f64>() * (spec.shape.graph_count - 1) as f64).sqrt()
        }))
    }));
    let accumulate_pairs =
        |spec| fixture.compute_statistics(&create_pair_request(Some(spec), false)).pairs;

    let actual = accumulate_pairs(AccumulatorSpec::Scores);
    assert_close(actual.maxima, scores.iter().cloned().map(find_maximum), TOLERANCE);
    let exceedances = accumulate_pairs(AccumulatorSpec::Exceedances(vec![1.0; arcs.len()])).counts;
    let expected =
        (0..arcs.len()).map(|index| scores.iter().filter(|row| row[index] >= 1.0).count());
    assert_eq!(exceedances, expected.map(|count| count as u64).collect_vec());
    let histogram = accumulate_pairs(AccumulatorSpec::Histogram).counts;
    assert_eq!(histogram.iter().sum::<u64>(), (RESAMPLE_COUNT * arcs.len()) as u64);
    assert_eq!(histogram[find_score_bin(1.0)..].iter().sum::<u64>(), exceedances.iter().sum());

    // `Scores` is defined for a single batch.
    let contrasts = &fixture.flat_contrasts[..contrast_count * spec.shape.graph_count];
    let source = ContrastSource::new(&fixture.matrix, contrasts, contrast_count, None);
    let request = create_pair_request(Some(AccumulatorSpec::Scores), false);
    let actual = source.compute_statistics(&fixture.graphs.runtime, &request).unwrap().pairs.scores;
    assert_close(actual.into_iter().map(f64::from), scores[0].clone(), TOLERANCE);
}

#[test]
fn pair_scores_match_across_several_tiles() {
    let shape = StoreShape { graph_count: 4, directed: true, vertex_count: 100 };
    assert_pair_accumulators_match(
        GraphSpec { shape, weighted: true, sparsity: 3, low_memory: true, seed: 1 },
        1,
    );
}

proptest! {
    #![proptest_config(create_seeded_config(16))]

    #[test]
    fn pair_accumulators_match_partial_correlations(
        spec in generate_specs(&[6, 40]),
        contrast_count in 1..3usize,
    ) {
        assert_pair_accumulators_match(spec, contrast_count);
    }

    #[test]
    fn statistics_match_dense_difference_matrices(
        spec in generate_specs(&[6, 40]),
        one_sided: bool,
    ) {
        let fixture = ResampleFixture::new(spec, 1);
        let (graphs, actual) =
            (&fixture.graphs, fixture.compute_statistics(&fixture.create_request(one_sided)));
        let residual_df = (spec.shape.graph_count - 1) as f64;
        let variances = graphs.sum_rows(|arc| compute_residual_squares(arc) / residual_df);
        assert_close(fixture.matrix.row_sums.variances.clone(), variances.clone(), TOLERANCE);
        let varying_counts = graphs.sum_rows(|arc| is_varying(arc).into());
        let apply_sidedness = |score: f64| if one_sided { score } else { score.abs() };
        for index in [0, LANE_COUNT - 1, RESAMPLE_COUNT - 1] {
            let contrast = &fixture.contrasts[index];
            let compute_z = |arc: &TestArc| compute_dot(&arc.values, contrast);
            let (sums, squares) =
                (graphs.sum_rows(compute_z), graphs.sum_rows(|arc| compute_z(arc).powi(2)));
            let rows = (0..sums.len()).filter(|&row| varying_counts[row] > 0.0);
            let degree =
                rows.clone().map(|row| (sums[row].powi(2) - squares[row]) / variances[row]);
            let correlation_squares =
                graphs.sum_rows(|arc| compute_correlation(arc, contrast).powi(2));
            let pattern_scores = rows.map(|row| {
                let excess = correlation_squares[row] - varying_counts[row] / residual_df;
                excess / (1.0 + excess.max(0.0) / residual_df).sqrt()
            });
            let block_arcs =
                graphs.arcs.iter().filter(|arc| arc.endpoints.iter().all(|vertex| vertex % 2 == 0));
            let is_selected = |arc: &&TestArc| {
                apply_sidedness(compute_correlation(arc, contrast)) > COMPONENT_THRESHOLD.into()
            };
            let pairs =
                graphs.arcs.iter().filter(is_selected).map(|arc| arc.endpoints).collect_vec();
            let (actual, expected): (Vec<_>, Vec<_>) = [
                (actual.degree_squares[index] - actual.degree_diagonal[index], degree.sum()),
                (actual.norms[index], compute_operator_norm(graphs.build_matrix(compute_z))),
                (
                    actual.degree.maxima[index],
                    find_maximum(sums.iter().copied().map(apply_sidedness)),
                ),
                (actual.pattern.maxima[index], find_maximum(pattern_scores)),
                (
                    actual.blocks.maxima[index],
                    apply_sidedness(block_arcs.map(compute_z).sum()).max(0.0),
                ),
                (
                    actual.component_maxima[index],
                    find_maximum(
                        pairs.iter().map(|pair| count_component_pairs(&pairs, pair[0]) as f64),
                    ),
                ),
            ]
            .into_iter()
            .unzip();
            assert_close(actual, expected, TOLERANCE);
        }
    }

    #[test]
    fn remote_proxy_matches_local_matrix(spec in generate_specs(&[6, 40]), one_sided: bool) {
        let fixture = ResampleFixture::new(spec, 1);
        let ResampleFixture { graphs, matrix, flat_contrasts, .. } = &fixture;
        let batches = flat_contrasts.chunks(LANE_COUNT * spec.shape.graph_count).collect_vec();
        let send_request =
            |batch_index: usize, request: &[u8], input: &[f32], receive: &mut dyn FnMut(&[u32])| {
                let shard = ContrastSource::new(matrix, batches[batch_index], 1, None);
                shard
                    .handle_request(&create_runtime(1), request, input)
                    .map(|response| receive(&response))
            };
        let shards =
            RemoteShards { send_request: &send_request, entry_count: matrix.entry_count() };
        let (proxy, request) =
            (matrix.to_remote_proxy(matrix.row_sums.clone()), fixture.create_request(one_sided));
        let remote = ContrastSource::new(&proxy, flat_contrasts, 1, Some(shards))
            .compute_statistics(&graphs.runtime, &request);
        let [actual, expected] =
            [remote.unwrap(), fixture.compute_statistics(&request)].map(|statistics| {
                let ResampledStatistics {
                    degree_squares,
                    norms,
                    component_maxima,
                    pattern,
                    subgraph,
                    blocks,
                    ..
                } = statistics;
                [
                    degree_squares,
                    norms,
                    component_maxima,
                    pattern.maxima,
                    subgraph.maxima,
                    blocks.maxima,
                ]
                .concat()
            });
        assert_close(actual, expected, TOLERANCE);
    }
}
