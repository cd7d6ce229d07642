"""Simulated type I error rates of `compare` on graphs with independent edges."""

import functools

import netcontrast as nc
import numpy as np
from netcontrast import models

from tests.support.level import assert_level


def simulate_rejections(rng, model, size_a, size_b, trial_count, symmetric=False, **options):
    """Returns whether each statistic, and the omnibus test, rejected in each null trial."""
    trial_pvalues = []
    for _ in range(trial_count):
        graphs = model.sample(size_a + size_b, rng=rng)
        if symmetric:
            graphs = [np.vstack([edges, edges[:, ::-1]]) for edges in graphs]
        result = nc.compare(
            graphs[:size_a],
            graphs[size_a:],
            directed=symmetric,
            format="edgelist",
            vertices=model.n,
            rng=rng,
            threads=1,
            **options,
        )
        pvalues = {name: view.unadjusted_pvalue for name, view in result.views.items()}
        trial_pvalues.append(pvalues | {"omnibus": result.pvalue})
    return {
        name: [pvalues.get(name, 1) <= 0.05 for pvalues in trial_pvalues]
        for name in set().union(*trial_pvalues)
    }


def assert_level_per_statistic(rejections_by_scenario):
    """Checks each statistic's level, pooled over the scenarios in which it applies."""
    for name in sorted(set().union(*rejections_by_scenario.values())):
        assert_level(
            {
                f"{name}, {scenario}": rejections[name]
                for scenario, rejections in rejections_by_scenario.items()
                if name in rejections
            }
        )


def test_level_with_skewed_degrees():
    rng, model = np.random.default_rng(0), models.chung_lu(30 * np.arange(1, 81) ** -0.7)
    simulate = functools.partial(simulate_rejections, rng, model, trial_count=400, null="edges")
    assert_level_per_statistic(
        {
            "1 against 1": simulate(1, 1),
            "1 against 4": simulate(1, 4),
            "3 against 2": simulate(3, 2),
            "symmetric": simulate(2, 2, symmetric=True),
            "paired": simulate(3, 3, paired=True),
            # The whitened statistic applies only here, so it has nothing to pool with.
            "permutation": simulate(6, 6, trial_count=600, null="graphs", n_resamples=99),
        }
    )


def test_level_of_large_graph_methods(large_graph_methods):
    rng, model = np.random.default_rng(0), models.erdos_renyi(300, 0.01)
    simulate = functools.partial(simulate_rejections, rng, model, null="edges")
    assert_level_per_statistic(
        {
            "1 against 1": simulate(1, 1, trial_count=200),
            "1 against 4": simulate(1, 4, trial_count=200),
            # The Frobenius statistic applies only here, so it has nothing to pool with.
            "symmetric": simulate(2, 2, trial_count=600, symmetric=True),
        }
    )
