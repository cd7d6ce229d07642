"""`locate`: scores, result tables, error rates and planted differences."""

import netcontrast as nc
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from netcontrast import models
from netcontrast._localization import LocalizationOptions
from netcontrast._localization.tail_bounds import TailBoundLocalizer

from tests.support.edge_null import build_edge_null_distribution
from tests.support.graphs import sample_stack, two_group_samples
from tests.support.level import assert_level
from tests.support.linear_oracle import (
    TAIL_TRANSFORMS,
    enumerate_permuted_regressors,
    fit_least_squares,
    make_study,
    studies,
)
from tests.support.two_group_oracle import (
    compute_contrast_and_variance,
    compute_normalized_contrast,
    dilate_if_directed,
    enumerate_graph_null,
)


def standardize(values, variances):
    return np.divide(
        values, np.sqrt(np.abs(variances)), out=np.zeros(values.shape), where=variances > 1e-9
    )


def compute_subgraph_scores(z, v, variances):
    cubed_scores = standardize(z.sum(1) - z, np.broadcast_to(variances, z.shape)) ** 3
    weights = cubed_scores / (np.abs(cubed_scores) + 2.5**3)
    return (z * weights).sum(1), (v * weights**2).sum(1)


def remove_isolation(stack):
    """Joins vertex 0 to all others, because the core stores only non-isolated vertices."""
    stack[:, 0, 1:] = stack[:, 1:, 0] = 1
    return stack


@given(two_group_samples([(1, 1), (2, 2), (3, 2), (4, 4)]), st.booleans())
def test_edge_null_scores_match_dense_formulas(sample, paired):
    stack, size_a, directed = sample
    paired &= 2 * size_a == len(stack)
    raw_z, raw_v = compute_contrast_and_variance(remove_isolation(stack), size_a, paired)
    squares = [
        compute_contrast_and_variance(permuted, size_a, paired)[0] ** 2
        for permuted in enumerate_graph_null(stack, size_a, paired)
    ]
    z, v, square_variances = (
        dilate_if_directed(matrix, directed) for matrix in (raw_z, raw_v, np.var(squares, axis=0))
    )
    community_ids = np.arange(stack.shape[1], dtype=np.uint32) % 2
    distribution = build_edge_null_distribution(stack, size_a, directed, paired)
    options = LocalizationOptions((), communities={"labels": community_ids, "count": 2})
    localizer = TailBoundLocalizer(distribution, options)
    assert localizer._compute_scores("degree")[0] == pytest.approx(
        np.abs(standardize(z.sum(1), v.sum(1)))
    )
    if square_variances.max() > 1e-9:
        expected = standardize((z**2 - v).sum(1), square_variances.sum(1))
        assert localizer._compute_scores("pattern")[0] == pytest.approx(
            expected, rel=1e-4, abs=1e-9
        )
    # The weights are rounded to 1/256.
    (scores, deviations), (sums, variances) = (
        localizer._compute_scores("subgraph"),
        compute_subgraph_scores(z, v, v.sum(1)),
    )
    assert np.all(np.abs(scores * deviations - sums) <= np.abs(z).sum(1) / 250)
    assert np.all(np.abs(deviations - np.sqrt(variances)) <= np.sqrt(v.sum(1)) / 250)
    membership, entries_per_edge = np.eye(2)[community_ids], 1 if directed else 1 + np.eye(2)
    blocks = standardize(
        membership.T @ raw_z @ membership / entries_per_edge,
        membership.T @ raw_v @ membership / entries_per_edge,
    )
    assert localizer._compute_scores("blocks")[0][:2] == pytest.approx(np.abs(blocks[0]))


def test_permutation_vertex_scores_match_dense_formulas():
    stack = remove_isolation(sample_stack(np.random.default_rng(0), 7, 25, 0.3))
    stack[:3, :8, :8] = 1 - np.eye(8, dtype=int)
    z, v = compute_contrast_and_variance(stack, 3, False)
    squared_correlations = np.array(
        [
            standardize(compute_contrast_and_variance(permuted, 3, False)[0], 6 * v) ** 2
            for permuted in enumerate_graph_null(stack, 3, False)
        ]
    )
    excess = (squared_correlations[0] - squared_correlations.mean(0)).sum(1)
    expected = {
        "degree": np.abs(standardize(z.sum(1), v.sum(1))),
        "pattern": standardize(
            excess, squared_correlations.var(0).sum(1) + np.maximum(excess, 0) / 6
        ),
        "subgraph": standardize(*compute_subgraph_scores(z, v, v.sum(1))),
    }
    table = pd.DataFrame(nc.locate(stack[:3], stack[3:]).table("vertices"))
    assert set(table.evidence) == set(expected)
    assert list(table.score) == pytest.approx(
        [expected[row.evidence][row.vertex] for row in table.itertuples()], abs=1e-3
    )


