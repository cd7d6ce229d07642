//! Compares the edge null with exhaustive enumeration of the group assignments.

use super::*;
use crate::linalg::Fold;
use crate::linalg::fixtures::*;
use crate::resample::NormOptions;
use crate::store::StoreShape;
use crate::testing::create_seeded_config;
use itertools::Itertools;
use proptest::prelude::*;
use std::collections::BTreeMap;

/// Graphs whose arcs are binarized and in the design's order, with their edge null.
struct EdgeNullFixture {
    graphs: TestGraphs,
    null: EdgeNull,
    /// The positions of group A under each equally likely assignment. The observed one is first.
    assignments: Vec<Vec<usize>>,
    /// The factor that converts a contrast to `z`.
    z_scale: f64,
}

impl EdgeNullFixture {
    fn new(spec: GraphSpec, paired: bool) -> Self {
        let (mut graphs, n) = (spec.load_graphs(), spec.shape.graph_count);
        let size_a = if paired { n / 2 } else { 2 };
        // An odd seed rotates the graphs, which requires a mask transform even without weights.
        let order = (0..n).map(|k| (k + spec.seed as usize % 2) % n).collect_vec();
        for arc in &mut graphs.arcs {
            let values = order.iter().map(|&graph| arc.values[graph]).collect_vec();
            let differences = match () {
                () if !spec.weighted => values,
                () if paired => (0..n).map(|k| values[k] - values[(k + size_a) % n]).collect(),
                () => subtract_mean(&values),
            };
            arc.values = differences.iter().map(|&value| f64::from(value > 1e-9)).collect();
        }
        let assignments = match paired {
            true => (0..size_a).map(|k| [k, k + size_a]).multi_cartesian_product().collect(),
            false => (0..n).combinations(size_a).collect(),
        };
        let null = EdgeNull::new(&graphs.view, &order, size_a, paired);
        Self { graphs, null, assignments, z_scale: ((size_a * (n - size_a)) as f64).sqrt().recip() }
    }

    /// Returns the arc's `z` under each assignment.
    fn enumerate_z(&self, arc: &TestArc) -> Vec<f64> {
        Vec::from_iter(self.assignments.iter().map(|group_a| {
            let count_in_a: f64 = group_a.iter().map(|&k| arc.values[k]).sum();
            let total: f64 = arc.values.iter().sum();
            (arc.values.len() as f64 * count_in_a - group_a.len() as f64 * total) * self.z_scale
        }))
    }

    fn create_resampler(&self) -> EdgeResampler {
        let entries = self.null.list_varying_entries(&self.graphs.runtime).unwrap();
        self.null.create_resampler(&self.graphs.runtime, &entries).unwrap()
    }
}

fn compute_mean_square(values: &[f64]) -> f64 {
    compute_dot(values, values) / values.len() as f64
}

#[test]
fn pmf_cache_rejects_too_many_outcomes() {
    let shape = StoreShape { graph_count: 8000, directed: true, vertex_count: 0 };
    let mut cache = PmfCache::new(TwoGroupDesign { shape, size_a: 4000, paired: false });
    let error = cache.get_or_compute_index([2000, 2000, 2000, 0]).unwrap_err();
    assert!(error.to_string().contains("limit"), "{error}");
}

