"""The intersection-union test, for designs with too few graphs for a permutation test.

The p-value is the larger of two: that of the edge null, which is valid at any sample size, and that
of a t test against the other permutations, which allows for dependence between edges.
"""

import dataclasses
import functools
import math

import numpy as np

from .._edge_null.resampling import MonteCarloOptions
from .._localization import LocalizationOptions, LocalizationResult, ScoreType
from .._localization.options import BLOCKS, PAIRS
from .._localization.permutation import PermutationLocalizer
from .._permutation import SKIPPED_RESULT, PermutationScheme, StatisticResult, run_permutation_test
from .._permutation.student import compute_log_t_pvalue
from .._statistics import STATISTIC_TYPES, GramStatistic, StatisticEvaluator
from .._statistics.frobenius import is_two_versus_two
from .._statistics.spectral import HoldoutResult, compute_holdout_t_test_pvalue
from .._types import FloatArray
from .base import OmnibusResult, TestProcedure
from .independent_edges import IndependentEdgeTest

#: The resamples for a statistic whose t test is not significant, whose p-value is large anyway.
_REDUCED_RESAMPLE_COUNT = 95
#: At 2v2 the other statistics seldom add power, so these two receive most of alpha.
_TWO_VERSUS_TWO_WEIGHTS = {"frobenius": 4, "spectral": 3}


