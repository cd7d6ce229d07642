"""The edge null: exact p-values, resampling, tail probabilities and held-out scores."""

import math

import netcontrast as nc
import numpy as np
import pytest
import scipy.stats
from netcontrast._edge_null import tails
from netcontrast._statistics import STATISTIC_TYPES

from tests.support.edge_null import build_edge_null_distribution
from tests.support.enumeration import assert_exact_pvalues
from tests.support.graphs import load_stack, sample_stack
from tests.support.two_group_oracle import (
    compute_contrast_and_variance,
    compute_two_group_statistics,
    enumerate_edge_null,
    enumerate_graph_null,
)


def build_edge_resampler(*sample):
    null = build_edge_null_distribution(*sample).shards.local
    return null.create_resampler(null.list_varying_entries())


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(
    ("size_a", "size_b", "paired", "pair_count"),
    [(1, 1, False, 8), (1, 3, False, 4), (2, 2, False, 4), (3, 2, False, 3), (3, 3, True, 3)],
)
def test_edge_null_pvalues_match_enumeration(size_a, size_b, paired, pair_count, directed):
    rng = np.random.default_rng(0)
    for _ in range(3):
        pair_mask = np.zeros((5, 5), int)
        pair_mask[tuple(indices[:pair_count] for indices in np.tril_indices(5, -1))] = 1
        stack = sample_stack(rng, size_a + size_b, 5, 0.5, directed) * (pair_mask + pair_mask.T)
        assert_exact_pvalues(
            enumerate_edge_null(stack, size_a, paired), stack, size_a, directed, paired, "edges"
        )


@pytest.mark.parametrize(
    ("size_a", "size_b", "paired", "directed"),
    [(1, 1, False, False), (1, 3, False, True), (2, 2, True, True)],
)
def test_resamples_follow_enumerated_distribution(size_a, size_b, paired, directed):
    stack = sample_stack(np.random.default_rng(3), size_a + size_b, 4, 0.5, directed)
    resampler = build_edge_resampler(stack, size_a, directed, paired)
    probabilities, enumerated = (
        resampler.compute_probabilities(10**7),
        resampler.enumerate_outcomes(True, None)["degree"],
    )
    resampled = resampler.sample_outcomes(True, None, 7, 0, 2500)["degree"]
    for value in np.quantile(resampled, [0.2, 0.5, 0.8, 0.95]) - 1e-4:
        assert np.mean(resampled >= value) == pytest.approx(
            probabilities[enumerated >= value].sum(), abs=0.01
        )


@pytest.mark.parametrize("term_count", [10, 1000, 10**5, 10**7])
@pytest.mark.parametrize("probability", [0.5, 0.02])
def test_lattice_tail_matches_binomial(term_count, probability):
    distribution = tails.LatticeSum(
        np.zeros(2, int),
        np.array([-3, 4]),
        np.array([1 - probability, probability]),
        np.array([term_count]),
    )
    for z_score in (-3, -0.5, 0, 0.02, 1, 3, 8, 25):
        success_count = int(
            np.clip(
                term_count * probability
                + z_score * math.sqrt(term_count * probability * (1 - probability)),
                0,
                term_count,
            )
        )
        expected = scipy.stats.binom.logsf(success_count - 1, term_count, probability)
        assert distribution.compute_log_tail(7 * success_count - 3 * term_count)[
            0
        ] == pytest.approx(expected, abs=2e-3, rel=1e-6)


def test_lattice_tail_matches_direct_convolution():
    stack = sample_stack(np.random.default_rng(0), 5, 14, 0.3)
    stack[:3, :5, :5] = 1 - np.eye(5)
    pmf, observed = np.ones(1), 0
    for i, j in zip(*np.triu_indices(14, 1), strict=True):
        c, x = stack[:, i, j].sum(), np.arange(4)
        terms = 2 * x * (x - 1) + 6 * (c - x) * (c - x - 1) - 4 * x * (c - x) + 24
        pmf = np.convolve(pmf, np.bincount(terms, scipy.stats.hypergeom.pmf(x, 5, c, 3)))
        observed += terms[stack[:3, i, j].sum()]
    result = nc.compare(load_stack(stack, 3), null="edges", views="frobenius")
    assert math.exp(result.log_pvalue) == pytest.approx(pmf[observed:].sum(), rel=1e-7)


