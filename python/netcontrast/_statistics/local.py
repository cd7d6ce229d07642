"""The largest vertex or pair score of `locate`, which detects localized changes."""

import math
from typing import TYPE_CHECKING

import numpy as np

from .._edge_null import EdgeNullDistribution
from .._features import AnalysisContext, EdgeFeatureMatrix
from .._localization.options import PAIRS, list_vertex_score_types
from .._localization.scales import build_vertex_options
from .._localization.tail_bounds import TailBoundLocalizer
from .._permutation import NullDistribution, StatisticResult
from .._types import FloatArray
from .base import EdgewiseStatistic

if TYPE_CHECKING:
    from .._core import ResampledStatistics, StatisticsRequest


class LocalStatistic(EdgewiseStatistic):
    name = "local"
    description = "a few vertices or pairs"

    def __init__(self, context: AnalysisContext) -> None:
        super().__init__(context)
        vertex_types = list_vertex_score_types(context.design.contrast_count, one_sided=False)
        self._score_types = (*vertex_types, PAIRS)
        self.component_count = len(self._score_types)

    @staticmethod
    def estimate_cost(row_count: int) -> int:
        return 6

    def build_request(self, matrix: EdgeFeatureMatrix) -> StatisticsRequest:
        vertices = build_vertex_options(
            self._context, matrix, {score_type: {} for score_type in self._score_types}
        )
        return {"vertices": vertices, "pairs": {}}

    def extract_distributions(self, outputs: ResampledStatistics) -> list[NullDistribution]:
        return [
            NullDistribution.from_max_scores(outputs[score_type]["maxima"])
            for score_type in self._score_types
        ]

    def extract_non_negative_values(self, outputs: ResampledStatistics) -> FloatArray:
        return np.max([outputs[score_type]["maxima"] for score_type in self._score_types], axis=0)

    @classmethod
    def test_under_edge_null(cls, null: EdgeNullDistribution, seed: int) -> StatisticResult:
        score, pvalue = TailBoundLocalizer(null).find_most_significant()
        return StatisticResult(score, math.log(pvalue), "tail bounds")
