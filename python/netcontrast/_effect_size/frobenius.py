"""`‖P - Q‖F^2` and its ratio to `‖(P + Q) / 2‖F^2`, in units of the largest weight.

Both squared norms are estimated without bias from the inner products of distinct graphs.
"""

import math

import numpy as np

from .._design import RegressionEffect
from .._edge_null import EdgeNullDistribution
from .._features import AnalysisContext
from .._types import FloatArray
from .normal_estimate import NormalEstimate


def _get_entries_per_edge(context: AnalysisContext) -> float:
    """An undirected edge occupies two entries of the adjacency matrix."""
    return 2 / context.directions_per_pair


def _compute_effect_products(context: AnalysisContext, effect: RegressionEffect) -> FloatArray:
    """Return each observation's inner product with the effect, excluding its noise term."""
    gram = effect.full_model.remove_diagonal(context.gram.residual)
    return _get_entries_per_edge(context) * (gram * effect.estimator).sum(axis=1)


def estimate_squared_distance(context: AnalysisContext, effect: RegressionEffect) -> float:
    return float(effect.estimator @ _compute_effect_products(context, effect))


def estimate_squared_scale(context: AnalysisContext) -> NormalEstimate:
    """Estimate `‖(P + Q) / 2‖F^2`."""
    design, weights = context.design, context.design.mean_weights
    units = design.independent_unit_indices
    is_other_unit = np.not_equal.outer(units, units)
    # Each observation's mean product with other subjects or clusters, weighting groups equally.
    sums = np.einsum("kl,gl->kg", context.gram.uncentered * is_other_unit, weights)
    group_means = sums / np.einsum("kl,gl->kg", is_other_unit, weights)
    products = _get_entries_per_edge(context) * group_means.mean(axis=1)
    groups = [products[row > 0] for row in weights]
    variance = sum(float(group.var(ddof=1)) / len(group) for group in groups)
    estimate = sum(float(group.mean()) for group in groups) / 2
    return NormalEstimate(estimate, variance * float(np.bincount(units)[units].mean()))


def get_max_relative_distance(context: AnalysisContext) -> float:
    """With weights the ratio is unbounded, because opposite signs can cancel in the scale."""
    return math.inf if context.weighted else 2.0


def estimate_pair_variance(context: AnalysisContext) -> float:
    """Return the mean variance of a pair, a lower bound on the variance along a direction."""
    model = context.design.effect.full_model
    residual_squares = max(float((model.residual_matrix * context.gram.residual).sum()), 0)
    return residual_squares / max(model.residual_df * context.max_entry_count, 1)


def _compute_max_edge_term(context: AnalysisContext) -> float:
    """Return the largest contribution of one unweighted edge to the squared distance."""
    group_size = max(2 / float(np.square(context.design.effect.estimator).sum()), 2)
    return 0.0 if context.weighted else 4 / (group_size * (group_size - 1))


def estimate_between_graphs(
    context: AnalysisContext,
) -> tuple[NormalEstimate, NormalEstimate | None]:
    """Return the squared distance and, unless no two graphs share an edge, the squared ratio.

    For two groups of at least three graphs, the variance equals the jackknife's.
    """
    effect, entries_per_edge = context.design.effect, _get_entries_per_edge(context)
    estimator, products = effect.estimator, _compute_effect_products(context, effect)
    variance = 4 * effect.estimate_variance(products)
    # A larger true distance has a larger variance, by the graphs' variance along the difference.
    observed = entries_per_edge * float(
        np.einsum("k,kl,l->", estimator, context.gram.residual, estimator)
    )
    squared_norm = float(np.square(estimator).sum())
    floor = 4 * squared_norm * entries_per_edge * estimate_pair_variance(context)
    observed_slope = variance / observed if observed > floor else 0.0
    # The true difference may lie along the most variable direction, whatever was observed.
    max_slope = 4 * entries_per_edge * effect.estimate_max_variance(context.gram.residual)
    upper_slope = max(observed_slope, max_slope, floor)
    slope, df = _compute_max_edge_term(context), effect.variance_df
    distance = NormalEstimate(float(estimator @ products), variance, slope, df, upper_slope)
    scale = estimate_squared_scale(context)
    if scale.estimate <= 0:
        return distance, None
    ratio = distance.estimate / scale.estimate
    standard_error = math.sqrt(variance) + max(ratio, 0) * math.sqrt(scale.variance)
    ratio_variance = (standard_error / scale.estimate) ** 2
    return distance, NormalEstimate(
        ratio, ratio_variance, slope / scale.estimate, df, upper_slope / scale.estimate
    )


def estimate_under_edge_null(
    context: AnalysisContext, null: EdgeNullDistribution
) -> tuple[NormalEstimate, NormalEstimate | None]:
    """Return the squared distance and ratio, assuming independent pairs.

    The sum of the pairs' squared terms bounds the variance.
    """
    a, b, patterns = null.groups.a_count, null.groups.b_count, null.patterns
    x, y, pair_counts = patterns.counts_in_a, patterns.counts_in_b, patterns.pair_counts
    squares = (x * (x - 1) / (a * (a - 1)) + y * (y - 1) / (b * (b - 1))).sum(axis=1)
    # The two graphs of a matched pair are dependent, so their product is excluded.
    products = 2 * (x * y - patterns.concordant_counts).sum(axis=1) / (a * (b - null.groups.paired))
    distance_terms = _get_entries_per_edge(context) * (squares - products)
    scale_terms = _get_entries_per_edge(context) * (squares + products) / 4
    squared_distance = float((pair_counts * distance_terms).sum())
    scale = float((pair_counts * scale_terms).sum())
    slope = 4 / (min(a, b) * (min(a, b) - 1))
    distance = NormalEstimate(
        squared_distance, float((pair_counts * distance_terms**2).sum()), slope
    )
    if scale <= 0:
        return distance, None
    ratio = squared_distance / scale
    variance = float((pair_counts * (distance_terms - max(ratio, 0) * scale_terms) ** 2).sum())
    return distance, NormalEstimate(ratio, variance / scale**2, slope / scale)
