"""The interface of a test procedure."""

import abc
import dataclasses
import math
from collections.abc import Mapping
from typing import ClassVar, Literal

from .._features import AnalysisContext
from .._localization import LocalizationOptions, LocalizationResult
from .._permutation import StatisticResult
from .._statistics import TestStatistic, get_statistic_types
from .._types import FloatArray


@dataclasses.dataclass(frozen=True)
class OmnibusResult:
    results: dict[str, StatisticResult]
    #: The logarithm of each statistic's p-value, adjusted for the other statistics.
    adjusted_log_pvalues: dict[str, float]
    #: The smallest attainable adjusted p-value.
    min_pvalue: float
    #: Each statistic at each date of a `PlaceboScheme`, if the procedure computed them.
    timeline: dict[str, FloatArray] | None = None

    @classmethod
    def from_bonferroni(
        cls, results: Mapping[str, StatisticResult], alpha_fractions: Mapping[str, float]
    ) -> OmnibusResult:
        fractions = alpha_fractions.items()
        return cls(
            {name: results[name] for name in alpha_fractions},
            {
                name: min(results[name].log_pvalue - math.log(fraction), 0.0)
                for name, fraction in fractions
            },
            min(results[name].min_pvalue / fraction for name, fraction in fractions),
        )


@dataclasses.dataclass(frozen=True)
class TestProcedure(abc.ABC):
    #: What the null hypothesis treats as random: single edges, whole graphs, or vertices.
    null_name: ClassVar[Literal["edges", "graphs", "vertices"]]
    #: Whether p-values are ranks among resamples of whole graphs.
    is_permutation_test: ClassVar[bool] = False
    #: Whether the graphs were found to be autocorrelated in time.
    has_serial_dependence: ClassVar[bool] = False

    context: AnalysisContext
    alpha: float
    n_resamples: int | None
    #: A sentence that says why this procedure was selected. It may be empty.
    selection_reason: str
    #: Whether it tests single vertices or pairs, whose scores average over few values.
    tests_units: bool = False

    @property
    @abc.abstractmethod
    def description(self) -> str:
        """The name of the method and its assumptions, in sentences."""

    @property
    @abc.abstractmethod
    def reference(self) -> str:
        """The reference distribution, as `Comparison.reference` lists them."""

    @property
    def is_exact(self) -> bool:
        return True

    @property
    def statistic_types(self) -> dict[str, type[TestStatistic]]:
        return get_statistic_types(self.context)

    @property
    def reason(self) -> str:
        return f"{self.selection_reason} {self.description}".strip()

    def filter_statistics(self, names: list[str]) -> list[str]:
        """Return the statistics in `names` that this procedure can test."""
        return names

    @abc.abstractmethod
    def test_statistics(self, names: list[str], allow_skipping: bool) -> OmnibusResult:
        """With `allow_skipping`, expensive statistics need not run once the test has rejected."""

    @abc.abstractmethod
    def localize(self, options: LocalizationOptions) -> LocalizationResult: ...
