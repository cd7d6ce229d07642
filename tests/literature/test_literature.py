"""The published tests in `netcontrast.literature`: statistics, levels and preconditions."""

import functools
import math

import netcontrast as nc
import numpy as np
import pytest
import scipy.linalg
from netcontrast import literature, models
from netcontrast.literature import _tracy_widom, _welch
from scipy.stats import chi2, fisher_exact, norm, ttest_ind

from tests.support.graphs import sample_stack
from tests.support.level import assert_level, exceeds_level
from tests.support.two_group_oracle import (
    compute_difference_norm,
    compute_split_half_sums,
    enumerate_graph_null,
)


def test_statistics_match_dense_formulas():
    stack = sample_stack(np.random.default_rng(0), 6, 20, 0.4)
    data, (mu, sigma_squared) = (
        nc.load(stack[:3], stack[3:]),
        compute_split_half_sums(stack, False),
    )
    assert literature.asymp_normal(data).pvalue == pytest.approx(
        2 * norm.sf(abs(mu) / math.sqrt(sigma_squared))
    )
    norms = np.array(
        [compute_difference_norm(permuted) for permuted in enumerate_graph_null(stack, 3, False)]
    )
    result = literature.boot_spectral(data)
    assert result.statistic == pytest.approx(norms[0] / math.sqrt(stack.sum((0, 1)).max()))
    assert result.pvalue == pytest.approx(np.mean(norms >= norms[0] - 1e-9))

    stack_of_two = sample_stack(np.random.default_rng(0), 2, 200, 0.4)
    p, q = stack_of_two.sum((1, 2)) / (200 * 199)
    scaled = compute_difference_norm(stack_of_two) / math.sqrt(199 * (p * (1 - p) + q * (1 - q)))
    assert literature.asymp_tw(*stack_of_two).statistic == pytest.approx(
        200 ** (2 / 3) * (scaled - 2), abs=1e-3
    )
    x, y = (
        vectors[:, -1:] * math.sqrt(values[-1])
        for values, vectors in map(np.linalg.eigh, stack_of_two)
    )
    distance = np.linalg.norm(x @ scipy.linalg.orthogonal_procrustes(x, y)[0] - y)
    assert literature.boot_ase(*stack_of_two, n_resamples=1).statistic == pytest.approx(
        distance, rel=1e-4
    )


@pytest.mark.parametrize(("s", "tail"), [(-1.2686, 0.5), (0.9793, 0.05), (2.0234, 0.01)])
def test_tracy_widom_quantiles(s, tail):
    assert math.exp(_tracy_widom._compute_tracy_widom_log_tail(s)) == pytest.approx(tail, rel=1e-3)


TWO_BLOCK_PROBABILITIES = [[0.7, 0.3], [0.3, 0.7]]
#: For each test: the function, the graphs per group, and the number of null trials.
SIMULATIONS = {
    "asymp_normal": (literature.asymp_normal, 2, 200),
    "boot_frobenius": (functools.partial(literature.boot_frobenius, n_resamples=99), 4, 200),
    "boot_spectral": (literature.boot_spectral, 4, 100),
    "asymp_tw": (functools.partial(literature.asymp_tw, n_blocks=2), 1, 40),
    "boot_ase": (functools.partial(literature.boot_ase, rank=2, n_resamples=19), 1, 20),
    "boot_epa": (functools.partial(literature.boot_epa, rank=2, n_resamples=19), 1, 20),
    "higher_criticism": (functools.partial(literature.higher_criticism, n_resamples=39), 8, 100),
}


def test_level():
    rng, model = np.random.default_rng(0), models.block_model([50, 50], TWO_BLOCK_PROBABILITIES)
    rejections = {}
    for name, (test, m, trial_count) in SIMULATIONS.items():
        result = nc.power(model, model, m=m, test=test, n_trials=trial_count, rng=rng)
        rejections[name] = np.arange(trial_count) < round(result.power[0] * trial_count)
    assert_level(rejections)