@pytest.mark.parametrize(
    ("size_a", "size_b", "paired", "directed"),
    [(1, 1, False, False), (1, 4, False, True), (3, 3, True, True)],
)
def test_degree_moments_match_resampling(large_graph_methods, size_a, size_b, paired, directed):
    rng = np.random.default_rng(0)
    stack = sample_stack(rng, size_a + size_b, 40, 0.1) | sample_stack(
        rng, size_a + size_b, 40, 0.03, directed
    )
    result = STATISTIC_TYPES["degree"].test_under_edge_null(
        build_edge_null_distribution(stack, size_a, directed, paired),
        0,
    )
    resampled = build_edge_resampler(stack, size_a, directed, paired).sample_outcomes(
        True, None, 1, 0, 2000
    )["degree"]
    assert result.statistic == pytest.approx(
        compute_two_group_statistics(stack, size_a, directed, paired)["degree"]
    )
    assert result.null_standard_deviation == pytest.approx(resampled.std(), rel=0.02)


@pytest.mark.parametrize(
    ("size_a", "size_b", "paired", "directed"),
    [(1, 1, False, False), (1, 2, False, True), (2, 2, True, True)],
)
def test_held_out_sums_match_enumeration(size_a, size_b, paired, directed):
    n, rng = 30, np.random.default_rng(0)
    stack = sample_stack(rng, size_a + size_b, n, 0.5, directed)
    null, fold = (
        build_edge_null_distribution(stack, size_a, directed, paired).shards.local,
        {"seed": 5, "index": 0},
    )
    u = rng.normal(size=n * (1 + directed)) / 3
    weights = np.outer(u[:n], u[-n:]) / (1 if directed else 2)
    # The held-out pairs are the zero entries in the training matrix of a complete graph.
    complete_stack = np.array([1 - np.eye(n), np.zeros((n, n))])
    complete_view = build_edge_null_distribution(complete_stack, 1).shards.local.view
    matrix = complete_view.build_sparse_matrix(np.array([1.0, -1.0]), fold)
    held_out_pairs = np.argwhere(
        np.triu(np.array([matrix.multiply_vector(row) for row in np.eye(n)]) == 0, 1)
    )
    assert 25 < len(held_out_pairs) < 65
    permuted_terms = [
        compute_contrast_and_variance(permuted, size_a, paired)[0] * weights
        for permuted in enumerate_graph_null(stack, size_a, paired)
    ]
    terms = np.array([(z + z.T)[tuple(held_out_pairs.T)] for z in permuted_terms])
    (result,) = null.compute_held_out_scores(fold, [u])
    assert result == pytest.approx({"score": terms[0].sum(), "variance": terms.var(0).sum()})
    cumulants = null.compute_held_out_cumulants(fold, u, [1.5])
    assert cumulants == pytest.approx([np.log(np.exp(1.5 * terms).mean(0)).sum()])
    contrast = np.repeat([1 / size_a, -1 / size_b], [size_a, size_b]) * math.sqrt(size_a * size_b)
    assert null.view.project_graphs(None, u)["scores"] == pytest.approx(
        (stack * weights).sum((1, 2))
    )
    assert null.view.project_graphs(contrast, u, fold)["squared_terms"] == pytest.approx(
        (terms[0] ** 2).sum()
    )


def test_statistics_do_not_overflow_in_large_groups():
    path = [(0, 1), (1, 2)]
    result = nc.compare(
        [path] * 600, [[]] * 600, null="edges", views=["degree", "spectral"], n_resamples=19
    )
    stack = np.zeros((1200, 3, 3))
    stack[:600, 1, [0, 2]] = stack[:600, [0, 2], 1] = 1
    for name, view in result.views.items():
        assert view.statistic == pytest.approx(
            compute_two_group_statistics(stack, 600)[name], rel=1e-4
        )
