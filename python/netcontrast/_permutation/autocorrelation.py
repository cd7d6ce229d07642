"""Permutation tests for serial dependence among the observations, and among their labels."""

from collections.abc import Sequence

import numpy as np

from .._design import DesignMatrix
from .._types import FloatArray, IntArray
from .distribution import NullDistribution
from .driver import NullDistributions, run_permutation_test
from .schemes import MonteCarloScheme
from .stopping import BesagCliffordRule

_RESAMPLE_COUNT = 199
#: The statistic weights each lag by its inverse, so longer lags add cost but little power.
_MAX_LAG = 32


def test_autocorrelation(
    design: DesignMatrix, gram: FloatArray, order: IntArray, seed: int
) -> NullDistribution:
    """Test whether residuals that are adjacent in `order` are more similar than others."""
    similarities = design.effect.full_model.estimate_signal_gram(gram)
    groups = design.by.values if design.groups else np.zeros(len(order), np.int64)
    tolerance = 1e-9 * float(np.abs(gram).max())
    return _resample_lagged_sum(similarities, order, groups, seed, tolerance)


def test_label_autocorrelation(
    design: DesignMatrix, order: IntArray, seed: int
) -> NullDistribution:
    """Test whether the contrasts are autocorrelated, as those of a step or a trend are."""
    similarities = design.contrasts.T @ design.contrasts
    return _resample_lagged_sum(similarities, order, np.zeros(len(order), np.int64), seed, 1e-9)


def _resample_lagged_sum(
    similarities: FloatArray, order: IntArray, blocks: IntArray, seed: int, tie_tolerance: float
) -> NullDistribution:
    """Permute `sum similarities[k, l] / (l - k)` over small lags `l - k`, within `blocks`."""
    rng, count = np.random.default_rng([seed, 2]), len(order)
    lags = range(1, min(max(count // 6, 1), _MAX_LAG) + 1)
    ordered_blocks = blocks[order]
    block_positions = np.argsort(ordered_blocks, kind="stable")

    def evaluate_batch(indices: range, _: Sequence[None]) -> NullDistributions[None]:
        orders = np.tile(order, (len(indices), 1))
        if indices.start > 0:
            sort_keys = ordered_blocks + rng.random(orders.shape)
            orders[:, block_positions] = order[np.argsort(sort_keys, axis=1)]
        sums = [similarities[orders[:, :-lag], orders[:, lag:]].sum(axis=1) / lag for lag in lags]
        return {None: NullDistribution(np.sum(sums, axis=0), tie_tolerance)}

    rule = BesagCliffordRule[None](0.05, _RESAMPLE_COUNT, batch_size=32)
    return run_permutation_test(MonteCarloScheme(_RESAMPLE_COUNT), evaluate_batch, [None], rule)[
        None
    ]
