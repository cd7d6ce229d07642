//! Compares the linear algebra kernels with naive computations on dense arrays.

use super::fixtures::*;
use super::fold::{FOLD_COUNT, Fold};
use super::spectral::{GraphCombination, LinearOperator, SparseMatrix, start_lanczos};
use super::{
    AggregationRange, Communities, NuisanceModel, compute_tfce_scores, find_component_roots,
};
use crate::store::StoreShape;
use crate::testing::create_seeded_config;
use itertools::{Itertools, iproduct};
use proptest::prelude::*;

/// With 70 graphs a mask spans several words. Masks of 8 bits are counted in a histogram.
const GRAPH_COUNTS: &[usize] = &[8, 12, 70];

fn is_in_fold(arc: &TestArc, fold: Fold) -> bool {
    let [i, j] = arc.endpoints;
    fold.contains(i.min(j), i.max(j))
}

fn assert_product_matches(spec: GraphSpec, coefficients: &[f64], held_out: Option<Fold>) {
    let graphs = spec.load_graphs();
    let combination = GraphCombination { coefficients, held_out, trimmed: None };
    let matrix = SparseMatrix::new(&graphs.runtime, &graphs.view, &combination).unwrap();
    let expected = graphs.build_matrix(|arc| {
        let is_included = !held_out.is_some_and(|fold| is_in_fold(arc, fold));
        f64::from(is_included) * compute_dot(&arc.values, coefficients)
    });
    let vector = generate_vector(spec.seed, matrix.row_count());
    let product = matrix.multiply_vector(&graphs.runtime, &vector).unwrap();
    assert_close(product.to_vec(), multiply_matrix(&expected, &vector), 1e-5);
}

#[test]
fn product_with_several_bands_matches_dense_product() {
    let shape = StoreShape { graph_count: 2, directed: true, vertex_count: 300 };
    for (weighted, low_memory) in [(false, true), (true, false)] {
        let spec = GraphSpec { shape, weighted, sparsity: 2, low_memory, seed: 1 };
        assert_product_matches(spec, &[1.0, -1.0], None);
    }
}

#[test]
fn each_pair_is_in_exactly_one_fold() {
    for (low, high) in iproduct!(0..30, 30..60) {
        let folds = (0..FOLD_COUNT).map(|index| Fold { seed: 7, index });
        assert_eq!(folds.filter(|fold| fold.contains(low, high)).count(), 1);
    }
}