@given(studies())
def test_tables_match_dense_least_squares(study):
    n = study.y.shape[1]
    communities = dict(enumerate(np.arange(n) % 2))
    result = nc.locate(
        study.load(), **study.design, communities=communities, null="graphs", n_resamples=19
    )
    adjacency, membership = (
        study.y if study.directed else np.triu(study.y),
        np.eye(2)[np.arange(n) % 2],
    )
    blocks = membership.T @ adjacency @ membership
    blocks = blocks if study.directed else blocks + np.tril(blocks, -1).transpose(0, 2, 1)
    strengths = study.y.sum(2) + study.directed * study.y.sum(1)
    for unit_kind, values in (("pairs", study.y), ("blocks", blocks), ("vertices", strengths)):
        table = result.table(unit_kind)
        y = (
            values[:, table["vertex"]]
            if unit_kind == "vertices"
            else values[:, table["source"], table["target"]]
        )
        slope, statistic = fit_least_squares(study, y)
        assert table["t" if study.contrast_count == 1 else "F"] == pytest.approx(
            statistic, rel=1e-6, abs=1e-5
        ), unit_kind
        if study.contrast_count == 1:
            assert table["difference"] == pytest.approx(slope, abs=1e-9)
        if result.groups:
            # Each group's mean is the model's prediction at the average covariates.
            coefficients = np.linalg.lstsq(np.hstack([study.x, study.z]), y, rcond=1e-10)[0]
            expected = coefficients[0] + study.z.mean(0) @ coefficients[study.x.shape[1] :]
            assert table["mean_a"] == pytest.approx(expected, abs=1e-8)
    assert len(result.table("vertices")["vertex"]) == n
    assert len(result.table("pairs")["source"]) == np.count_nonzero(adjacency.any(0))


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
def test_pair_pvalues_match_max_t_enumeration(alternative):
    study = make_study(np.random.default_rng(0), 6, 6, "trend", covariates=["age"])
    transform_tail = TAIL_TRANSFORMS[alternative]
    table = nc.locate(study.load(), **study.design, places="pairs", alternative=alternative).table(
        "pairs"
    )
    y = study.y[:, table["source"], table["target"]]
    t = transform_tail(
        [fit_least_squares(study, y, x)[1] for x in enumerate_permuted_regressors(study)]
    )
    assert table["raw_pvalue"] == pytest.approx(np.mean(t >= t[0] - 1e-9, axis=0), abs=0.003)
    max_t = np.maximum(t.max(1, keepdims=True), 0)
    assert table["pvalue"] == pytest.approx(np.mean(max_t >= t[0] - 1e-9, axis=0), abs=0.003)


@pytest.mark.parametrize("null", ["edges", "graphs"])
def test_degree_differences_do_not_overflow_in_large_groups(null):
    result = nc.locate([[(0, 1)]] * 600, [[]] * 600, null=null, n_resamples=99)
    assert result.vertex_table["degree_difference"] == pytest.approx([1, 1])


def test_unattainable_pair_significance_is_reported():
    stack = sample_stack(np.random.default_rng(0), 10, 150, 0.5)
    stack[:, 0, 1] = stack[:, 1, 0] = np.arange(10) < 5
    result = nc.locate(stack[:5], stack[5:])
    assert not result.pairs
    assert "No pair can be significant" in str(result)


def test_unmatched_community_labels_are_reported():
    path = [("insula", "pons"), ("pons", "cuneus")]
    communities = pd.Series({"insula": "x", "Pons": "x", "cuneus": None}, dtype="string")
    notes = nc.locate(path, path, null="edges", communities=communities).notes
    assert "'Pons'" in notes[-2]
    assert "'cuneus', 'pons'" in notes[-1]


def test_family_wise_error_rate_is_controlled():
    rng, model = np.random.default_rng(0), models.chung_lu(np.geomspace(2, 25, 50))
    communities = dict.fromkeys(range(20), "core") | dict.fromkeys(range(20, 50), "periphery")

    def simulate_false_positive(size_a, size_b, null):
        a, b = model.sample(size_a, rng=rng), model.sample(size_b, rng=rng)
        result = nc.locate(a, b, communities=communities, null=null, threads=1)
        return bool(result.vertices or result.pairs or result.blocks)

    scenarios = [(1, 1, "edges"), (1, 4, "auto"), (4, 4, "auto"), (5, 5, "auto"), (12, 12, "edges")]
    assert_level(
        {
            scenario: [simulate_false_positive(*scenario) for _ in range(150)]
            for scenario in scenarios
        }
    )


@pytest.mark.parametrize("m", [4, 8])
def test_planted_subgraph_is_reported_by_label(m):
    p, q = models.erdos_renyi(300, 0.1), models.block_model([30, 270], [[0.6, 0.1], [0.1, 0.1]])
    names = np.array([f"gene {i}" for i in range(300)])
    a, b = (
        [names[edges] for edges in model.sample(m, rng=seed)] for seed, model in enumerate((p, q))
    )
    result = nc.locate(a, b, communities=pd.Series(["module"] * 30 + ["rest"] * 270, names))
    assert set(result.vertices) <= set(names[:30])
    assert len(result.vertices) >= 27
    assert result.blocks == (("module", "module"),)
    table = pd.DataFrame(result.vertex_table)
    assert table.pvalue.is_monotonic_increasing
    assert set(table.direction) == {"more in b"}
    assert set(pd.DataFrame(result.loadings).nlargest(30, "loading").vertex) == set(names[:30])


@pytest.mark.parametrize("null", ["edges", "graphs"])
@pytest.mark.parametrize("directed", [False, True])
def test_single_separating_pair_is_detected(null, directed):
    stack = sample_stack(np.random.default_rng(0), 30, 20, 0.3, directed)
    stack[:, 7, 3] = np.arange(30) < 15
    if not directed:
        stack[:, 3, 7] = stack[:, 7, 3]
    result = nc.locate(stack[:15], stack[15:], null=null)
    assert result.pairs == ((7, 3) if directed else (3, 7),)
    assert result.pair_table["direction"] == ["more in a"]


def test_loadings_are_leading_eigenvector():
    stack = sample_stack(np.random.default_rng(0), 4, 40, 0.3)
    values, vectors = np.linalg.eigh(compute_normalized_contrast(stack, 2, False, False))
    loadings = nc.locate(stack[:2], stack[2:]).loadings["loading"]
    assert abs(loadings @ vectors[:, np.abs(values).argmax()]) == pytest.approx(1, abs=1e-4)
