"""The conditional randomization test, which reassigns each pair's edges among the graphs."""

import functools
import math
from collections.abc import Iterable

from .._edge_null import EdgeNullDistribution
from .._edge_null.resampling import MonteCarloOptions, ResampledName, resample_edges
from .._localization import LocalizationOptions, LocalizationResult
from .._localization.tail_bounds import TailBoundLocalizer
from .._permutation import SKIPPED_RESULT, StatisticResult
from .._statistics import STATISTIC_TYPES
from .._statistics.density import add_weight_magnitudes, has_matched_graphs
from .base import OmnibusResult, TestProcedure

#: Once the test has rejected, resampling needs to resolve no smaller p-value than this.
_ALPHA_AFTER_REJECTION = 0.01
_RESAMPLED_NAMES: tuple[ResampledName, ...] = ("degree", "spectral")
_EXPENSIVE_NAMES = ("spectral", "local")
#: Those are skipped only for a p-value this far below alpha, since they can give a smaller one.
_DECISIVE_ALPHA_FRACTION = 0.02


class IndependentEdgeTest(TestProcedure):
    null_name = "edges"

    @functools.cached_property
    def distribution(self) -> EdgeNullDistribution:
        assert self.context.design.two_groups is not None
        return EdgeNullDistribution(self.context.graphs, self.context.design.two_groups)

    @functools.cached_property
    def compacted_distribution(self) -> EdgeNullDistribution:
        """The distribution for the test statistics, which need no vertex labels."""
        graphs = self.context.compacted.graphs
        if graphs is self.context.graphs:
            return self.distribution
        return EdgeNullDistribution(graphs, self.distribution.groups)

    @property
    def reference(self) -> str:
        return "independent edges"

    @property
    def description(self) -> str:
        text = "Conditional randomisation test, which assumes independent edges."
        if self.context.weighted:
            text += " Weights are binarised at each pair's mean."
            if has_matched_graphs(self.context.design):
                text += " The density view also tests their magnitudes."
        return text

    def test_analytically(self, names: Iterable[str]) -> dict[str, StatisticResult]:
        """Test the statistics in `names` that need no resampling."""
        results = {
            name: STATISTIC_TYPES[name].test_under_edge_null(
                self.compacted_distribution, self.context.seed
            )
            for name in names
        }
        if (
            (density := results.get("density"))
            and self.context.weighted
            and has_matched_graphs(self.context.design)
        ):
            results["density"] = add_weight_magnitudes(self.context.compacted, density)
        return {name: result for name, result in results.items() if result is not None}

    def build_monte_carlo_options(self, alpha: float, has_rejected: bool) -> MonteCarloOptions:
        alpha = max(alpha, _ALPHA_AFTER_REJECTION) if has_rejected else alpha
        return MonteCarloOptions(alpha, self.n_resamples, self.context.seed)

    def test_by_resampling(
        self, names: list[str], options: MonteCarloOptions
    ) -> dict[str, StatisticResult]:
        requested = [name for name in _RESAMPLED_NAMES if name in names]
        if not requested:
            return {}
        return dict(resample_edges(self.compacted_distribution, requested, options).items())

    def is_significant(self, log_pvalue: float, alpha_fraction: float) -> bool:
        return log_pvalue - math.log(alpha_fraction) <= math.log(self.alpha)

    def test_statistics(self, names: list[str], allow_skipping: bool) -> OmnibusResult:
        fraction = 1 / len(names)
        results = self.test_analytically(name for name in names if name not in _EXPENSIVE_NAMES)
        if allow_skipping and any(
            self.is_significant(result.log_pvalue, fraction * _DECISIVE_ALPHA_FRACTION)
            for result in results.values()
        ):
            results |= {name: SKIPPED_RESULT for name in names if name in _EXPENSIVE_NAMES}
        else:
            results |= self.test_analytically(name for name in names if name in _EXPENSIVE_NAMES)
        has_rejected = any(
            self.is_significant(result.log_pvalue, fraction) for result in results.values()
        )
        options = self.build_monte_carlo_options(self.alpha / len(names), has_rejected)
        results |= self.test_by_resampling([name for name in names if name not in results], options)
        return OmnibusResult.from_bonferroni(results, dict.fromkeys(names, fraction))

    def localize(self, options: LocalizationOptions) -> LocalizationResult:
        return TailBoundLocalizer(self.distribution, options).localize(self.context)
