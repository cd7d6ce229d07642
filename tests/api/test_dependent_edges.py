"""Default settings on a few graphs with dependent edges. `benchmarks.dependence` has more cases."""

import netcontrast as nc
import numpy as np
import pytest
from netcontrast import models

from benchmarks import dependence, populations

DEPENDENT_POPULATIONS = [
    "geometric",
    "shifting communities",
    "preferential attachment",
    "density varies by 50%",
    "top correlations",
]


@pytest.mark.parametrize(
    "design", [(1, 4, False), (2, 2, False), (3, 3, False), (4, 4, False), (3, 3, True)]
)
def test_type_i_error_is_controlled(design):
    """With a true rate of 10%, these 500 trials pass with probability below 0.05."""
    rejection_counts = 100 * np.sum(
        [dependence.estimate_type_i_errors(name, design, 100) for name in DEPENDENT_POPULATIONS],
        axis=0,
    )
    assert rejection_counts.max() <= 38


@pytest.mark.parametrize("design", [(1, 4, False), (2, 2, False), (4, 4, False), (3, 3, True)])
def test_effect_size_intervals_cover(design):
    error_counts = 20 * np.nansum(
        [
            dependence.estimate_effect_size_errors(name, design, 20)
            for name in DEPENDENT_POPULATIONS
        ],
        axis=0,
    )
    assert error_counts.max() <= 10


def test_type_i_error_is_controlled_on_real_graphs(data_directory):
    designs = [(1, 4, False), (2, 2, False), (3, 3, False), (4, 4, False)]
    assert (
        50
        * np.sum(
            [dependence.estimate_type_i_errors("retest", design, 50) for design in designs], axis=0
        ).max()
        <= 17
    )


def test_edge_null_is_invalid_for_dependent_edges():
    rng = np.random.default_rng(0)
    assert (
        sum(
            nc.compare(*np.split(populations.sample_geometric(rng, 4), 2), null="edges").reject
            for _ in range(20)
        )
        > 15
    )


@pytest.mark.parametrize(
    ("size_a", "size_b", "paired", "null", "exact", "view_count"),
    [
        (1, 2, False, "graphs", False, 4),
        (2, 2, True, "graphs", False, 1),
        (3, 3, False, "graphs", False, 5),
        (4, 3, False, "graphs", True, 5),
        (6, 6, True, "graphs", True, 5),
        (5, 5, False, "graphs", True, 6),
    ],
)
@pytest.mark.usefixtures("without_sign_flips")
def test_auto_null_depends_on_permutation_count(size_a, size_b, paired, null, exact, view_count):
    graphs = models.erdos_renyi(40, 0.2).sample(size_a + size_b)
    result = nc.compare(graphs[:size_a], graphs[size_a:], paired=paired)
    assert (result.null, result.exact, len(result.views)) == (null, exact, view_count)
    is_permutation_test = null == "graphs" and exact
    assert ("makes no assumption" if is_permutation_test else "assumes") in result.reason


def test_one_graph_per_group_verdict_states_edge_null(large_graph_methods):
    result = nc.compare(*(models.erdos_renyi(100, p).sample() for p in (0.1, 0.2)), null="edges")
    assert "independent edge noise" in result.verdict
    assert not result.exact


@pytest.mark.parametrize("function", [nc.compare, nc.locate, nc.effect_size])
@pytest.mark.parametrize("options", [{}, {"density": 0.2}, {"threshold": 0.1}])
def test_single_correlation_matrices_require_explicit_edge_null(function, options):
    a, b = (np.corrcoef(series) for series in np.random.default_rng(0).normal(size=(2, 30, 20)))
    with pytest.raises(nc.InputError, match="one graph per group"):
        function(a, b, **options)
    function(a, b, null="edges", **options)


def test_empty_graph_differs_from_many_nonempty_graphs():
    graphs = [models.erdos_renyi(100, 0.06 + 0.003 * k).sample(rng=k) for k in range(14)]
    assert nc.compare(graphs, [[]]).reject


@pytest.mark.parametrize(("m", "strength"), [(2, 2.2), (3, 1.5), (4, 1.5)])
@pytest.mark.parametrize("is_large", [False, True])
def test_community_shift_is_detected(m, strength, is_large, monkeypatch):
    monkeypatch.setattr(
        "netcontrast._edge_null.distribution.MAX_RESAMPLED_PAIRS", 0 if is_large else 10**6
    )
    p, q = models.operator_pair(1000, 0.04, 0.02 * strength * np.sqrt(0.1 / m) * (1 + is_large / 4))
    assert (
        nc.compare(p.sample(m, rng=1), q.sample(m, rng=2), n_resamples=199).views["spectral"].pvalue
        <= 0.05
    )


def test_intersection_union_test_stops_at_first_non_rejection(large_graph_methods, monkeypatch):
    monkeypatch.delattr("netcontrast._procedures.intersection_union.compute_holdout_t_test_pvalue")
    graphs = models.erdos_renyi(300, 0.05).sample(6)
    assert nc.compare(graphs[:3], graphs[3:]).views["spectral"].pvalue == 1


@pytest.mark.parametrize("function", [nc.compare, nc.locate])
@pytest.mark.parametrize(
    ("m", "options"),
    [(4, {"alpha": 0.01}), (30, {"alpha": 1e-3, "n_resamples": 199}), (3, {"null": "graphs"})],
)
def test_unattainable_alpha_is_inconclusive(function, m, options):
    a, b = (models.erdos_renyi(20, p).sample(m) for p in (0.1, 0.9))
    result = function(a, b, **options)
    assert not result.conclusive
    assert str(result).startswith("Inconclusive")
