"""`effect_size` and `closeness_test`: estimates, coverage and error rates."""

import math

import netcontrast as nc
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from netcontrast import models
from netcontrast._api.context import build_context
from netcontrast._api.design_arguments import DesignSpec
from netcontrast._effect_size import frobenius

from tests.support.graphs import load_stack, sample_stack, select_null, two_group_samples
from tests.support.level import assert_level
from tests.support.linear_oracle import compute_residual_matrix, remove_diagonal, studies


def estimate_squared_distance(group_a, group_b, paired):
    """Returns the U-statistic over all choices of two distinct graphs or subjects per group."""

    def compute_mean_product(left, right, distinct):
        products = np.einsum("kij,lij->kl", left, right)
        return (
            products[~np.eye(*products.shape, dtype=bool)].mean() if distinct else products.mean()
        )

    return (
        compute_mean_product(group_a, group_a, True)
        + compute_mean_product(group_b, group_b, True)
        - 2 * compute_mean_product(group_a, group_b, paired)
    )


def make_model_pair(directed):
    p = models.erdos_renyi(120, 0.2, directed=directed)
    return p, models.block_model([60, 60], [[0.35, 0.1], [0.1, 0.3]], directed=directed)


def list_estimable_distances(m):
    return ["operator"] if m == 1 else ["frobenius", "operator"]


@given(two_group_samples([(3, 3), (5, 3), (6, 6)]), st.booleans())
def test_estimate_and_jackknife_match_definitions(sample, paired):
    stack, size_a, _ = sample
    group_a, group_b, paired = stack[:size_a], stack[size_a:], paired and 2 * size_a == len(stack)
    reduced_a, reduced_b = (
        [np.delete(group, k, 0) for k in range(len(group))] for group in (group_a, group_b)
    )
    jackknife_samples = (
        [zip(reduced_a, reduced_b, strict=True)]
        if paired
        else [
            [(reduced, group_b) for reduced in reduced_a],
            [(group_a, reduced) for reduced in reduced_b],
        ]
    )
    values = [
        [estimate_squared_distance(*groups, paired) for groups in stratum]
        for stratum in jackknife_samples
    ]
    result, _ = frobenius.estimate_between_graphs(
        build_context(load_stack(*sample), None, DesignSpec(paired=paired), 0, {})
    )
    assert result.estimate == pytest.approx(
        estimate_squared_distance(group_a, group_b, paired), abs=1e-9
    )
    assert result.variance == pytest.approx(
        sum((len(stratum) - 1) * np.var(stratum) for stratum in values), abs=1e-9
    )


def test_coverage_and_closeness_level():
    rng = np.random.default_rng(0)
    # Both map a distance to its scenarios, and each scenario to one boolean per trial.
    misses, rejections = ({"frobenius": {}, "operator": {}} for _ in range(2))
    for m, directed, trial_count in (
        (1, False, 80),
        (2, False, 200),
        (3, True, 200),
        (6, False, 200),
    ):
        p, q = make_model_pair(directed)
        true_distances = models.distances(p, q)
        for _ in range(trial_count):
            data = nc.load(p.sample(m, rng=rng), q.sample(m, rng=rng), directed=directed, threads=1)
            null = select_null(2 * m)
            result = nc.effect_size(data, null=null)
            for name in list_estimable_distances(m):
                interval, distance = getattr(result, name), getattr(true_distances, name)
                closeness = nc.closeness_test(data, epsilon=distance, distance=name, null=null)
                scenario = f"{name}, m={m}"
                misses[name].setdefault(scenario, []).append(
                    not interval.low <= distance <= interval.high
                )
                rejections[name].setdefault(scenario, []).append(closeness.reject)
    for errors_by_scenario in (*misses.values(), *rejections.values()):
        assert_level(errors_by_scenario)


@pytest.mark.parametrize(("m", "directed"), [(1, False), (2, False), (3, True), (6, False)])
def test_closeness_test_detects_distance_above_epsilon(m, directed):
    rng, (p, q) = np.random.default_rng(0), make_model_pair(directed)
    null = "edges" if m < 3 else "auto"
    data_sets = [
        nc.load(p.sample(m, rng=rng), q.sample(m, rng=rng), directed=directed) for _ in range(20)
    ]
    for name in list_estimable_distances(m):
        options = {
            "epsilon": getattr(models.distances(p, q), name) / 20,
            "distance": name,
            "null": null,
        }
        assert np.mean([nc.closeness_test(data, **options).reject for data in data_sets]) > 0.5


