"""Multiple-testing adjustments."""

import math
from collections.abc import Collection, Mapping

import numpy as np

from .._types import FloatArray, IntArray
from .distribution import NullDistribution, compute_count_pvalues

#: With fewer resamples, unequal weights would leave the low-weight statistics unable to reject.
MIN_RESAMPLES_FOR_WEIGHTS = 100
#: A difference without noise gives a z-score of about 4.5 among the 35 permutations of 4v4.
_DECISIVE_Z_SCORE = 4.0
#: The increment of a decisive score, which exceeds every other score.
_DECISIVE_SCORE = 1000.0


class MinPAdjustment[Key]:
    """Westfall-Young min-p adjustment over statistics that share their resamples.

    Each resample is ranked by its smallest p-value, divided by that statistic's weight. With few
    resamples the ranks tie and a tied minimum could never reject, so the z-score breaks ties. A
    maximum that is a clear outlier ranks higher still, so that it can reject with a small weight.
    A decisive outlier of one of `priority_keys` outranks every value of the other statistics.
    """

    def __init__(
        self,
        distributions: Mapping[Key, NullDistribution],
        alpha_weights: Mapping[Key, float] | None = None,
        priority_keys: Collection[Key] = (),
    ) -> None:
        self._distributions, self._priority_keys = distributions, priority_keys
        self._alpha_weights = alpha_weights or dict.fromkeys(distributions, 1.0)
        self._sorted_values = {key: np.sort(each.values) for key, each in distributions.items()}
        scores = [
            self._compute_rank_scores(key, each.values) for key, each in distributions.items()
        ]
        max_scores = np.max(scores, axis=0)
        #: Whether the observed data are a decisive outlier of one of `priority_keys`.
        self.is_decisive = bool(priority_keys) and bool(max_scores[0] > _DECISIVE_SCORE / 2)
        self._sorted_max_scores = np.sort(max_scores)

    def _count_exceedances(self, key: Key, values: FloatArray) -> IntArray:
        sorted_values = self._sorted_values[key]
        thresholds = values - self._distributions[key].tie_tolerance
        return np.maximum(len(sorted_values) - np.searchsorted(sorted_values, thresholds), 1)

    def _compute_rank_scores(self, key: Key, values: FloatArray) -> FloatArray:
        """Return scores that are comparable across statistics. Larger is more significant."""
        distribution, sorted_values = self._distributions[key], self._sorted_values[key]
        counts = self._count_exceedances(key, values)
        deviation = distribution.floor_standard_deviation(float(distribution.values.std()))
        # Rounding makes equivalent statistics tie with each other.
        z_scores = ((sorted_values[-counts] - sorted_values.mean()) / deviation).round(4)
        expected_max = math.sqrt(2 * math.log(len(sorted_values)))
        outlier_excess = np.maximum(z_scores - expected_max, 0) * (counts == 1)
        log_ratio = np.log(self._alpha_weights[key] / counts)
        scores = log_ratio + 2 * outlier_excess + 1e-8 * np.arctan(z_scores)
        if key in self._priority_keys:
            scores += _DECISIVE_SCORE * (z_scores >= _DECISIVE_Z_SCORE)
        return scores

    def compute_marginal_pvalues(self, key: Key, values: FloatArray) -> FloatArray:
        """Return the p-value of each of `values` under the statistic `key` alone."""
        counts = self._count_exceedances(key, values)
        return compute_count_pvalues(counts, len(self._sorted_max_scores))

    def adjust_statistic_values(self, key: Key, values: FloatArray) -> FloatArray:
        """Return the adjusted p-value of each of `values` of the statistic `key`."""
        scores, total = self._compute_rank_scores(key, values), len(self._sorted_max_scores)
        return (total - np.searchsorted(self._sorted_max_scores, scores - 1e-14)) / total


def compute_adjusted_pvalues[Key](
    distributions: Mapping[Key, NullDistribution],
    alpha_weights: Mapping[Key, float] | None = None,
    priority_keys: Collection[Key] = (),
) -> dict[Key, float]:
    """Return the min-p adjusted p-value of each statistic's observed value."""
    uses_weights = min(map(len, distributions.values())) >= MIN_RESAMPLES_FOR_WEIGHTS
    adjustment = MinPAdjustment(
        distributions, alpha_weights if uses_weights else None, priority_keys
    )
    return {
        key: float(adjustment.adjust_statistic_values(key, distribution.values[:1])[0])
        for key, distribution in distributions.items()
    }


def adjust_benjamini_hochberg(pvalues: FloatArray, test_count: int) -> FloatArray:
    """Adjust `pvalues`, which are the smallest among `test_count` tests."""
    order = np.argsort(pvalues)[::-1]
    adjusted = np.empty(len(pvalues))
    ranks = np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum.accumulate(pvalues[order] * test_count / ranks)
    return np.minimum(adjusted, 1)
