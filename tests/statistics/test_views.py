"""The test statistics of `compare`: their values, and the alternatives that they detect."""

import math

import netcontrast as nc
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from netcontrast import models
from netcontrast._permutation.student import compute_rotation_pvalue

from tests.support.graphs import (
    load_stack,
    sample_gaussian_stack,
    sample_stack,
    select_null,
    two_group_samples,
)
from tests.support.linear_oracle import compute_regression_statistics, studies
from tests.support.results import get_view_pvalues
from tests.support.two_group_oracle import compute_two_group_statistics

GROUP_SIZES = [(1, 1), (1, 4), (2, 2), (3, 2), (4, 4), (40, 40), (30, 45)]


@given(two_group_samples(GROUP_SIZES), st.sampled_from(["edges", "graphs"]), st.booleans())
def test_two_group_statistics_match_dense_formulas(sample, null, paired):
    stack, size_a, directed = sample
    paired &= 2 * size_a == len(stack)
    expected = compute_two_group_statistics(stack, size_a, directed, paired)
    if paired and null == "graphs" and size_a > 1:
        # The estimate excludes the product of a subject's two graphs, because they are dependent.
        differences = (stack[:size_a] - stack[size_a:]).reshape(size_a, -1)
        expected["frobenius"] = (differences @ differences.T)[
            ~np.eye(size_a, dtype=bool)
        ].mean() / (2 - directed)
    result = nc.compare(
        load_stack(*sample), null=null, paired=paired, views=list(expected), n_resamples=19
    )
    statistics = {name: view.statistic for name, view in result.views.items()}
    assert statistics.pop("spectral") == pytest.approx(expected.pop("spectral"), rel=2e-3, abs=1e-6)
    assert statistics == pytest.approx(expected, rel=1e-4, abs=1e-4)


def test_local_statistic_detects_new_hub():
    a, b = models.erdos_renyi(10_000, 1e-3).sample(2)
    hub = np.column_stack([np.zeros(100, int), np.arange(1, 101)])
    assert (
        nc.compare(a, np.vstack([b, hub]), null="edges", n_resamples=99).views["local"].pvalue
        < 1e-6
    )


@pytest.mark.parametrize(
    ("n", "method"), [(1000, "999 resamples"), (30_000, "held-out score, Chernoff bound")]
)
def test_spectral_statistic_detects_community_shift(n, method):
    p, q = models.operator_pair(n, 40 / n, 20 / n * 1.5 * math.sqrt(2 / 20))
    view = nc.compare(p.sample(rng=1), q.sample(rng=2), null="edges").views["spectral"]
    assert view.pvalue < 0.01
    assert view.method == method


def test_rotation_pvalue_matches_simulation():

    rng = np.random.default_rng(0)
    directions = rng.normal(size=(200_000, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    for factor in rng.normal(size=(6, 3, 3)):
        gram = factor @ factor.T
        expected = np.mean(np.einsum("si,ij,sj->s", directions, gram, directions) >= gram[0, 0])
        assert compute_rotation_pvalue(gram, np.eye(3)[0]) == pytest.approx(expected, abs=0.005)


@given(studies())
def test_regression_statistics_match_dense_least_squares(study):
    result = nc.compare(study.load(), **study.design, null="graphs", n_resamples=19)
    for name, expected in compute_regression_statistics(study).items():
        if name in result.views:
            tolerance = 5e-3 if name == "spectral" else 1e-4
            assert result.views[name].statistic == pytest.approx(
                expected, rel=tolerance, abs=1e-4
            ), name
    assert {"density", "degree", "frobenius", "spectral"} <= result.views.keys()


@pytest.mark.parametrize(("size_a", "size_b"), [(1, 1), (2, 2), (3, 3), (1, 5), (6, 6)])
@pytest.mark.parametrize("factor", [1e-200, 0.1, 7, 1e200])
def test_pvalues_are_invariant_to_weight_scale(size_a, size_b, factor):
    rng = np.random.default_rng(0)
    stack = sample_stack(rng, size_a + size_b, 12, 0.5) * rng.integers(
        1, 4, (size_a + size_b, 1, 1)
    )
    for weights in (stack, stack > 0):
        original, scaled = (
            nc.compare(graphs[:size_a], graphs[size_a:], null=select_null(len(stack)))
            for graphs in (weights, factor * weights)
        )
        assert get_view_pvalues(scaled) == pytest.approx(get_view_pvalues(original), rel=1e-3)
        assert scaled.sizes["edge_change"] == pytest.approx(
            factor * original.sizes["edge_change"], abs=1e-9 * factor
        )


def test_pvalues_are_invariant_to_weight_offset():
    stack = sample_gaussian_stack(12).round(3)
    original, shifted = (
        nc.compare(graphs[:6], graphs[6:], views=["frobenius", "local"])
        for graphs in (stack, stack + 1e7)
    )
    assert get_view_pvalues(shifted) == pytest.approx(get_view_pvalues(original), abs=0.01)


@pytest.mark.parametrize("m", [1, 3, 5])
def test_weight_scale_difference_is_detected_unless_binarized(m):
    rng = np.random.default_rng(0)
    stack = sample_stack(rng, 1, 30, 0.3) * rng.uniform(1, 2, (2 * m, 1, 1))
    assert nc.compare(10 * stack[:m], stack[m:], null=select_null(2 * m)).reject
    assert (
        nc.compare(10 * stack[:m], stack[m:], null=select_null(2 * m), transform="binary").pvalue
        == 1
    )


def test_whitened_statistic_removes_dominant_common_factor():
    rng = np.random.default_rng(0)
    stack = sample_gaussian_stack(60, 12) + 5 * rng.normal(size=(60, 1, 1))
    stack[:30] += 0.3 * sample_gaussian_stack(1, 12, seed=5)
    views = nc.compare(stack[:30], stack[30:], n_resamples=999).views
    assert views["whitened"].pvalue < 0.01
    assert views["frobenius"].unadjusted_pvalue > 0.05