def test_disjoint_edge_sets_have_relative_distance_two():
    ring, chords = ([(i, (i + step) % 50) for i in range(50)] for step in (1, 7))
    result = nc.effect_size([ring] * 2, [chords] * 2)
    assert (result.frobenius.estimate, result.relative.estimate) == pytest.approx(
        (math.sqrt(200), 2)
    )


def test_one_graph_per_group_has_no_frobenius_distance():
    data = nc.load(*models.erdos_renyi(50, 0.2).sample(2))
    result = nc.effect_size(data, null="edges")
    assert result.frobenius is result.relative is None
    assert "Theorem 4.1" in result.reasons["frobenius"]
    with pytest.raises(nc.InputError, match="Theorem"):
        nc.closeness_test(data, epsilon=1, distance="frobenius", null="edges")


@pytest.mark.parametrize("graph", [[], [(0, 1)], [(0, 1), (1, 2)]])
@pytest.mark.parametrize("m", [1, 2, 5])
def test_identical_groups_have_no_distance_or_significant_vertex(graph, m):
    data = nc.load([graph] * m, [graph] * m)
    null = select_null(2 * m)
    assert nc.effect_size(data, null=null).operator.low == 0
    assert not nc.closeness_test(data, epsilon=0, null=null).reject
    assert nc.locate(data, null=null).vertices == ()


@given(studies(["two groups", "within subjects", "repeated scans"]))
def test_adjusted_distance_matches_dense_least_squares(study):
    full_design = np.hstack([study.x[:, :1], study.z])
    contrast, edge_matrix = (
        np.linalg.pinv(full_design, rcond=1e-10)[0],
        study.y.reshape(len(full_design), -1),
    )
    squared_distance = (
        contrast
        @ remove_diagonal(edge_matrix @ edge_matrix.T, compute_residual_matrix(full_design))
        @ contrast
    )
    result = nc.effect_size(study.load(), **study.design)
    if result.frobenius:
        assert result.frobenius.estimate**2 == pytest.approx(max(squared_distance, 0), abs=1e-6)
    assert result.operator.high >= np.linalg.norm(np.tensordot(contrast, study.y, 1), 2) * (
        1 - 1e-6
    )


@pytest.mark.parametrize("null", ["auto", "edges"])
@pytest.mark.parametrize("m", [2, 3, 5])
@pytest.mark.parametrize("weighted", [False, True])
def test_intervals_are_not_degenerate_for_varying_graphs(null, m, weighted):
    rng = np.random.default_rng(0)
    for _ in range(10):
        stack = sample_stack(rng, 2 * m, 15, 0.4) * (rng.random((2 * m, 1, 1)) if weighted else 1)
        for group_b in (stack[m:], stack[:m]):
            result = nc.effect_size(stack[:m], group_b, null=null)
            assert min(result.frobenius.high, result.relative.high, result.operator.high) > 0.01


def test_effect_sizes_scale_with_weights():
    stack = sample_stack(np.random.default_rng(0), 8, 30, 0.3) * np.repeat([1, 3], 4)[:, None, None]
    original, scaled = (nc.effect_size(graphs[:4], graphs[4:]) for graphs in (stack, 1000 * stack))
    for name, factor in (("frobenius", 1000), ("relative", 1), ("operator", 1000)):
        expected = {key: factor * value for key, value in getattr(original, name).to_dict().items()}
        assert getattr(scaled, name).to_dict() == pytest.approx(expected, rel=1e-5)


def test_closeness_test_accepts_one_graph_against_many():
    graphs = models.erdos_renyi(100, 0.1).sample(100)
    assert not nc.closeness_test(graphs[:1], graphs[1:], epsilon=1).reject
    assert nc.closeness_test(models.erdos_renyi(100, 0.2).sample(), graphs, epsilon=5).reject
