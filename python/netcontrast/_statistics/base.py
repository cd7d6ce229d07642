"""The interface of a test statistic."""

import abc
from typing import TYPE_CHECKING, ClassVar

from .._edge_null import EdgeNullDistribution
from .._features import AnalysisContext, EdgeFeatureMatrix
from .._permutation import NullDistribution, StatisticResult
from .._types import FloatArray

if TYPE_CHECKING:
    from .._core import ResampledStatistics, StatisticsRequest


class TestStatistic(abc.ABC):
    name: ClassVar[str]
    #: The alternative that it detects, for printed results.
    description: ClassVar[str]
    #: Its relative weight in the min-p adjustment.
    alpha_weight: ClassVar[float] = 1.0
    #: The number of null distributions that it produces. They split its weight equally.
    component_count = 1

    def __init__(self, context: AnalysisContext) -> None:
        self._context = context

    @classmethod
    def find_unmet_requirement(cls, context: AnalysisContext, is_permuted: bool) -> str | None:
        """Return why the statistic does not apply, or `None` if it does."""
        return None

    def to_cheapest_form(self) -> TestStatistic:
        """Return the statistic that replaces this one on graphs that are expensive to permute."""
        return self

    @classmethod
    def test_under_edge_null(cls, null: EdgeNullDistribution, seed: int) -> StatisticResult | None:
        """Return the result, or `None` if it requires resampling the edges."""
        raise NotImplementedError(cls.name)


class GramStatistic(TestStatistic):
    """A function of per-graph values or of the Gram matrix, so its cost is independent of edges."""

    tie_tolerance: float

    @abc.abstractmethod
    def compute_values(self, contrasts: FloatArray) -> FloatArray:
        """Evaluate `contrasts` of shape (resamples, contrasts, observations)."""

    def compute_t_test_pvalue(self, contrasts: FloatArray) -> float:
        """Return a parametric p-value from all permutations of a design that has few."""
        raise NotImplementedError(self.name)


class EdgewiseStatistic(TestStatistic):
    """A function of the edge feature matrix. All such statistics share one kernel call."""

    def __init__(self, context: AnalysisContext) -> None:
        super().__init__(context.compacted)

    @staticmethod
    @abc.abstractmethod
    def estimate_cost(row_count: int) -> int:
        """Return the multiplications per edge and resample."""

    @abc.abstractmethod
    def build_request(self, matrix: EdgeFeatureMatrix) -> StatisticsRequest:
        """Return this statistic's part of the kernel request."""

    @abc.abstractmethod
    def extract_distributions(self, outputs: ResampledStatistics) -> list[NullDistribution]:
        """Return `component_count` distributions from the kernel's `outputs`."""

    def extract_non_negative_values(self, outputs: ResampledStatistics) -> FloatArray:
        """Return the non-negative form of the statistic, for a t test on its logarithm."""
        return self.extract_distributions(outputs)[0].values
