"""The permutation test of whole graphs, which is exact under any dependence between edges."""

import dataclasses
import functools
import math
from collections.abc import Callable

import numpy as np

from .._core import LANE_COUNT
from .._features import AnalysisContext
from .._localization import LocalizationOptions, LocalizationResult
from .._localization.permutation import PermutationLocalizer
from .._permutation import (
    SKIPPED_RESULT,
    ContrastScheme,
    PermutationScheme,
    StatisticResult,
    compute_adjusted_pvalues,
    resample_statistic,
    run_permutation_test,
    sign_flips,
)
from .._permutation.contrasts import MAX_CONTRAST_ENTRIES
from .._permutation.staged import SchemeResult, StagePlan, run_staged_test, take_largest_pvalues
from .._statistics import StatisticEvaluator
from .._statistics.evaluator import StatisticKey
from .._types import FloatArray
from .base import OmnibusResult, TestProcedure

#: The multiplications that a default run may spend on edgewise statistics.
_COST_BUDGET = 1e10
_DEFAULT_RESAMPLE_COUNT, _MAX_RESAMPLE_COUNT = 10_000, 1_000_000
#: The multiplications for each quadratic form, and a count at which p can still be below 0.001.
_GRAM_COST_BUDGET, _MIN_GRAM_RESAMPLE_COUNT = 4e9, 2000
_MIN_SIGN_FLIP_COUNT = 128
#: The test runs in two stages if the budget allows fewer resamples of all statistics than this, or
#: than the first stage would have.
_MIN_JOINT_RESAMPLE_COUNT = 1000
#: The resamples of the first stage, and those of the second stage's first step.
_CHEAP_RESAMPLE_COUNT, _FIRST_STEP_COUNT = 5000, 2 * LANE_COUNT
#: The multiplications per edge and resample of the unit scores, and of TFCE in addition.
_LOCALIZATION_COST, _TFCE_COST = 24, 200


def _count_affordable_resamples(context: AnalysisContext, cost_per_edge: float) -> int:
    cost = context.max_entry_count * cost_per_edge * context.design.contrast_count
    return int(_COST_BUDGET / max(cost, 1))


def _count_gram_resamples(context: AnalysisContext) -> int:
    """Return the default resample count if only the cost of quadratic forms limits it."""
    affordable_count = int(_GRAM_COST_BUDGET / context.design.observation_count**2)
    return min(max(affordable_count, _MIN_GRAM_RESAMPLE_COUNT), _DEFAULT_RESAMPLE_COUNT)


