"""One graph per group: the required assumption, and the magnitudes of weights."""

import netcontrast as nc
import numpy as np
import pytest

from tests.support.level import assert_level


@pytest.mark.parametrize("analysis", [nc.compare, nc.locate, nc.effect_size, nc.plot])
def test_default_null_is_refused(analysis):
    with pytest.raises(nc.InputError, match=r'one graph per group.*null="edges"'):
        analysis([(0, 1), (1, 2)], [(0, 1)])


def test_power_assumes_its_models_independent_edges():
    p, q = nc.models.erdos_renyi(60, 0.1), nc.models.erdos_renyi(60, 0.4)
    assert nc.power(p, q, m=1, n_trials=3, test=nc.compare).power == (1.0,)


def compare_counts(rng, pair_count, factor, directed):
    """Compares Poisson counts, of which the 30 heaviest are multiplied by `factor` in group b."""
    rates = np.random.default_rng(0).lognormal(0, 1.5, (40, 40))
    shifted = rates * np.where(rates >= np.sort(rates, axis=None)[-30], factor, 1)
    stack = rng.poisson([rates] * pair_count + [shifted] * pair_count).astype(float)
    # Both directions have the same weight, so they are perfectly dependent.
    stack += stack.transpose(0, 2, 1)
    options = {"paired": pair_count > 1, "directed": directed, "threads": 1}
    return nc.compare(*np.split(stack, 2), null="edges", views="density", **options)


@pytest.mark.parametrize(("pair_count", "directed"), [(1, False), (1, True), (3, False)])
def test_rise_in_the_heaviest_pairs_is_detected(pair_count, directed):
    result = compare_counts(np.random.default_rng(1), pair_count, 2, directed)
    assert result.reject
    assert "weights" in result.views["density"].method


def test_magnitude_statistic_equals_the_definition():
    stack = np.random.default_rng(2).lognormal(size=(4, 30, 30)) * (1 - np.eye(30))
    stack[:2, :10] *= np.where(stack[:2, :10] > 2, 30, 1)
    result = nc.compare(stack[:2], stack[2:], paired=True, null="edges", views="density")
    differences = stack[:2] - stack[2:]
    terms = np.triu(differences + differences.transpose(0, 2, 1))
    expected = abs(terms.sum()) / np.linalg.norm(terms.ravel())
    assert result.views["density"].statistic == pytest.approx(expected)


def test_level_with_weights():
    rng = np.random.default_rng(3)
    assert_level(
        {
            directed: [compare_counts(rng, 1, 1, directed).reject for _ in range(300)]
            for directed in (False, True)
        }
    )