class IntersectionUnionTest(TestProcedure):
    null_name = "graphs"

    @functools.cached_property
    def _edge_test(self) -> IndependentEdgeTest:
        return IndependentEdgeTest(self.context, self.alpha, self.n_resamples, "")

    @functools.cached_property
    def _scheme(self) -> PermutationScheme:
        permutations = self.context.permutations
        return PermutationScheme(permutations, permutations.distinct_count, self.context.seed)

    @functools.cached_property
    def _contrasts(self) -> FloatArray:
        return self._scheme.collect_contrasts()

    @property
    def reference(self) -> str:
        return "independent edges and permutations"

    @property
    def is_exact(self) -> bool:
        return False

    @property
    def description(self) -> str:
        return (
            "Intersection-union test: a difference must be significant both under independent "
            "edges and in a t test against the other permutations, which assumes approximately "
            "normal variation between graphs."
        )

    def filter_statistics(self, names: list[str]) -> list[str]:
        """Two matched pairs have one other permutation, from which no variance can be estimated."""
        if self._scheme.resample_count > 2:
            return names
        return [name for name in names if name == "density"]

    def _split_alpha(self, names: list[str]) -> dict[str, float]:
        weights = _TWO_VERSUS_TWO_WEIGHTS if is_two_versus_two(self._contrasts) else {}
        total = sum(weights.get(name, 1) for name in names)
        return {name: weights.get(name, 1) / total for name in names}

    def test_statistics(self, names: list[str], allow_skipping: bool) -> OmnibusResult:
        fractions, edge_test = self._split_alpha(names), self._edge_test
        edge_results: dict[str, StatisticResult] = {}
        t_pvalues: dict[str, float] = {}

        def is_edge_significant(name: str) -> bool:
            return name in edge_results and edge_test.is_significant(
                edge_results[name].log_pvalue, fractions[name]
            )

        def list_t_significant() -> list[str]:
            return [
                name
                for name, pvalue in t_pvalues.items()
                if edge_test.is_significant(math.log(pvalue), fractions[name])
            ]

        def has_rejected() -> bool:
            return any(map(is_edge_significant, list_t_significant()))

        for stage in self._order_by_cost(names):
            if allow_skipping and has_rejected():
                edge_results |= dict.fromkeys(stage, SKIPPED_RESULT)
                continue
            edge_results |= edge_test.test_analytically(stage)
            t_tested = stage
            if edge_test.compacted_distribution.is_large:
                # An edgewise t test is expensive, and cannot lower a p-value that is too large.
                t_tested = [name for name in stage if _uses_gram(name) or is_edge_significant(name)]
            t_pvalues |= self._run_t_tests(t_tested, edge_results)

        remaining = [name for name in names if name not in edge_results]
        min_alpha, t_significant = self.alpha * min(fractions.values()), list_t_significant()
        edge_results |= edge_test.test_by_resampling(
            [name for name in remaining if name in t_significant],
            edge_test.build_monte_carlo_options(min_alpha, has_rejected()),
        )
        coarse_results = edge_test.test_by_resampling(
            [name for name in remaining if name not in t_significant],
            MonteCarloOptions(min_alpha, _REDUCED_RESAMPLE_COUNT, self.context.seed),
        )
        for name, result in coarse_results.items():
            edge_results[name] = dataclasses.replace(result, min_pvalue=0.0)
        results = {
            name: _take_larger_pvalue(result, t_pvalues.get(name))
            for name, result in edge_results.items()
        }
        return OmnibusResult.from_bonferroni(results, fractions)

    def _order_by_cost(self, names: list[str]) -> list[list[str]]:
        """Split `names` into stages that share their work, with the cheapest stage first."""
        cheap = [name for name in names if _uses_gram(name)]
        others = [name for name in names if name not in cheap]
        if not self._edge_test.compacted_distribution.is_large:
            return [cheap, others]
        # The t test of a holdout takes one eigensolve for each other permutation.
        stages = [
            [name for name in others if name != "spectral"],
            [name for name in others if name == "spectral"],
        ]
        return [cheap, *(reversed(stages) if is_two_versus_two(self._contrasts) else stages)]

    def _run_t_tests(
        self, names: list[str], edge_results: dict[str, StatisticResult]
    ) -> dict[str, float]:
        context, pvalues, edgewise = self.context, {}, []
        for name in names:
            if isinstance(result := edge_results.get(name), HoldoutResult):
                pvalues[name] = compute_holdout_t_test_pvalue(
                    self._edge_test.compacted_distribution, self._contrasts, result, context.seed
                )
            elif isinstance(statistic := STATISTIC_TYPES[name](context), GramStatistic):
                pvalues[name] = statistic.compute_t_test_pvalue(self._contrasts)
            else:
                edgewise.append(statistic)
        evaluate = StatisticEvaluator(context, edgewise).evaluate_non_negative_forms
        distributions = run_permutation_test(
            self._scheme, evaluate, [each.name for each in edgewise]
        )
        for name, distribution in distributions.items():
            pvalues[name] = float(
                compute_log_t_pvalue(distribution.observed, distribution.values[1:])
            )
        return pvalues

    def localize(self, options: LocalizationOptions) -> LocalizationResult:
        result = self._edge_test.localize(options)
        result.method = "tail bounds and t tests"
        has_significant_unit = any(
            (scores.adjusted_pvalues <= options.alpha).any() for scores in result.scores.values()
        )
        if self._scheme.resample_count <= 2:
            result.min_pvalue = 1 / self._scheme.resample_count
        skips_t_tests = result.min_pvalue > 0 or (
            self._edge_test.distribution.is_large and not has_significant_unit
        )
        t_pvalues = {} if skips_t_tests else self._run_unit_t_tests(options, result)
        for score_type, scores in result.scores.items():
            pvalues = np.maximum(scores.adjusted_pvalues, t_pvalues.get(score_type, 1.0))
            result.scores[score_type] = scores._replace(adjusted_pvalues=pvalues)
        return result

    def _run_unit_t_tests(
        self, options: LocalizationOptions, result: LocalizationResult
    ) -> dict[ScoreType, FloatArray]:
        """Test each unit's score against the maximum score of every other permutation.

        Blocks have a separate scale and half of alpha. The other units receive half even without
        blocks, because a maximum of many scores has a heavier tail than Student's t.
        """
        localizer = PermutationLocalizer(self.context, options)
        scores, maxima = localizer.score_with_maxima(self._contrasts, options.score_types)
        if result.pairs:
            scores[PAIRS] = localizer.score_pairs(result.pairs)
        pvalues = {}
        for score_type in result.scores:
            comparable = [
                values[1:]
                for other_type, values in maxima.items()
                if (other_type == BLOCKS) == (score_type == BLOCKS)
            ]
            pvalue = compute_log_t_pvalue(scores[score_type], np.max(comparable, axis=0))
            pvalues[score_type] = np.minimum(2 * pvalue, 1)
        return pvalues


def _uses_gram(name: str) -> bool:
    return issubclass(STATISTIC_TYPES[name], GramStatistic)


def _take_larger_pvalue(edge_result: StatisticResult, t_pvalue: float | None) -> StatisticResult:
    """A skipped t test, which could not have changed the decision, counts as p = 1."""
    if edge_result is SKIPPED_RESULT:
        return edge_result
    if t_pvalue is None:
        method = f"{edge_result.method}; t test skipped"
        return dataclasses.replace(edge_result, log_pvalue=0.0, method=method, stopped_early=True)
    log_pvalue = max(edge_result.log_pvalue, math.log(min(t_pvalue, 1)))
    return dataclasses.replace(
        edge_result, log_pvalue=log_pvalue, method=f"{edge_result.method}; t test"
    )
