"""The minimax tests: statistics, thresholds, error rates and separation bounds."""

import functools
import math

import netcontrast as nc
import numpy as np
import pytest
from hypothesis import given
from netcontrast import minimax, models

from tests.support.graphs import load_stack, sample_stack, two_group_samples
from tests.support.two_group_oracle import compute_difference_norm, compute_split_half_sums

VERTEX_COUNT = 200
TESTS = {
    "frobenius": (minimax.frobenius, 2),
    "frobenius_log": (minimax.frobenius_log, 3),
    "operator": (minimax.operator, 1),
    "trimmed_operator": (functools.partial(minimax.trimmed_operator, delta=0.6), 1),
    "density": (minimax.density, 2),
    "decide": (minimax.decide, 1),
}


@given(two_group_samples([(2, 2), (3, 3), (6, 6)]))
def test_statistics_and_default_thresholds_match_formulas(sample):
    stack, size_a, directed = sample
    data, n, stack_sum = load_stack(*sample), stack.shape[1], stack.sum(0)
    mu, sigma_squared = compute_split_half_sums(stack, directed)
    result = minimax.frobenius(data)
    assert result.statistic == pytest.approx(mu / math.sqrt(sigma_squared or 1))
    assert result.threshold == pytest.approx(1 / math.sqrt(0.05))
    result, max_row_sum = (
        minimax.operator(data),
        max(stack_sum.sum(0).max(), stack_sum.sum(1).max(), 1),
    )
    assert result.statistic == pytest.approx(
        compute_difference_norm(stack) / math.sqrt(max_row_sum), rel=1e-6
    )
    assert result.threshold == pytest.approx(math.sqrt(2 * math.log(4 * n / 0.05)))
    result = minimax.density(data)
    assert result.statistic == abs(stack[:size_a].sum() - stack[size_a:].sum()) / (
        1 if directed else 2
    )
    if not directed:
        assert result.threshold == pytest.approx(math.sqrt(stack_sum.sum() * math.log(4 / 0.05)))


@pytest.mark.parametrize(("eta", "threshold"), [(0.05, 5.02052), (0.001, 9.22543)])
def test_logarithmic_threshold_values(eta, threshold):
    result = minimax.frobenius_log([[(0, 1)]] * 2, [[(1, 2)]] * 2, eta=eta, vertices=3)
    assert result.threshold == pytest.approx(threshold, abs=1e-5)
    assert result.constants["t1"] == pytest.approx(
        threshold / math.log(2 / eta) / math.log(3 / eta), rel=1e-5
    )


@pytest.mark.parametrize("name", TESTS)
@pytest.mark.parametrize("scenario", ["sparse", "hubs", "symmetric as directed"])
def test_type_i_error_is_at_most_half_eta(name, scenario):
    test, m = TESTS[name]
    model = (
        models.chung_lu(np.linspace(0.1, 1, VERTEX_COUNT) ** 4 * 40)
        if scenario == "hubs"
        else models.erdos_renyi(VERTEX_COUNT, 0.03)
    )
    rng, trial_count, rejection_count = np.random.default_rng(0), 200, 0
    for _ in range(trial_count):
        graphs, directed = model.sample(2 * m, rng=rng), scenario == "symmetric as directed"
        if directed:
            graphs = [np.vstack([edges, edges[:, ::-1]]) for edges in graphs]
        rejection_count += test(
            graphs[:m], graphs[m:], eta=0.2, vertices=VERTEX_COUNT, directed=directed
        ).reject
    assert rejection_count <= 0.1 * trial_count


@pytest.mark.parametrize("name", TESTS)
def test_large_density_difference_is_detected(name):
    test, m = TESTS[name]
    p, q = models.erdos_renyi(VERTEX_COUNT, 0.6), models.erdos_renyi(VERTEX_COUNT, 0.05)
    assert test(p.sample(m, rng=1), q.sample(m, rng=2)).reject


@pytest.mark.parametrize("directed", [False, True])
def test_trimming_removes_hub_from_one_graph_only(directed):
    n = 600
    stack = sample_stack(np.random.default_rng(0), 2, n, 0.01, directed)
    stack[0, 1:, 0] = 1
    if not directed:
        stack[0, 0, 1:] = 1
    result = minimax.trimmed_operator(load_stack(stack, 1, directed), delta=0.02)
    untrimmed = compute_difference_norm(stack)
    stack[0, 0, :] = stack[0, :, 0] = 0
    assert result.statistic == pytest.approx(compute_difference_norm(stack), rel=1e-6)
    assert result.statistic < untrimmed / 2
    log_term = math.log(8 * n / 0.05)
    assert result.threshold == pytest.approx(
        log_term / 3 + math.sqrt(log_term**2 / 9 + 4 * n * 0.02 * log_term)
    )


