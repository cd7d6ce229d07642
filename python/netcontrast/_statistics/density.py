"""`abs(sum z)`, which detects a change in the edge count or the total weight."""

import dataclasses
import math

import numpy as np

from .. import _core
from .._design import DesignMatrix, compute_row_norms
from .._edge_null import EdgeNullDistribution
from .._edge_null.tails import compute_exact_dot
from .._features import AnalysisContext
from .._permutation import StatisticResult
from .._permutation.student import compute_t_tail
from .._types import FloatArray
from .base import GramStatistic


class DensityStatistic(GramStatistic):
    name = "density"
    description = "a change in edge count"

    def __init__(self, context: AnalysisContext) -> None:
        super().__init__(context)
        self._scale = context.display_scale * math.sqrt(context.design.observation_count)
        self._totals = context.design.nuisance.compute_residuals(context.totals)
        # Equal sums of weights differ by the rounding errors of their terms.
        graphs, summation_error = context.graphs, 0.0
        if context.weighted:
            summation_error = min(1e-13 * int(graphs.edge_counts.max()), graphs.max_rounding_error)
        self._rounding_error = 1e-11 * float(compute_row_norms(context.totals)) + summation_error
        self.tie_tolerance = self._rounding_error * self._scale

    def compute_values(self, contrasts: FloatArray) -> FloatArray:
        return compute_row_norms(np.einsum("swk,k->sw", contrasts, self._totals)) * self._scale

    def compute_t_test_pvalue(self, contrasts: FloatArray) -> float:
        """Apply the ordinary two-sided t test to the totals."""
        contrast, df = self._context.design.contrasts[0], self._context.design.residual_df
        effect = float(contrast @ self._totals)
        if abs(effect) <= self._rounding_error:
            return 1.0
        residual_norm = float(compute_row_norms(self._totals - effect * contrast))
        t = abs(effect) * math.sqrt(df) / max(residual_norm, self._rounding_error)
        return 2 * float(compute_t_tail(t, df))

    @classmethod
    def test_under_edge_null(cls, null: EdgeNullDistribution, seed: int) -> StatisticResult:
        a, b, patterns = null.groups.a_count, null.groups.b_count, null.patterns
        terms = (b * patterns.counts_in_a - a * patterns.counts_in_b).sum(axis=1)
        observed = abs(compute_exact_dot(patterns.pair_counts, terms))
        counts_in_a, counts_in_b = null.outcomes
        total = null.build_lattice_sum((b * counts_in_a - a * counts_in_b).sum(axis=1))
        log_upper, method = total.compute_log_tail(observed)
        log_lower = log_upper if a == b else (-total).compute_log_tail(observed)[0]
        return StatisticResult(
            statistic=observed * null.z_unit,
            log_pvalue=min(float(np.logaddexp(log_upper, log_lower)), 0.0) if observed else 0.0,
            method=method,
            null_standard_deviation=math.sqrt(total.compute_moments()[1]) * null.z_unit,
            is_approximate=method == "saddlepoint",
        )


def has_matched_graphs(design: DesignMatrix) -> bool:
    """Return whether the design has one graph per group, or matched pairs."""
    groups = design.two_groups
    return groups is not None and (groups.paired or len(groups.order) == 2)


def add_weight_magnitudes(context: AnalysisContext, binarized: StatisticResult) -> StatisticResult:
    """Combine the edge null's test of binarized weights with one of the total weight.

    Under the null, the difference in weight between matched graphs has a random sign at each pair.
    """
    from scipy.special import log_ndtr

    groups = context.design.two_groups
    assert groups is not None
    total = variance = 0.0
    direction = np.ones(context.matrix_dimension)
    for matched in zip(groups.order[: groups.a_count], groups.order[groups.a_count :], strict=True):
        coefficients = np.zeros(len(groups.order))
        coefficients[list(matched)] = 1, -1
        for shard in context.views.map(_core.StoreView.project_graphs, coefficients, direction):
            total += float(shard["scores"] @ coefficients)
            variance += shard["squared_terms"]
    z = abs(total) / math.sqrt(variance) if variance > 0 else 0.0
    # Hoeffding's bound and that of Bentkus and Dzindzalieva both hold for any sum of random signs.
    log_pvalue = math.log(2) + min(-z * z / 2, math.log(3.18) + float(log_ndtr(-z)))
    result = binarized
    if log_pvalue < binarized.log_pvalue:
        result = StatisticResult(z, log_pvalue, "weights, tail bound", null_standard_deviation=1.0)
    return dataclasses.replace(result, log_pvalue=min(result.log_pvalue + math.log(2), 0.0))
