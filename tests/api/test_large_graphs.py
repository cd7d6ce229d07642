"""The shortcuts for large graphs, which lowered thresholds enable on small ones."""

import importlib
import json
import math
import pickle

import netcontrast as nc
import numpy as np
import pytest
from netcontrast._features import eigen, open_store_views
from netcontrast._features.compaction import drop_constant_pairs

SPARSE = nc.models.erdos_renyi(120, 0.05)


@pytest.fixture
def staged_test(monkeypatch):
    monkeypatch.setattr("netcontrast._procedures.permutation_test._COST_BUDGET", 1)
    compare_module = importlib.import_module("netcontrast._api.compare")
    monkeypatch.setattr(compare_module, "_MIN_SKIPPING_ENTRIES", 0)


def sample_groups(group_size, first_model=SPARSE):
    rng = np.random.default_rng(0)
    return [[model.sample(rng=rng) for _ in range(group_size)] for model in (first_model, SPARSE)]


def to_matrix(edges, vertex_count=120):
    matrix = np.zeros((vertex_count, vertex_count))
    matrix[tuple(edges.T)] = 1
    return matrix + matrix.T


@pytest.mark.usefixtures("staged_test", "large_graph_methods")
@pytest.mark.parametrize(("group_size", "null"), [(1, "edges"), (3, "auto"), (10, "auto")])
def test_expensive_views_are_skipped_unless_they_are_named(group_size, null):
    groups = sample_groups(group_size, nc.models.erdos_renyi(120, 0.15))
    result = nc.compare(*groups, null=null)
    assert result.pvalue <= 0.001
    spectral = result.views["spectral"]
    assert (spectral.stopped_early, spectral.pvalue) == (True, 1)
    assert math.isnan(spectral.statistic)
    assert "skipped" in str(result)
    json.dumps(result.to_dict(), allow_nan=False)
    assert nc.compare(*groups, null=null, views=["density", "spectral"]).views["spectral"].statistic


@pytest.mark.usefixtures("staged_test")
def test_views_that_stop_early_say_so():
    views = nc.compare(*sample_groups(10)).views
    assert (views["frobenius"].resample_count, views["frobenius"].stopped_early) == (4999, False)
    assert views["spectral"].stopped_early
    assert (
        views["spectral"].method == f"{views['spectral'].resample_count} resamples, stopped early"
    )


@pytest.mark.usefixtures("staged_test")
def test_degree_form_equals_the_sum_over_distinct_graphs():
    groups = sample_groups(5)
    stack = np.array([to_matrix(edges) for group in groups for edges in group])
    degrees, variances = stack.sum(axis=2), 10 * stack.var(axis=0, ddof=1).sum(axis=1)
    products = degrees / variances @ degrees.T
    np.fill_diagonal(products, 0)
    within = (products[:5, :5].sum() + products[5:, 5:].sum()) / 20
    expected = 25 * (within - 2 * products[:5, 5:].mean())
    assert nc.compare(*groups, views="degree").views["degree"].statistic == pytest.approx(expected)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(("group_size", "null"), [(1, "edges"), (2, "auto"), (4, "auto")])
def test_dropping_constant_pairs_changes_no_view(monkeypatch, group_size, null, directed, weighted):
    rng = np.random.default_rng(group_size)
    base = np.triu(rng.random((80, 80)) < 0.3, 1) * rng.integers(1, 2 + 3 * weighted, (80, 80))
    stack = np.repeat(base[None], 2 * group_size, axis=0)
    stack[:, 30:35, 60:63] = rng.integers(2 + 3 * weighted, size=(2 * group_size, 5, 3))
    stack[:, 60:63, 30:35] = rng.integers(2, size=(2 * group_size, 3, 5)) * directed
    stack = stack if directed else stack + stack.transpose(0, 2, 1)
    data = nc.load(stack[:group_size], stack[group_size:], directed=directed, memory_limit=1 << 26)
    expected = nc.compare(data, null=null, n_resamples=999)
    monkeypatch.setattr("netcontrast._features.compaction._MIN_VERTEX_COUNT", 0)
    assert drop_constant_pairs(data._graphs)[0].non_isolated_count <= 8
    result = nc.compare(data, null=null, n_resamples=999)
    assert result.sizes == expected.sizes
    for name, view in result.views.items():
        assert view.statistic == pytest.approx(expected.views[name].statistic, rel=1e-4, abs=1e-5)
        if null == "auto" and group_size > 2:
            assert view.unadjusted_pvalue == pytest.approx(expected.views[name].unadjusted_pvalue)


def test_deferred_loadings_survive_pickling(monkeypatch):
    groups = sample_groups(4, nc.models.block_model([20, 100], [[0.6, 0.05], [0.05, 0.05]]))
    analysis_module = importlib.import_module("netcontrast._api.locate.analysis")
    monkeypatch.setattr(analysis_module, "_MAX_PRECISE_LOADING_EDGES", 0)
    result = nc.locate(*groups)
    assert pickle.loads(pickle.dumps(result)) == result
    assert set(np.argsort(result.to_dict()["loadings"]["loading"])[-20:]) == set(range(20))


def test_identical_and_unrelated_graphs_with_many_vertices():
    first, second = (nc.models.erdos_renyi(5000, 0.002).sample(rng=seed) for seed in range(2))
    assert nc.compare(first, first, null="edges").pvalue == 1
    assert nc.compare([first] * 4, [first] * 4).pvalue == 1
    assert drop_constant_pairs(nc.load(first, second)._graphs) is None


@pytest.mark.parametrize("clique_size", [0, 12])
def test_single_precision_solvers_match_dense_eigenpairs(monkeypatch, clique_size):
    monkeypatch.setattr(eigen, "_LARGE_ENTRY_COUNT", 0)
    first, second = (to_matrix(group[0]) for group in sample_groups(1))
    second[:clique_size, :clique_size] = 1 - np.eye(clique_size)
    values, vectors = np.linalg.eigh(first - second)
    views = open_store_views(nc.load(first, second)._graphs)
    bound, _ = eigen.bound_operator_norm(views, np.array([1.0, -1.0]))
    assert 1 <= bound / np.abs(values).max() <= 1.0201
    _, lowest = eigen.compute_extreme_eigenpairs(views, np.array([1.0, -1.0]), iteration_factor=3)
    assert lowest.magnitude == pytest.approx(-values[0], rel=1e-4)
    cosine = lowest.vector @ vectors[:, 0] / np.linalg.norm(lowest.vector)
    assert abs(cosine) == pytest.approx(1, abs=0.01)