@pytest.mark.parametrize("name", sorted(SIMULATIONS.keys() - {"asymp_tw"}))
def test_block_size_change_is_detected(name):
    test, m, _ = SIMULATIONS[name]
    p, q = (models.block_model(sizes, TWO_BLOCK_PROBABILITIES) for sizes in ([50, 50], [30, 70]))
    assert test(p.sample(m, rng=1), q.sample(m, rng=2)).reject


def test_tracy_widom_detects_community_shift():
    p, q = models.operator_pair(300, 0.8, 0.1)
    assert literature.asymp_tw(p.sample(rng=1), q.sample(rng=2)).reject


@pytest.mark.parametrize("test", [literature.asymp_tw, literature.boot_ase, literature.boot_epa])
def test_sparse_graphs_are_rejected(test):
    with pytest.raises(nc.InputError, match=r"too sparse.*compare"):
        test(*models.erdos_renyi(2000, 3 / 2000).sample(2))


def get_edge_matrix_from_stack(stack, directed):
    n = stack.shape[1]
    return stack[:, ~np.eye(n, dtype=bool) if directed else np.tri(n, k=-1, dtype=bool)]


@pytest.mark.parametrize(("size_a", "directed"), [(150, False), (120, True)])
def test_chi2_is_sum_of_squared_welch_statistics(size_a, directed):
    stack = sample_stack(np.random.default_rng(0), 300, 5, 0.4, directed)
    stack[:, 0, 1] = stack[:, 1, 0] = 0
    values = get_edge_matrix_from_stack(stack, directed)
    varying = values[:, values.any(axis=0)]
    squares = np.square(
        ttest_ind(varying[:size_a], varying[size_a:], equal_var=False).statistic
    ).sum()
    result = literature.asymp_chi2(stack[:size_a], stack[size_a:], directed=directed)
    assert result.statistic == pytest.approx(squares)
    assert result.pvalue == pytest.approx(chi2.sf(squares, values.shape[1]))


def test_chi2_log_pvalue_does_not_underflow():
    rng = np.random.default_rng(0)
    a, b = (sample_stack(rng, 200, 3, density) for density in (0.1, 0.9))
    result = literature.asymp_chi2(a, b)
    # With 3 degrees of freedom, P(X > x) = 2 (sf(r) + r pdf(r)) for the normal and r = sqrt(x).
    root = math.sqrt(result.statistic)
    log_tail = math.log(2) + np.logaddexp(norm.logsf(root), math.log(root) + norm.logpdf(root))
    assert result.log_pvalue == pytest.approx(log_tail, abs=1e-3)
    assert log_tail < -750
    a[:, 0, 1] = a[:, 1, 0] = 1
    b[:, 0, 1] = b[:, 1, 0] = 0
    assert "p = 1e-307 (Asymp-Chi2, statistic inf" in str(literature.asymp_chi2(a, b))


def simulate_chi2_trials(trial_count, m, n, density_sd):
    """Yields null data sets, and whether the chi-squared test rejects without its guard."""
    rng = np.random.default_rng(0)
    for _ in range(trial_count):
        densities = 0.5 + density_sd * rng.choice([-1, 1], (2 * m, 1, 1))
        upper = np.triu(rng.random((2 * m, n, n)) < densities, 1)
        stack = upper | upper.transpose(0, 2, 1)
        data = nc.load(stack[:m], stack[m:], directed=False, format="matrix")
        yield data, _welch.WelchSum(data._graphs).log_pvalue <= math.log(0.05)


def count_chi2_input_errors(data_sets):
    error_count = 0
    for data in data_sets:
        try:
            literature.asymp_chi2(data)
        except nc.InputError:
            error_count += 1
    return error_count


def test_chi2_accepts_inputs_where_level_holds():
    data_sets, rejections = zip(*simulate_chi2_trials(600, 100, 6, 0), strict=True)
    assert_level({"100 graphs per group": rejections})
    assert count_chi2_input_errors(data_sets[:150]) <= 0.05 * 150


@pytest.mark.parametrize(("m", "n", "density_sd"), [(15, 20, 0), (100, 10, 0.3)])
def test_chi2_raises_where_level_fails(m, n, density_sd):
    data_sets, rejections = zip(*simulate_chi2_trials(150, m, n, density_sd), strict=True)
    assert exceeds_level(rejections)
    assert count_chi2_input_errors(data_sets) == 150