def _get_resample_limit(context: AnalysisContext) -> int:
    return min(_MAX_RESAMPLE_COUNT, MAX_CONTRAST_ENTRIES // context.design.observation_count)


def choose_resample_count(context: AnalysisContext, cost_per_edge: float, alpha: float) -> int:
    """Return the default `n_resamples`: fewer for large graphs, but enough to reject at `alpha`."""
    limit = _get_resample_limit(context)
    minimum = min(math.ceil(5.6 / alpha), limit) if alpha * limit >= 1 else 100
    affordable_count = _count_affordable_resamples(context, cost_per_edge)
    count = max(minimum, min(affordable_count, _count_gram_resamples(context)))
    # Enumerating all permutations justifies up to 50% more time.
    return (count if context.permutations.distinct_count > 1.5 * count else 2 * count) - 1


class PermutationTest(TestProcedure):
    """If variances could be unequal, each p-value is the larger of two: by permutation and by
    sign flips."""

    null_name = "graphs"
    is_permutation_test = True

    @functools.cached_property
    def _variances(self) -> FloatArray:
        residual_squares = self.context.gram.compute_residual_squares()
        return sign_flips.estimate_relative_variances(self.context.design, residual_squares)

    @functools.cached_property
    def _needs_sign_flips(self) -> bool:
        design = self.context.design
        if not sign_flips.is_balanced(design):
            return sign_flips.has_weight_on_high_variance(design, self._variances)
        # In a balanced design only skewness matters, and unequal variances of weights suggest it.
        is_exposed = self.tests_units and self.context.weighted and not design.is_within_subjects
        return is_exposed and sign_flips.has_unequal_variances(design, self._variances)

    @property
    def reference(self) -> str:
        return "permutations and sign flips" if self._needs_sign_flips else "permutations"

    @property
    def is_exact(self) -> bool:
        return not (self.context.design.approximation_reason or self._needs_sign_flips)

    @property
    def description(self) -> str:
        design = self.context.design
        text = (
            f"Permutation test of {design.permutation_description}, which makes no assumption "
            "about edges."
        )
        if design.approximation_reason:
            text += f" It is approximate because {design.approximation_reason}."
        if self._needs_sign_flips:
            text += (
                " The graphs may have unequal variances, so each p-value is the larger of that "
                "test's and a sign-flip test's, which is approximate."
            )
        if design.groups and np.bincount(design.by.values).min() == 1:
            text += " A group of one graph is assumed to have the same variance as the others."
        return text

    def _build_schemes(self, n_resamples: int, one_sided: bool = False) -> list[ContrastScheme]:
        context = self.context
        scheme = PermutationScheme(context.permutations, n_resamples, context.seed)
        if not self._needs_sign_flips:
            return [scheme]
        # With few distinct permutations, more sign flips than permutations cost little.
        count = max(scheme.resample_count, min(n_resamples + 1, _MIN_SIGN_FLIP_COUNT))
        return [
            scheme,
            sign_flips.SignFlipScheme(
                context.design, self._variances, count, context.seed, one_sided
            ),
        ]

    @functools.cached_property
    def _schemes_by_count(self) -> dict[int, list[ContrastScheme]]:
        return {}

    def _get_schemes(self, n_resamples: int) -> list[ContrastScheme]:
        if n_resamples not in self._schemes_by_count:
            self._schemes_by_count[n_resamples] = self._build_schemes(n_resamples)
        return self._schemes_by_count[n_resamples]

    def test_statistics(self, names: list[str], allow_skipping: bool) -> OmnibusResult:
        context = self.context
        statistics = [self.statistic_types[name](context) for name in names]
        evaluator = StatisticEvaluator(context, statistics)
        cost_per_edge = evaluator.estimate_cost()
        edge_context = context.compacted if cost_per_edge else context
        n_resamples = self.n_resamples or choose_resample_count(
            edge_context, cost_per_edge, self.alpha
        )
        schemes = self._get_schemes(n_resamples)
        affordable_count = _count_affordable_resamples(edge_context, cost_per_edge)
        is_affordable = affordable_count >= max(
            _MIN_JOINT_RESAMPLE_COUNT,
            min(context.permutations.distinct_count, _CHEAP_RESAMPLE_COUNT),
        )
        if self.n_resamples or is_affordable or schemes[0].min_pvalue > self.alpha:
            results = [_run_joint_test(scheme, evaluator) for scheme in schemes]
        else:
            evaluator = StatisticEvaluator(
                context, [each.to_cheapest_form() for each in statistics]
            )
            plan = self._plan_stages(evaluator, len(names), affordable_count)
            cheap_count = min(_CHEAP_RESAMPLE_COUNT, _count_gram_resamples(context))
            cheap_count = max(cheap_count, 2 * math.ceil(len(names) / self.alpha))
            schemes = self._build_schemes(min(cheap_count, _get_resample_limit(context)) - 1)
            results = run_staged_test(schemes, evaluator.evaluate_batch, plan, allow_skipping)
        adjusted = take_largest_pvalues(results)
        keys = {name: evaluator.list_keys(name) for name in names}
        return OmnibusResult(
            {name: _summarize_statistic(keys[name], schemes, results) for name in names},
            {name: math.log(min(adjusted.get(key, 1) for key in keys[name])) for name in names},
            max(result.min_pvalue for result in results),
        )

    def adjust_by_maximum(
        self, compute_scores: Callable[[FloatArray], FloatArray], n_resamples: int
    ) -> FloatArray:
        """Return max-T adjusted p-values of scores in [0, 1], which have one row per resample."""
        thresholds = compute_scores(self.context.design.contrasts[None])[0] - 1e-9
        pvalues = []
        for scheme in self._get_schemes(n_resamples):
            maxima = resample_statistic(
                scheme, lambda batch: compute_scores(batch.contrasts).max(axis=1)
            )
            pvalues.append((maxima.values >= thresholds[:, None]).mean(axis=1))
        return np.max(pvalues, axis=0)

    def _plan_stages(
        self, evaluator: StatisticEvaluator, statistic_count: int, affordable_count: int
    ) -> StagePlan[StatisticKey]:
        # An expensive statistic must be able to reject with its fraction of alpha, even if small.
        required_count = max(max(statistic_count, 5) / self.alpha, affordable_count)
        return StagePlan(
            self.alpha,
            evaluator.alpha_weights,
            evaluator.edgewise_keys,
            group_fraction=1 / statistic_count,
            first_count=_FIRST_STEP_COUNT,
            max_count=_FIRST_STEP_COUNT * math.ceil(required_count / _FIRST_STEP_COUNT),
            seed=self.context.seed,
        )

    def localize(self, options: LocalizationOptions) -> LocalizationResult:
        uses_tfce = options.tests_components and options.cluster_threshold is None
        n_resamples = self.n_resamples or choose_resample_count(
            self.context, _LOCALIZATION_COST + _TFCE_COST * uses_tfce, self.alpha
        )
        schemes = self._build_schemes(n_resamples, bool(options.sign))
        result = PermutationLocalizer(self.context, options).localize(schemes)
        result.method = _describe_schemes(schemes)
        return result


class InconclusiveTest(PermutationTest):
    """Reports the observed statistics with p = 1, for a design that has no valid test."""

    has_serial_dependence = True
    _needs_sign_flips = False

    @property
    def reference(self) -> str:
        return "none"

    @property
    def is_exact(self) -> bool:
        return False

    @property
    def description(self) -> str:
        return (
            "Only a single step in a sufficiently long series can be tested, against placebo "
            'dates. Use longer windows, or pass null="graphs" if the graphs are independent.'
        )

    def _build_schemes(self, n_resamples: int, one_sided: bool = False) -> list[ContrastScheme]:
        return [PermutationScheme(self.context.permutations, 0, self.context.seed)]


def _describe_schemes(schemes: list[ContrastScheme]) -> str:
    return " and ".join(scheme.description for scheme in schemes)


def _run_joint_test(
    scheme: ContrastScheme, evaluator: StatisticEvaluator
) -> SchemeResult[StatisticKey]:
    distributions = run_permutation_test(scheme, evaluator.evaluate_batch, evaluator.keys)
    pvalues = compute_adjusted_pvalues(distributions, evaluator.alpha_weights)
    return SchemeResult(dict(distributions), pvalues, scheme.min_pvalue)


def _summarize_statistic(
    keys: list[StatisticKey],
    schemes: list[ContrastScheme],
    scheme_results: list[SchemeResult[StatisticKey]],
) -> StatisticResult:
    """Return the most significant of the components `keys`, under the least favourable scheme."""
    results, descriptions = [], []
    for scheme, scheme_result in zip(schemes, scheme_results, strict=True):
        if keys[0] not in scheme_result.distributions:
            continue
        components = {key: scheme_result.distributions[key] for key in keys}
        pvalues = compute_adjusted_pvalues(components)
        key = min(pvalues, key=pvalues.__getitem__)
        values = components[key].values
        result = StatisticResult.from_samples(values[0], pvalues[key], "", values)
        results.append(dataclasses.replace(result, resample_count=len(values) - 1))
        is_complete = len(values) == scheme.resample_count
        descriptions.append(scheme.description if is_complete else f"{len(values) - 1:,} resamples")
    if not results:
        return SKIPPED_RESULT
    stopped_early = len(results) < len(schemes) or any(
        keys[0] in scheme_result.stopped_keys for scheme_result in scheme_results
    )
    return dataclasses.replace(
        max(results, key=lambda result: result.log_pvalue),
        method=" and ".join(descriptions) + ", stopped early" * stopped_early,
        stopped_early=stopped_early,
    )
