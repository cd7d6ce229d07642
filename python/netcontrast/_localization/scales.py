"""Standardizes the scores of vertices and blocks for a permutation test."""

import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .._design import DesignMatrix
from .._features import AnalysisContext, EdgeFeatureMatrix
from .._features.fits import RegressionFits
from .._types import FloatArray
from .options import DEGREE, PATTERN, SUBGRAPH, ScoreType

if TYPE_CHECKING:
    from .._core import AccumulatorSpec, Communities, VertexScoreOptions

#: The prior degrees of freedom that shrink a sum's empirical variance towards that of its terms.
_PRIOR_DF = 10
#: With fewer distinct permutations, the empirical variance is too noisy to use.
_MIN_PERMUTATIONS = 100


def get_effect_weight(context: AnalysisContext) -> float:
    """Return the weight of a unit's own squared sum in the variance that scales it."""
    if context.permutations.distinct_count < _MIN_PERMUTATIONS:
        return 0.0
    return 1 / (_PRIOR_DF + context.design.nuisance.residual_df)


def _compute_scales(
    context: AnalysisContext, independent_variances: FloatArray, fit: Callable[[], RegressionFits]
) -> NDArray[np.float32]:
    """Return the inverse standard deviation of each unit's sum of `z`, or 0 if it is constant.

    `independent_variances` assume independent edges, and `fit` gives the empirical variances. With
    many graphs the score is a `t`. With few, no `t` could be significant among many units.
    """
    is_varying, variances = independent_variances > 0, independent_variances
    if not context.standardizes_scores and is_varying.any():
        variances = np.full(len(variances), variances[is_varying].mean())
    elif context.permutations.distinct_count >= _MIN_PERMUTATIONS and is_varying.any():
        df = context.design.nuisance.residual_df
        empirical = fit().residual_squares * context.design.observation_count / df
        ratios = empirical[is_varying] / independent_variances[is_varying]
        inflation, prior_weight = max(float(np.median(ratios)), 0.01), _PRIOR_DF / (_PRIOR_DF + df)
        variances = (1 - prior_weight) * empirical + prior_weight * inflation * variances
    scales = np.divide(1, np.sqrt(variances), out=np.zeros(len(variances)), where=is_varying)
    return scales.clip(max=1e30).astype(np.float32)


def compute_block_scales(context: AnalysisContext, communities: Communities) -> NDArray[np.float32]:
    variances = context.sum_variances(
        {"start": 0, "stop": communities["count"] ** 2, "communities": communities}
    )
    return _compute_scales(context, variances, lambda: context.fitter.fit_blocks(communities))


def _compute_r_squared_variance(design: DesignMatrix, kurtosis: float) -> float:
    """Return the permutation variance of `r^2`.

    `kurtosis` is the sum of the fourth powers of the unit-norm residuals.
    """
    df = design.nuisance.residual_df
    if design.observation_count == 2 * len(design.nuisance.stratum_sizes) == 2 * df:
        return 2 * (1 - 2 * kurtosis) / df**2
    n, contrast_kurtosis = df + 1, float((design.contrasts**4).sum()) / design.contrast_count
    # The terms of E[r^4], by the number of distinct indices among its four factors.
    terms = (
        (1, contrast_kurtosis * kurtosis),
        (2, 4 * contrast_kurtosis * kurtosis + 3 * (1 - contrast_kurtosis) * (1 - kurtosis)),
        (3, 6 * (2 * contrast_kurtosis - 1) * (2 * kurtosis - 1)),
        (4, (3 - 6 * contrast_kurtosis) * (3 - 6 * kurtosis)),
    )
    fourth_moment = sum(term / math.perm(n, count) for count, term in terms if count <= n)
    return design.contrast_count * (fourth_moment - 1 / df**2)


def build_vertex_options(
    context: AnalysisContext,
    matrix: EdgeFeatureMatrix,
    accumulators: Mapping[ScoreType, AccumulatorSpec],
) -> VertexScoreOptions:
    """Return the kernel options for the vertex score types in `accumulators`."""
    design, sums = context.design, matrix.row_sums
    intercept = _compute_r_squared_variance(design, 0)
    slope = _compute_r_squared_variance(design, 1) - intercept
    pattern_variances = intercept * sums["counts"] + slope * sums["kurtoses"]
    # The formula is exact only without covariates, so it needs a positive lower bound.
    floor = 0.04 * sums["counts"] / design.nuisance.residual_df**2
    options: VertexScoreOptions = {
        "scales": _compute_scales(context, sums["variances"], lambda: context.fitter.row_fits),
        "pattern_variances": np.maximum(pattern_variances, floor).astype(np.float32),
        "degree": accumulators[DEGREE],
    }
    for score_type in (PATTERN, SUBGRAPH):
        if score_type in accumulators:
            options[score_type] = accumulators[score_type]
    return options