def compute_fisher_pvalues(values, size_a):
    return [
        compute_fisher_pvalue(
            *(
                (group.sum(), len(group) - group.sum())
                for group in (column[:size_a], column[size_a:])
            )
        )
        for column in values.T
    ]


def compute_higher_criticism(pvalues):
    """Returns the statistic of each row of `pvalues`, which has one row per permutation."""
    terms = [np.zeros(len(pvalues))]
    for value in np.unique(pvalues):
        fractions = (pvalues <= value).mean(axis=1)
        if (t := fractions.mean()) <= 0.5 + 1e-9:
            terms.append((fractions - t) / math.sqrt(t * (1 - t) / pvalues.shape[1]))
    return np.max(terms, axis=0)


@functools.cache
def compute_fisher_pvalue(*table):
    return round(fisher_exact(table).pvalue, 12)


@pytest.mark.parametrize(("size_a", "size_b", "directed"), [(5, 5, False), (3, 6, True)])
def test_higher_criticism_matches_enumeration(size_a, size_b, directed):
    rng = np.random.default_rng(0)
    stack = np.concatenate(
        [sample_stack(rng, *item, directed) for item in [(size_a, 6, 0.3), (size_b, 6, 0.7)]]
    )
    stack[:, 0, 1] = stack[:, 1, 0] = 1
    varying = get_edge_matrix_from_stack(stack, directed).std(axis=0) > 0
    permuted_stacks = enumerate_graph_null(stack, size_a, False)
    values = compute_higher_criticism(
        np.array(
            [
                compute_fisher_pvalues(
                    get_edge_matrix_from_stack(item, directed)[:, varying], size_a
                )
                for item in permuted_stacks
            ]
        )
    )
    result = literature.higher_criticism(stack[:size_a], stack[size_a:], directed=directed)
    assert result.statistic == pytest.approx(values[0])
    assert values[0] > 0
    assert result.pvalue == pytest.approx(np.mean(values >= values[0] - 1e-9))


def test_higher_criticism_rejects_too_few_graphs():
    with pytest.raises(nc.InputError, match=r"smallest attainable p-value is 0\.1;"):
        literature.higher_criticism([[(0, 1)]] * 3, [[(1, 0), (1, 2)]] * 3)


@pytest.mark.parametrize("within", [0.8, 0.05], ids=["assortative", "disassortative"])
def test_epa_is_distance_between_truncated_svds(within):
    probabilities = np.kron(np.where(np.eye(2), within, 0.85 - within), np.ones((100, 100)))
    upper = np.triu(np.random.default_rng(0).random((2, 200, 200)) < probabilities, 1)
    stack_of_two = (upper | upper.transpose(0, 2, 1)).astype(float)
    first, second = (u[:, :2] * s[:2] @ v[:2] for u, s, v in map(np.linalg.svd, stack_of_two))
    result = literature.boot_epa(*stack_of_two, rank=2, n_resamples=1)
    assert result.statistic == pytest.approx(np.linalg.norm(first - second), rel=1e-4)
    if within < 0.5:
        with pytest.raises(nc.InputError, match="too small"):
            literature.boot_epa(*stack_of_two[:, 60:140, 60:140], rank=2)


@pytest.mark.parametrize("name", sorted(set(literature.__all__) - {"Published"}))
def test_weights_are_binarized(name):
    test, rng = getattr(literature, name), np.random.default_rng(0)
    m, n = (1, 200) if name in ("asymp_tw", "boot_ase", "boot_epa") else (100, 5)
    stack = sample_stack(rng, 2 * m, n, 0.5)
    weights = rng.normal(size=stack.shape)
    weighted = stack * (weights + weights.transpose(0, 2, 1))
    options = {} if name.startswith("asymp") else {"n_resamples": 19}
    expected, result = (test(graphs[:m], graphs[m:], **options) for graphs in (stack, weighted))
    assert (result.statistic, result.pvalue) == pytest.approx((expected.statistic, expected.pvalue))
    assert "any nonzero weight counts as an edge" in str(result)
