"""`sum_i ((sum_j z_ij)^2 - sum_j z_ij^2) / d_i`, which detects changes in vertex degrees."""

import math
from typing import TYPE_CHECKING

import numpy as np

from .._edge_null import EdgeNullDistribution
from .._edge_null.tails import compute_gamma_log_tail
from .._features import EdgeFeatureMatrix
from .._permutation import FLOAT32_TIE_TOLERANCE, NullDistribution, StatisticResult
from .._types import FloatArray
from .base import EdgewiseStatistic, TestStatistic
from .frobenius import FrobeniusStatistic

if TYPE_CHECKING:
    from .._core import ResampledStatistics, StatisticsRequest

#: The limit on the multiplications for the Gram matrix of the degree vectors.
_MAX_GRAM_COST = 1e11


class DegreeStatistic(EdgewiseStatistic):
    name = "degree"
    description = "changes in vertex degrees"

    @staticmethod
    def estimate_cost(row_count: int) -> int:
        return 3

    def to_cheapest_form(self) -> TestStatistic:
        context = self._context
        cost = context.matrix_dimension * context.design.observation_count**2
        if cost > _MAX_GRAM_COST or DegreeGramStatistic.find_unmet_requirement(context, True):
            return self
        return DegreeGramStatistic(context)

    def build_request(self, matrix: EdgeFeatureMatrix) -> StatisticsRequest:
        return {"degree": True}

    def extract_distributions(self, outputs: ResampledStatistics) -> list[NullDistribution]:
        squares, diagonal = outputs["degree_squares"], outputs["degree_diagonal"]
        tolerance = FLOAT32_TIE_TOLERANCE / 10 * max(squares.max(), diagonal.max())
        return [NullDistribution(squares - diagonal, tolerance)]

    def extract_non_negative_values(self, outputs: ResampledStatistics) -> FloatArray:
        return outputs["degree_squares"]

    @classmethod
    def test_under_edge_null(cls, null: EdgeNullDistribution, seed: int) -> StatisticResult | None:
        """For large graphs, fit a gamma distribution with exact variance and conservative skew."""
        if not null.is_large:
            return None
        moments = null.row_moments
        terms = moments.z**2 - moments.squares
        np.divide(terms, moments.variances, out=terms, where=moments.variances > 0)
        statistic, (variance, third_cumulant) = float(terms.sum()), moments.degree_cumulants
        return StatisticResult(
            statistic=statistic,
            log_pvalue=compute_gamma_log_tail(statistic, variance, third_cumulant),
            method="gamma approximation",
            null_standard_deviation=math.sqrt(max(variance, 0)),
            is_approximate=True,
        )


class DegreeGramStatistic(FrobeniusStatistic):
    """The same sum as a quadratic form, without each graph's product with itself.

    That removes the bias as the terms `z_ij^2` do, but needs no pass over the edges per resample.
    """

    name, description = DegreeStatistic.name, DegreeStatistic.description

    def _build_gram(self) -> FloatArray:
        context = self._context
        variances = context.sum_variances({"start": 0, "stop": context.matrix_dimension})
        weights = np.divide(1, variances, out=np.zeros(len(variances)), where=variances > 0)
        return context.fitter.compute_strength_gram(weights)

    @property
    def _display_factor(self) -> float:
        return 1.0

    def _compute_effect_scale(self) -> float:
        return self._context.design.observation_count