proptest! {
    #![proptest_config(create_seeded_config(24))]

    #[test]
    fn gram_matrices_match_sums_over_arcs(spec in generate_specs(GRAPH_COUNTS)) {
        let (TestGraphs { runtime, view, arcs }, n) = (spec.load_graphs(), spec.shape.graph_count);
        let compute_gram = |transform: fn(&[f64]) -> Vec<f64>| {
            let rows = arcs.iter().map(|arc| transform(&arc.values)).collect_vec();
            iproduct!(0..n, 0..n)
                .map(|(a, b)| rows.iter().map(|row| row[a] * row[b]).sum())
                .collect_vec()
        };
        let shared_counts = view.store.count_shared_edges(&runtime).unwrap();
        let expected = compute_gram(|values| values.iter().map(|value| value.ceil()).collect());
        assert_close(shared_counts.iter().map(|&count| count as f64), expected, 0.0);
        let totals = view.store.compute_totals(&runtime, true).unwrap();
        prop_assert_eq!(
            &totals.edge_counts,
            &shared_counts.into_iter().step_by(n + 1).collect_vec()
        );
        prop_assert_eq!(totals.to_inner_products().is_some(), spec.weighted);
        if let Some(products) = totals.to_inner_products() {
            assert_close(products.raw, compute_gram(<[f64]>::to_vec), 1e-12);
            assert_close(products.centred, compute_gram(subtract_mean), 1e-12);
            let sums = (0..n).map(|graph| arcs.iter().map(|arc| arc.values[graph]).sum());
            assert_close(products.totals, subtract_mean(&sums.collect_vec()), 1e-12);
        }
    }

    #[test]
    fn row_sums_and_variances_match_dense_sums(spec in generate_specs(GRAPH_COUNTS)) {
        let (graphs, n) = (spec.load_graphs(), spec.shape.graph_count);
        let counts = graphs.view.compute_row_sums(&graphs.runtime).unwrap();
        let expected = graphs.sum_rows(|arc| arc.values.iter().map(|value| value.ceil()).sum());
        assert_close(counts.iter().map(|&count| count as f64), expected, 0.0);

        let (model, fold) = (create_intercept_model(n), Fold { seed: spec.seed, index: 3 });
        let rows = AggregationRange { start: 1, stop: 4, communities: None };
        let variances = graphs.view.sum_variances(&graphs.runtime, &model, &rows, Some(fold));
        let expected = graphs.sum_rows(|arc| {
            let squares = compute_dot(&subtract_mean(&arc.values), &arc.values);
            f64::from(!is_in_fold(arc, fold)) * squares / (n - 1) as f64
        });
        assert_close(variances.unwrap(), expected[1..4].to_vec(), 1e-12);
    }

    #[test]
    fn block_sums_skip_vertices_in_no_community(spec in generate_specs(GRAPH_COUNTS)) {
        let (TestGraphs { runtime, view, arcs }, n) = (spec.load_graphs(), spec.shape.graph_count);
        let labels = (0..spec.shape.vertex_count as u32).map(|vertex| vertex % 3).collect();
        let blocks = AggregationRange {
            start: 0,
            stop: 4,
            communities: Some(Communities { labels, count: 2 }),
        };
        let (mut expected, mut expected_counts) = (vec![0.0; 4 * n], vec![0; 4 * n]);
        for (arc, graph) in iproduct!(&arcs, 0..n) {
            let [i, j] = arc.endpoints.map(|vertex| vertex as usize % 3);
            let block = if spec.shape.directed { 2 * i + j } else { 2 * i.min(j) + i.max(j) };
            if i.max(j) < 2 {
                expected[block * n + graph] += arc.values[graph];
                expected_counts[block * n + graph] += u64::from(arc.values[graph] != 0.0);
            }
        }
        let unit = view.store.max_abs_weight().unwrap_or(1.0);
        assert_close(view.sum_weights_by_graph(&runtime, &blocks, unit).unwrap(), expected, 1e-9);
        let counts = view.count_edges_by_graph(&runtime, &blocks).unwrap();
        prop_assert_eq!(&counts[..], expected_counts);
    }

    #[test]
    fn pair_fits_match_least_squares(
        spec in generate_specs(GRAPH_COUNTS),
        graphs_per_observation in 1..3usize,
    ) {
        let TestGraphs { runtime, view, arcs } = spec.load_graphs();
        let n = spec.shape.graph_count / graphs_per_observation;
        // Even and odd observations form two strata, and the covariate varies within the first.
        let mut basis = vec![0.0; n];
        (basis[0], basis[2]) = (0.5f64.sqrt(), -0.5f64.sqrt());
        let residualize = |values: &[f64]| {
            let strata = [0, 1].map(|start| {
                subtract_mean(&values[start..].iter().step_by(2).copied().collect_vec())
            });
            (0..n)
                .map(|k| strata[k % 2][k / 2] - basis[k] * compute_dot(&basis, values))
                .collect_vec()
        };
        let indices =
            (0..spec.shape.graph_count).map(|graph| (graph / graphs_per_observation) as u32);
        let model = NuisanceModel::new(
            indices.collect(),
            (0..n as u32).map(|k| k % 2).collect(),
            basis.clone(),
        );
        let (contrast, mean_weights) = (residualize(&generate_vector(1, n)), generate_vector(2, n));
        let fits = view.fit_pairs(&runtime, &model, &contrast, &mean_weights, 0.0).unwrap();

        let arcs =
            arcs.iter().filter(|arc| arc.values.iter().any(|&value| value != 0.0)).collect_vec();
        let endpoints = fits.sources.into_iter().zip(fits.targets).map(<[u32; 2]>::from);
        prop_assert!(endpoints.eq(arcs.iter().map(|arc| arc.endpoints)));
        let compute_mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let responses = arcs
            .iter()
            .map(|arc| arc.values.chunks(graphs_per_observation).map(compute_mean).collect_vec());
        assert_close(
            fits.residual_squares,
            responses.clone().map(|y| compute_dot(&residualize(&y), &y)),
            1e-10,
        );
        assert_close(
            fits.contrast_products,
            responses.clone().map(|y| compute_dot(&contrast, &y)),
            1e-10,
        );
        assert_close(fits.mean_products, responses.map(|y| compute_dot(&mean_weights, &y)), 1e-10);
    }

    #[test]
    fn sparse_product_matches_dense_product(spec in generate_specs(GRAPH_COUNTS)) {
        let n = spec.shape.graph_count;
        let mean_difference = (0..n).map(|k| if k < 3 { 1.0 / 3.0 } else { -1.0 / (n - 3) as f64 });
        assert_product_matches(
            spec,
            &mean_difference.collect_vec(),
            Some(Fold { seed: spec.seed, index: 0 }),
        );
        assert_product_matches(spec, &generate_vector(1, n), None);
    }

    #[test]
    fn lanczos_basis_is_orthonormal_and_tridiagonalises(
        spec in generate_specs(GRAPH_COUNTS),
        single_precision: bool,
    ) {
        let (graphs, coefficients) =
            (spec.load_graphs(), generate_vector(1, spec.shape.graph_count));
        let combination =
            GraphCombination { coefficients: &coefficients, held_out: None, trimmed: None };
        let matrix = SparseMatrix::new(&graphs.runtime, &graphs.view, &combination).unwrap();
        let degrees =
            generate_vector(2, matrix.row_count()).iter().map(|value| value + 2.0).collect_vec();
        let operator = LinearOperator::Local(matrix.into());
        let mut lanczos = start_lanczos(operator, Some(&degrees), single_precision);
        let (alphas, betas) = lanczos.run_iterations(&graphs.runtime, 3).unwrap();
        let identity = [vec![1.0], vec![0.0, 1.0], vec![0.0, 0.0, 1.0]];
        let basis = lanczos.combine_basis_vectors(&graphs.runtime, &identity).unwrap();
        let dense = graphs.build_matrix(|arc| compute_dot(&arc.values, &coefficients));
        for (i, j) in iproduct!(0..3, 0..3).filter(|(i, j)| i <= j) {
            let scaled =
                basis[j].iter().zip(&degrees).map(|(entry, degree)| entry * degree).collect_vec();
            let actual = [scaled, multiply_matrix(&dense, &basis[j])]
                .map(|vector| compute_dot(&basis[i], &vector));
            assert_close(
                actual,
                [f64::from(i == j), [alphas[i], betas[i], 0.0][j - i]],
                if single_precision { 2e-2 } else { 1e-5 },
            );
        }
    }

    #[test]
    fn projections_match_quadratic_forms(spec in generate_specs(GRAPH_COUNTS)) {
        let (TestGraphs { runtime, view, arcs }, n) = (spec.load_graphs(), spec.shape.graph_count);
        let direction = normalize_vector(&generate_vector(1, spec.shape.matrix_dimension()));
        let projections =
            view.project_graphs(&runtime, Some(&generate_vector(2, n)), &direction, None).unwrap();
        let terms =
            arcs.iter().map(|arc| (direction[arc.row] * direction[arc.column], &arc.values));
        let scores = (0..n).map(|graph| terms.clone().map(|(product, y)| product * y[graph]).sum());
        assert_close(projections.scores, scores, 1e-12);
        let squares =
            terms.map(|(product, y)| product * product * compute_dot(&subtract_mean(y), y));
        assert_close([projections.variance], [squares.sum::<f64>() / (n - 1) as f64], 1e-12);
    }

    #[test]
    fn components_and_tfce_match_flood_fill(
        pairs in prop::collection::vec([0..12u32, 12..24u32], 0..30),
        seed: u64,
    ) {
        let (sources, targets): (Vec<_>, Vec<_>) = pairs.iter().map(|&[i, j]| (i, j)).unzip();
        let roots = find_component_roots(&sources, &targets);
        for (root, &source) in roots.iter().zip(&sources) {
            prop_assert_eq!(
                roots.iter().filter(|&other| other == root).count(),
                count_component_pairs(&pairs, source)
            );
        }
        // Rounding creates tied heights.
        let mut heights = generate_vector(seed, pairs.len())
            .iter()
            .map(|value| (4.0 * value + 5.0).round())
            .collect_vec();
        heights.sort_by(|a, b| b.total_cmp(a));
        let expected = sources.iter().zip(&heights).map(|(&source, &height)| {
            let terms = (1..=height as i32).map(|level| {
                let selected_count = heights.partition_point(|&height| height >= level.into());
                let size = count_component_pairs(&pairs[..selected_count], source) as f64;
                size.powf(0.4) * f64::from(level.pow(4) - (level - 1).pow(4)) / 4.0
            });
            terms.sum()
        });
        assert_close(compute_tfce_scores(&sources, &targets, &heights), expected, 1e-12);
    }
}
