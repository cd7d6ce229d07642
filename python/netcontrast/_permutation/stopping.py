"""Stopping rules for sequential permutation tests."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence

from .adjustment import MIN_RESAMPLES_FOR_WEIGHTS, compute_adjusted_pvalues
from .distribution import NullDistribution
from .driver import EvaluationStep, NullDistributions, StoppingRule

#: The probability, at each interim analysis, of a wrong decision when the p-value equals alpha.
_INTERIM_ERROR_RATE = 0.01
#: An upper bound on the fraction of alpha that one expensive statistic receives.
_MAX_EXPENSIVE_ALPHA_FRACTION = 0.2
#: The z-score that rejects at once, in the first step and in later steps.
_FIRST_OUTLIER_Z_SCORE, _OUTLIER_Z_SCORE = 9.0, 6.0


class BesagCliffordRule[Key](StoppingRule[Key]):
    """Stops each statistic once it has too many exceedances to be significant at `alpha`."""

    def __init__(self, alpha: float, max_resample_count: int, batch_size: int) -> None:
        self._max_exceedances = max(20, math.floor(alpha * (max_resample_count + 1)) + 1)
        self._batch_size = batch_size

    def iterate_steps(
        self, keys: Sequence[Key], resample_count: int, distributions: NullDistributions[Key]
    ) -> Iterator[EvaluationStep[Key]]:
        batch_count = 0
        while keys and 1 + batch_count * self._batch_size < resample_count:
            # Steps grow by half, in even numbers of batches so that two threads stay busy.
            batch_count += min(max(2, batch_count // 4 * 2), 256)
            yield EvaluationStep(keys, 1 + batch_count * self._batch_size)
            keys = [key for key in keys if not self._has_stopped(distributions[key])]

    def _has_stopped(self, distribution: NullDistribution) -> bool:
        return len(distribution.exceedance_indices) >= self._max_exceedances

    def compute_pvalue(self, distribution: NullDistribution) -> tuple[float, int]:
        """Return the sequential p-value, and the number of resamples up to the stopping time."""
        if not self._has_stopped(distribution):
            return distribution.pvalue, len(distribution) - 1
        random_count = int(distribution.exceedance_indices[self._max_exceedances - 1])
        return self._max_exceedances / random_count, random_count


class CurtailmentRule[Key](StoppingRule[Key]):
    """Stops each group of statistics once all of them have `max_exceedances`.

    If some statistic never has, all groups are completed, so that they can be adjusted jointly.
    """

    #: Whether some statistic can be significant, once the test has run.
    has_candidate: bool

    def __init__(
        self, groups: Sequence[Sequence[Key]], max_exceedances: int, first_count: int
    ) -> None:
        self._groups, self._max_exceedances = groups, max_exceedances
        self._first_count = first_count

    def iterate_steps(
        self, keys: Sequence[Key], resample_count: int, distributions: NullDistributions[Key]
    ) -> Iterator[EvaluationStep[Key]]:
        def is_candidate(key: Key) -> bool:
            return len(distributions[key].exceedance_indices) < self._max_exceedances

        groups, count = self._groups, 0
        while groups and count < resample_count:
            count = max(self._first_count, 2 * count)
            yield EvaluationStep([key for group in groups for key in group], count)
            groups = [group for group in groups if any(map(is_candidate, group))]
        self.has_candidate = bool(groups)
        if self.has_candidate:
            yield EvaluationStep(keys, resample_count)


class DecisionRule[Key](StoppingRule[Key]):
    """Stops a min-p test once its decision at `alpha` is determined. It yields no valid p-value.

    Low-cost statistics run first, on all resamples. The resample count of the others then doubles
    until a z-score exceeds the outlier threshold, none can be significant, or a binomial test
    separates the adjusted p-value from `alpha`.
    """

    #: The decision, once the test has run.
    reject: bool

    def __init__(
        self,
        alpha: float,
        alpha_weights: Mapping[Key, float],
        expensive_groups: Collection[Sequence[Key]],
        resample_range: tuple[int, int],
    ) -> None:
        """The statistics in one of `expensive_groups` are computed, and dropped, together.

        `resample_range` holds their first and their largest resample count.
        """
        self._alpha, self._alpha_weights = alpha, alpha_weights
        self._expensive_groups = expensive_groups
        self._first_count, self._max_count = resample_range

    def iterate_steps(
        self, keys: Sequence[Key], resample_count: int, distributions: NullDistributions[Key]
    ) -> Iterator[EvaluationStep[Key]]:
        def compute_pvalue(keys: Sequence[Key], count: int) -> float:
            truncated = {key: distributions[key].truncate(count) for key in keys}
            return min(compute_adjusted_pvalues(truncated, self._alpha_weights).values())

        alpha, groups = self._alpha, self._expensive_groups
        cheap_keys = [key for key in keys if not any(key in group for group in groups)]
        yield EvaluationStep(cheap_keys, resample_count)
        cheap_pvalue = compute_pvalue(cheap_keys, resample_count)
        # The cheap statistics hold more than half of alpha.
        if cheap_pvalue <= alpha / 2:
            self.reject = True
            return

        count, max_count = self._first_count, min(self._max_count, resample_count)
        while count < max_count:
            active_keys = [key for group in groups for key in group]
            yield EvaluationStep(active_keys, count)
            max_z_score = _OUTLIER_Z_SCORE if count > self._first_count else _FIRST_OUTLIER_Z_SCORE
            if any(distributions[key].z_score >= max_z_score for key in active_keys):
                self.reject = True
                return
            exceedances = {key: len(distributions[key].exceedance_indices) for key in active_keys}
            level = alpha * _MAX_EXPENSIVE_ALPHA_FRACTION
            groups = [
                group
                for group in groups
                if not all(_exceeds_rate(exceedances[key], count - 1, level) for key in group)
            ]
            if not groups and cheap_pvalue > alpha:
                self.reject = False
                return
            if count >= MIN_RESAMPLES_FOR_WEIGHTS:
                yield EvaluationStep(keys, count)
                joint_exceedances = round(compute_pvalue(keys, count) * count) - 1
                self.reject = _exceeds_rate(count - 1 - joint_exceedances, count - 1, 1 - alpha)
                # With fewer than 2 exceedances, the rank of a statistic is not yet resolved.
                is_resolved = all(exceedance_count > 1 for exceedance_count in exceedances.values())
                if self.reject or (
                    is_resolved and _exceeds_rate(joint_exceedances, count - 1, alpha)
                ):
                    return
            count *= 2
        yield EvaluationStep(keys, max_count)
        self.reject = compute_pvalue(keys, max_count) <= alpha


def _exceeds_rate(success_count: int, trial_count: int, rate: float) -> bool:
    """Return whether a one-sided binomial test shows a success probability above `rate`."""
    from scipy.special import bdtrc

    if success_count == 0:
        return False
    return bool(bdtrc(success_count - 1, trial_count, rate) <= _INTERIM_ERROR_RATE)