proptest! {
    #![proptest_config(create_seeded_config(24))]

    #[test]
    fn pmf_matches_enumerated_assignments(
        mask in 0..1u64 << 12,
        size_a in 1..6usize,
        paired: bool,
    ) {
        let size_a = if paired { 3 } else { size_a };
        let shape = StoreShape { graph_count: 6, directed: true, vertex_count: 2 };
        let design = TwoGroupDesign { shape, size_a, paired };
        let pattern = design.compute_pattern(&[mask]);
        let is_valid = |group_a: &Vec<usize>| !paired || group_a.iter().map(|k| k % 3).all_unique();
        let assignments = (0..6).combinations(size_a).filter(is_valid).collect_vec();
        let mut expected = BTreeMap::new();
        for group_a in &assignments {
            let counts = [0, 1].map(|arc| {
                let count = group_a.iter().filter(|&k| mask >> (6 * arc + k) & 1 == 1).count();
                count as u16 - pattern.concordant_counts[arc]
            });
            *expected.entry(counts).or_insert(0.0) += 1.0 / assignments.len() as f64;
        }
        let mut cache = PmfCache::new(design);
        let index = cache.get_or_compute_index(pattern.class).unwrap();
        prop_assert!(
            cache.pmfs[index].iter().map(|outcome| &outcome.counts_in_a).eq(expected.keys())
        );
        assert_close(
            cache.pmfs[index].iter().map(|outcome| outcome.probability),
            expected.into_values(),
            1e-12,
        );
    }

    #[test]
    fn row_moments_and_patterns_match_enumeration(spec in generate_specs(&[4, 6]), paired: bool) {
        let fixture = EdgeNullFixture::new(spec, paired);
        let EdgeNullFixture { graphs, null, z_scale, .. } = &fixture;
        let moments = null
            .compute_moments(&graphs.runtime, 0..spec.shape.matrix_dimension() as u32, true)
            .unwrap();
        let get_field = |index: usize, scale: f64| {
            moments.chunks(MOMENT_FIELD_NAMES.len()).map(move |row| row[index] * scale)
        };
        assert_close(
            get_field(0, *z_scale),
            graphs.sum_rows(|arc| fixture.enumerate_z(arc)[0]),
            1e-12,
        );
        assert_close(
            get_field(1, z_scale * z_scale),
            graphs.sum_rows(|arc| fixture.enumerate_z(arc)[0].powi(2)),
            1e-12,
        );
        let variances = graphs.sum_rows(|arc| compute_mean_square(&fixture.enumerate_z(arc)));
        assert_close(get_field(2, null.design.variance_scale()), variances, 1e-12);

        let patterns = null.count_patterns(&graphs.runtime).unwrap();
        let edge_counts_in_a = patterns.iter().map(|(pattern, &pair_count)| {
            pair_count as f64
                * f64::from(
                    pattern.counts_in_a.iter().chain(&pattern.concordant_counts).sum::<u16>(),
                )
        });
        let expected: f64 =
            graphs.arcs.iter().flat_map(|arc| &arc.values[..null.design.size_a]).sum();
        prop_assert_eq!(edge_counts_in_a.sum::<f64>(), expected);
    }

    #[test]
    fn held_out_scores_and_cumulants_match_enumeration(
        spec in generate_specs(&[4, 6]),
        paired: bool,
    ) {
        let (fixture, fold) = (EdgeNullFixture::new(spec, paired), Fold { seed: spec.seed, index: 2 });
        let EdgeNullFixture { graphs, null, assignments, .. } = &fixture;
        let direction = generate_vector(1, spec.shape.matrix_dimension());
        // Each held-out pair's contribution to the score under each assignment.
        let mut pair_scores = BTreeMap::new();
        for arc in &graphs.arcs {
            let [i, j] = arc.endpoints;
            if fold.contains(i.min(j), i.max(j)) {
                let scores =
                    pair_scores.entry((i.min(j), i.max(j))).or_insert(vec![0.0; assignments.len()]);
                for (score, z) in scores.iter_mut().zip(fixture.enumerate_z(arc)) {
                    *score += z * direction[arc.row] * direction[arc.column];
                }
            }
        }
        let sum_over_pairs = |compute_term: fn(&[f64]) -> f64| {
            pair_scores.values().map(|scores| compute_term(scores)).sum()
        };
        let compute_cumulant = |scores: &[f64]| {
            (scores.iter().map(|score| (2.0 * score).exp()).sum::<f64>() / scores.len() as f64).ln()
        };
        let actual =
            &null.compute_held_out_scores(&graphs.runtime, fold, &[&direction]).unwrap()[0];
        let cumulants =
            null.compute_held_out_cumulants(&graphs.runtime, fold, &direction, &[2.0]).unwrap();
        let expected = [
            sum_over_pairs(|scores| scores[0]),
            sum_over_pairs(compute_mean_square),
            sum_over_pairs(compute_cumulant),
        ];
        assert_close([actual.score, actual.variance, cumulants[0]], expected, 1e-10);
    }

    #[test]
    fn observed_statistics_match_dense_difference_matrix(
        spec in generate_specs(&[4, 6]),
        paired: bool,
    ) {
        let fixture = EdgeNullFixture::new(spec, paired);
        let (graphs, resampler) = (&fixture.graphs, fixture.create_resampler());
        let variances = graphs.sum_rows(|arc| compute_mean_square(&fixture.enumerate_z(arc)));
        assert_close(resampler.variances.clone(), variances.clone(), 1e-12);
        let norm = NormOptions::new(vec![1.0; variances.len()], 40);
        let actual = resampler
            .compute_statistics(&graphs.runtime, ResampleMode::Observed, true, Some(&norm))
            .unwrap();
        let matrix = graphs.build_matrix(|arc| fixture.enumerate_z(arc)[0]);
        let rows = matrix.iter().zip(variances).filter(|&(_, variance)| variance > 0.0);
        let degree = rows
            .map(|(z, variance)| (z.iter().sum::<f64>().powi(2) - compute_dot(z, z)) / variance)
            .sum();
        assert_close(
            [actual.degree, actual.spectral].concat(),
            [degree, compute_operator_norm(matrix)],
            1e-4,
        );
    }

    #[test]
    fn random_resamples_follow_the_exhaustive_distribution(
        mut spec in generate_specs(&[4]),
        paired: bool,
    ) {
        spec.shape.vertex_count = 3;
        let fixture = EdgeNullFixture::new(spec, paired);
        let resampler = fixture.create_resampler();
        let compute_degrees = |mode| {
            resampler.compute_statistics(&fixture.graphs.runtime, mode, true, None).unwrap().degree
        };
        let (probabilities, outcomes) =
            (resampler.compute_probabilities(), compute_degrees(ResampleMode::Exhaustive));
        // The degree statistic is a sum of products of independent centred terms, so its mean is 0.
        assert_close(
            [probabilities.iter().sum(), compute_dot(&probabilities, &outcomes)],
            [1.0, 0.0],
            1e-5,
        );

        let sample_degrees = |first_batch, batch_count| {
            compute_degrees(ResampleMode::Random { seed: spec.seed, first_batch, batch_count })
        };
        let samples = sample_degrees(0, 64);
        prop_assert!(samples.ends_with(&sample_degrees(62, 2)));
        // By the DKW inequality, 1,024 samples miss a CDF by over 0.08 with probability below 1e-5.
        for threshold in outcomes.iter().map(|outcome| outcome + 1e-3) {
            let expected: f64 = outcomes
                .iter()
                .zip(&probabilities)
                .map(|(&outcome, p)| p * f64::from(outcome < threshold))
                .sum();
            let actual = samples.iter().filter(|&&sample| sample < threshold).count() as f64
                / samples.len() as f64;
            prop_assert!((actual - expected).abs() < 0.08, "expected {expected}; got {actual}");
        }
    }
}
