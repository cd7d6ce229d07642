"""A min-p test in two stages, for statistics whose costs differ by orders of magnitude.

Cheap statistics are evaluated on every resample. Expensive ones share a small subsample, and stop
once they cannot be significant. The two families split alpha. A design with too few permutations
for that split has one joint adjustment, in which a decisive cheap statistic outranks all others.
"""

import dataclasses
import functools
import math
from collections.abc import Mapping, Sequence

from .adjustment import MinPAdjustment, compute_adjusted_pvalues
from .contrasts import ContrastBatch, ContrastScheme
from .distribution import NullDistribution
from .driver import BatchEvaluator, run_permutation_test
from .stopping import CurtailmentRule
from .subsample import SubsampledScheme


@dataclasses.dataclass(frozen=True)
class StagePlan[Key]:
    alpha: float
    alpha_weights: Mapping[Key, float]
    #: The statistics in one group are computed, and stopped, together.
    expensive_groups: Sequence[Sequence[Key]]
    #: The fraction of alpha that each of `expensive_groups` receives.
    group_fraction: float
    #: The resample count of the expensive statistics: in their first step, and at most.
    first_count: int
    max_count: int
    seed: int

    @property
    def expensive_keys(self) -> list[Key]:
        return [key for group in self.expensive_groups for key in group]

    @property
    def cheap_keys(self) -> list[Key]:
        return [key for key in self.alpha_weights if key not in self.expensive_keys]

    @property
    def expensive_fraction(self) -> float:
        return self.group_fraction * len(self.expensive_groups)


@dataclasses.dataclass
class SchemeResult[Key]:
    """The outcome under one scheme. A statistic that was not evaluated has no entries."""

    distributions: dict[Key, NullDistribution]
    adjusted_pvalues: dict[Key, float]
    #: The smallest attainable adjusted p-value.
    min_pvalue: float
    #: The statistics that were stopped before their last resample.
    stopped_keys: set[Key] = dataclasses.field(default_factory=set)


def _divide_pvalues[Key](pvalues: Mapping[Key, float], fraction: float) -> dict[Key, float]:
    return {key: min(pvalue / fraction, 1.0) for key, pvalue in pvalues.items()}


class _StagedRun[Key]:
    """Both stages under one scheme. The constructor runs the first."""

    def __init__(
        self,
        scheme: ContrastScheme,
        evaluate: BatchEvaluator[ContrastBatch, Key],
        plan: StagePlan[Key],
    ) -> None:
        self._scheme, self._evaluate, self._plan = scheme, evaluate, plan
        cheap_keys, cheap_fraction = plan.cheap_keys, 1 - plan.expensive_fraction
        self._is_joint = bool(plan.expensive_groups) and (
            scheme.min_pvalue > plan.alpha * plan.group_fraction
        )
        cheap_scheme = self._subsample if self._is_joint else scheme
        distributions = dict(run_permutation_test(cheap_scheme, evaluate, cheap_keys))
        pvalues = self._adjust_jointly(distributions) if cheap_keys else {}
        #: Whether a joint adjustment could find a cheap statistic significant.
        self._has_cheap_candidate = min(pvalues.values(), default=1) <= plan.alpha
        min_pvalue = max(scheme.min_pvalue, 1 / self._plan.max_count)
        if cheap_keys and not self._is_joint:
            min_pvalue = scheme.min_pvalue / cheap_fraction
        self.result = SchemeResult(distributions, pvalues, min_pvalue)
        #: Whether the second stage cannot change the smallest cheap p-value.
        self.is_final = not self._is_joint or (
            bool(cheap_keys) and MinPAdjustment(distributions, None, cheap_keys).is_decisive
        )
        if not (self._is_joint and self.is_final):
            self.result.adjusted_pvalues = _divide_pvalues(pvalues, cheap_fraction)

    @functools.cached_property
    def _subsample(self) -> SubsampledScheme:
        return SubsampledScheme(self._scheme, self._plan.max_count, self._plan.seed)

    def _adjust_jointly(self, distributions: Mapping[Key, NullDistribution]) -> dict[Key, float]:
        priority_keys = self._plan.cheap_keys if self._is_joint else []
        return compute_adjusted_pvalues(distributions, self._plan.alpha_weights, priority_keys)

    def run_expensive_stage(self) -> None:
        plan, result, count = self._plan, self.result, self._subsample.resample_count
        rule = None
        if not (self._is_joint and self._has_cheap_candidate):
            max_exceedances = max(math.floor(plan.alpha * plan.group_fraction * count), 1)
            rule = CurtailmentRule(plan.expensive_groups, max_exceedances, plan.first_count)
        expensive = run_permutation_test(self._subsample, self._evaluate, plan.expensive_keys, rule)
        result.distributions |= expensive
        if rule and not rule.has_candidate:
            for group in plan.expensive_groups:
                pvalues = compute_adjusted_pvalues({key: expensive[key] for key in group})
                result.adjusted_pvalues |= _divide_pvalues(pvalues, plan.group_fraction)
            result.stopped_keys = {key for key in expensive if len(expensive[key]) < count}
        elif self._is_joint:
            result.adjusted_pvalues = self._adjust_jointly(result.distributions)
        else:
            pvalues = self._adjust_jointly(expensive)
            result.adjusted_pvalues |= _divide_pvalues(pvalues, plan.expensive_fraction)


def take_largest_pvalues[Key](results: Sequence[SchemeResult[Key]]) -> dict[Key, float]:
    """Return each statistic's largest adjusted p-value under the schemes that evaluated it."""
    return {
        key: max(result.adjusted_pvalues.get(key, 0.0) for result in results)
        for key in results[0].adjusted_pvalues
    }


def run_staged_test[Key](
    schemes: Sequence[ContrastScheme],
    evaluate: BatchEvaluator[ContrastBatch, Key],
    plan: StagePlan[Key],
    allow_skipping: bool,
) -> list[SchemeResult[Key]]:
    """Test under each of `schemes`. A statistic is significant only if it is under all of them.

    With `allow_skipping`, the second stage does not run if the first one rejects.
    """
    runs = [_StagedRun(scheme, evaluate, plan) for scheme in schemes]
    results = [run.result for run in runs]
    has_rejected = all(run.is_final for run in runs) and any(
        pvalue <= plan.alpha for pvalue in take_largest_pvalues(results).values()
    )
    if plan.expensive_groups and not (has_rejected and allow_skipping):
        for run in runs:
            run.run_expensive_stage()
            if min(run.result.adjusted_pvalues.values()) > plan.alpha:
                break
    return results