@pytest.mark.parametrize("graph", [[], [(0, 1)], [(0, 1), (1, 2), (5, 2)]])
@pytest.mark.parametrize("name", sorted(TESTS.keys() - {"trimmed_operator"}))
def test_identical_and_empty_groups_do_not_reject(name, graph):
    test, m = TESTS[name]
    result = test([graph] * m, [graph] * m)
    assert (result.reject, result.statistic) == (False, 0)


def test_custom_constants_scale_thresholds():
    ring, chords = ([(i, (i + step) % 30) for i in range(30)] for step in (1, 7))
    data = nc.load([ring, ring], [chords, chords])
    assert minimax.frobenius(data, t1=2).threshold == pytest.approx(2 / math.sqrt(0.05))
    assert minimax.frobenius(data, t2=0.08).reject
    assert not minimax.frobenius(data, t2=0.09).reject  # sigma_hat is sqrt(60)
    assert minimax.operator(data, t1=3).threshold == pytest.approx(
        3 * math.sqrt(math.log(30 / 0.05))
    )


def test_decide_selects_test_by_sample_size_and_delta():
    graph = models.erdos_renyi(100, 0.1).sample()
    assert minimax.decide(graph, graph).test == "operator"
    assert minimax.decide(graph, graph, delta=0.2).test == "trimmed_operator"
    assert minimax.decide([graph, graph], [graph, graph], delta=0.2).test == "frobenius"


@pytest.mark.parametrize(
    ("test", "sizes", "options", "message"),
    [
        (minimax.frobenius, (1, 1), {}, "Theorem 4.1.*compare"),
        (minimax.operator, (1, 2), {}, "equal size"),
        (minimax.frobenius, (2, 2), {"eta": 1}, "eta"),
        (minimax.density, (2, 2), {"eta": math.nan}, "eta"),
        (minimax.trimmed_operator, (1, 1), {"delta": 1.5}, "delta"),
        (minimax.trimmed_operator, (1, 1), {"delta": 0.1}, "10 / n"),
        (minimax.trimmed_operator, (1, 1), {"delta": 0.2}, "density of 0.5"),
        (minimax.trimmed_operator, (2, 2), {"delta": 0.9}, "one graph per group"),
    ],
)
def test_invalid_arguments_are_rejected(test, sizes, options, message):
    graph = models.erdos_renyi(100, 0.5).sample()
    with pytest.raises(ValueError, match=message):
        test([graph] * sizes[0], [graph] * sizes[1], **options)


ELL_ETA = math.sqrt(math.log(1 + 4 * 0.95**2))


@pytest.mark.parametrize(
    ("distance", "design", "expected"),
    [
        ("frobenius", {"m": 1}, (25, 100, 100, False)),
        ("frobenius", {}, (math.sqrt(ELL_ETA * 25 / 8), 100, 5, True)),
        ("frobenius", {"delta": 1e-6}, (2.5e-4, 1e-3, 1e-3, False)),
        (
            "frobenius",
            {"delta": 100, "sparsity": "frobenius"},
            (math.sqrt(ELL_ETA * 25 / 8), 100, 5, True),
        ),
        ("frobenius", {"m": 1, "model": "sbm"}, (10 / 16, 100, None, None)),
        ("operator", {"m": 1}, (10 / 16, 100, 10, True)),
        ("operator", {"delta": 100, "sparsity": "row"}, (5 / 16, 100, 5, True)),
        (
            "operator",
            {"model": "er"},
            (0.999 * math.sqrt(ELL_ETA / 80), 100, math.sqrt(0.025), True),
        ),
        ("tv", {"m": 1}, (0.999, 1, 1, False)),
        ("tv", {}, (0, 1, None, None)),
        ("kl", {"m": 137}, (math.inf, math.inf, math.inf, False)),
        ("kl", {"m": 138}, (0, math.inf, None, None)),
        ("zero", {}, (999_000, 999_000, 999_000, False)),
    ],
)
def test_separation_bounds(distance, design, expected):
    result = minimax.separation(distance, **({"n": 1000, "m": 4, "delta": 0.1} | design))
    assert (result.lower, result.upper, result.rate, result.solvable) == pytest.approx(expected)
