"""Connects test statistics to the permutation driver."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from .._features import AnalysisContext, EdgeFeatureMatrix
from .._permutation import ContrastBatch, NullDistribution, NullDistributions
from .base import EdgewiseStatistic, GramStatistic, TestStatistic

if TYPE_CHECKING:
    from .._core import ResampledStatistics, StatisticsRequest


class StatisticKey(NamedTuple):
    name: str
    component_index: int


class StatisticEvaluator:
    """Evaluates statistics on batches of contrasts. It builds the edge matrix on first use."""

    def __init__(self, context: AnalysisContext, statistics: Sequence[TestStatistic]) -> None:
        self._context = context
        self._gram_statistics = [each for each in statistics if isinstance(each, GramStatistic)]
        self.edgewise_statistics = [
            each for each in statistics if isinstance(each, EdgewiseStatistic)
        ]
        self.alpha_weights = {
            StatisticKey(each.name, index): each.alpha_weight / each.component_count
            for each in statistics
            for index in range(each.component_count)
        }
        self.keys = list(self.alpha_weights)

    def list_keys(self, name: str) -> list[StatisticKey]:
        return [key for key in self.keys if key.name == name]

    @property
    def edgewise_keys(self) -> list[list[StatisticKey]]:
        """The keys of each edgewise statistic."""
        return [self.list_keys(each.name) for each in self.edgewise_statistics]

    def estimate_cost(self) -> int:
        """Return the multiplications per edge and resample."""
        return sum(
            statistic.estimate_cost(self._context.compacted.matrix_dimension)
            for statistic in self.edgewise_statistics
        )

    @functools.cached_property
    def _matrix(self) -> EdgeFeatureMatrix:
        return EdgeFeatureMatrix(self._context.compacted)

    @functools.cached_property
    def _requests(self) -> dict[str, StatisticsRequest]:
        return {each.name: each.build_request(self._matrix) for each in self.edgewise_statistics}

    def _run_kernel(
        self, batch: ContrastBatch, statistics: Sequence[EdgewiseStatistic]
    ) -> ResampledStatistics:
        request: StatisticsRequest = {}
        for statistic in statistics:
            request |= self._requests[statistic.name]
        return self._matrix.evaluate_batch(batch, request)

    def evaluate_batch(
        self, batch: ContrastBatch, keys: Sequence[StatisticKey]
    ) -> NullDistributions[StatisticKey]:
        names = {key.name for key in keys}
        distributions = {
            StatisticKey(statistic.name, 0): NullDistribution(
                statistic.compute_values(batch.contrasts), statistic.tie_tolerance
            )
            for statistic in self._gram_statistics
            if statistic.name in names
        }
        if edgewise := [each for each in self.edgewise_statistics if each.name in names]:
            outputs = self._run_kernel(batch, edgewise)
            for statistic in edgewise:
                components = statistic.extract_distributions(outputs)
                distributions |= zip(self.list_keys(statistic.name), components, strict=True)
        return distributions

    def evaluate_non_negative_forms(
        self, batch: ContrastBatch, names: Sequence[str]
    ) -> NullDistributions[str]:
        """Evaluate the non-negative form of the edgewise statistics in `names`."""
        edgewise = [each for each in self.edgewise_statistics if each.name in names]
        outputs = self._run_kernel(batch, edgewise)
        return {
            each.name: NullDistribution(each.extract_non_negative_values(outputs))
            for each in edgewise
        }
