"""`compare`: special cases, determinism, result objects and argument validation."""

import json
import math
import pickle

import netcontrast as nc
import numpy as np
import pytest
from netcontrast import models

from tests.support.graphs import sample_stack, select_null
from tests.support.results import to_comparable_dict


@pytest.mark.parametrize("null", ["auto", "edges", "graphs"])
@pytest.mark.parametrize("m", [1, 2, 4, 6])
def test_identical_groups_have_pvalue_one(null, m):
    for graphs in (models.erdos_renyi(30, 0.2).sample(m), [[]] * m):
        result = nc.compare(graphs, graphs, null=select_null(2 * m) if null == "auto" else null)
        assert (result.pvalue, result.log_pvalue, result.reject) == (1, 0, False)
        # The p-value of 1 is a special case in the code, so check the statistics too.
        for name in result.views.keys() - {"frobenius", "whitened"}:
            assert result.views[name].statistic == pytest.approx(0, abs=1e-2), name
        assert all(view.statistic < 1e-2 for view in result.views.values())


def test_tiny_pvalue_is_positive_and_has_exact_logarithm():
    result = nc.compare(
        np.column_stack([np.zeros(5000, int), np.arange(1, 5001)]),
        [[]],
        null="edges",
        views="density",
    )
    assert result.pvalue > 0
    assert result.log_pvalue == pytest.approx(-4999 * math.log(2))
    assert "1e-1504" in str(result)


@pytest.mark.parametrize("null", ["edges", "graphs"])
def test_n_resamples_accepts_narrow_integer_types(null):
    data = nc.load(*np.split(sample_stack(np.random.default_rng(0), 12, 20, 0.3), 2))
    assert nc.compare(data, null=null, n_resamples=np.uint8(255)) == nc.compare(
        data, null=null, n_resamples=255
    )


@pytest.mark.parametrize("alpha", [1e-5, 5e-324])
def test_unattainable_alpha_does_not_raise_resample_count(alpha):
    a, b = (models.erdos_renyi(200, p).sample() for p in (0.05, 0.1))
    assert nc.compare(a, b, null="edges", alpha=alpha).views["spectral"].method == "999 resamples"


def test_within_group_density_variation_is_not_significant():
    def is_rejected(*densities):
        graphs = [models.erdos_renyi(150, p).sample(rng=seed) for seed, p in enumerate(densities)]
        return nc.compare(graphs[: len(graphs) // 2], graphs[len(graphs) // 2 :]).reject

    assert not is_rejected(0.1, 0.14, 0.17, 0.35)
    assert is_rejected(0.1, 0.12, 0.14, 0.4, 0.42, 0.44)


def test_pairing_removes_between_subject_variation():
    rng = np.random.default_rng(0)
    baseline = [models.erdos_renyi(60, p).sample(rng=rng) for p in np.linspace(0.1, 0.6, 8)]
    follow_up = [graph[rng.random(len(graph)) > 0.05] for graph in baseline]
    assert nc.compare(baseline, follow_up, paired=True).reject
    assert not nc.compare(baseline, follow_up).reject


@pytest.mark.parametrize(("m", "n"), [(1, 3000), (2, 400), (5, 400), (1, 60_000)])
def test_result_is_independent_of_threads_and_row_order(m, n):
    rng = np.random.default_rng(0)
    graphs = [graph * 10**12 for graph in models.erdos_renyi(n, 8 / n).sample(2 * m)]
    shuffled = [rng.permuted(rng.permutation(graph), axis=1) for graph in graphs]
    expected = to_comparable_dict(
        nc.compare(graphs[:m], graphs[m:], null=select_null(2 * m), threads=1)
    )
    for threads in (2, 5):
        assert (
            to_comparable_dict(
                nc.compare(shuffled[:m], shuffled[m:], null=select_null(2 * m), threads=threads)
            )
            == expected
        )


@pytest.mark.parametrize(
    "function",
    [
        nc.compare,
        nc.statistics,
        nc.effect_size,
        nc.locate,
        nc.minimax.decide,
        nc.literature.asymp_normal,
    ],
)
def test_results_are_frozen_picklable_and_strict_json(function):
    graphs = models.erdos_renyi(30, 0.3).sample(4)
    result = function(graphs[:2], graphs[2:])
    assert pickle.loads(pickle.dumps(result)) == result
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["report"]["n_vertices"] == 30
    assert "30 vertices" in str(result)
    with pytest.raises(AttributeError):
        result.report = None
    with pytest.raises(TypeError):
        iter(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 0}, "alpha"),
        ({"null": "edge"}, "'edges'"),
        ({"views": ["size"]}, "'density'"),
        ({"views": []}, "view"),
        ({"views": "frobenius"}, "Theorem 4.1"),
        ({"paired": True}, "equal size"),
        ({"n_resamples": 0}, "n_resamples"),
        ({"rng": "x"}, "rng"),
        ({"threads": 0}, "threads"),
    ],
)
def test_invalid_arguments_are_rejected(options, message):
    with pytest.raises(nc.InputError, match=message):
        nc.compare([(0, 1)], [[(0, 1)], [(1, 2)]], **options)


def test_loaded_data_rejects_load_options():
    with pytest.raises(nc.InputError, match="already loaded"):
        nc.compare(nc.load([(0, 1)], [(0, 1)]), directed=True)
