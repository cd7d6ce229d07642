"""`‖P - Q‖op`, in units of the largest weight.

For any unit vector `u`, `u'(P - Q)u` is a lower bound, which can be estimated on data that were not
used to choose `u`. The norm of the observed difference, plus the noise along one direction, is an
upper bound.
"""

import itertools
import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .. import _core
from .._design import RegressionEffect, compute_row_norms
from .._features import AnalysisContext, eigen
from .._types import FloatArray
from .frobenius import estimate_pair_variance
from .normal_estimate import NormalEstimate

if TYPE_CHECKING:
    from .._core import Fold

#: Whole graphs are held out if each group has at least this many. Otherwise pairs are.
_MIN_HOLDOUT_GROUP_SIZE = 4
#: The limit on the edge count times the fold count. Large graphs need fewer folds.
_MAX_FOLD_EDGES = 10_000_000
#: The number of within-group contrasts that measure the score due to edge dependence alone.
_CONTROL_COUNT = 4
#: A control whose held-out score has a smaller z-score shows no dependence.
_MAX_NOISE_Z_SCORE = 3.0


class _DirectionScores(NamedTuple):
    #: `u'Au` for each observation `A`.
    scores: FloatArray
    #: The variance of their linear combination, assuming independent pairs.
    variance: float


def _project_observations(
    context: AnalysisContext,
    vector: FloatArray,
    estimator: FloatArray | None = None,
    fold: Fold | None = None,
) -> _DirectionScores:
    """Project on the unit vector along `vector`. With `fold`, estimate from that fold's pairs.

    Without `estimator`, the variance is not computed.
    """
    design = context.design
    vector = vector / max(float(compute_row_norms(vector)), 1e-300)
    squared_norms = np.square(vector).reshape(context.directions_per_pair, -1).sum(axis=1)
    norm = math.sqrt(squared_norms.prod()) if context.graphs.directed else squared_norms[0] / 2
    scale = (_core.FOLD_COUNT if fold else 1) / float(norm) if norm else 0.0
    coefficients = None if estimator is None else design.to_sample_coefficients(estimator)
    shards = context.views.map(_core.StoreView.project_graphs, coefficients, vector, fold)
    variance = sum(shard["squared_terms"] for shard in shards)
    if coefficients is not None and not design.is_within_subjects:
        pooled = sum(shard["variance"] for shard in shards) * float(np.square(coefficients).sum())
        variance = max(variance, pooled)
    scores = design.average_samples(np.sum([shard["scores"] for shard in shards], axis=0))
    return _DirectionScores(scores * scale, variance * scale**2)


def _compute_max_edge_term(context: AnalysisContext, estimator: FloatArray) -> float:
    """Return the contribution of one unweighted edge to the score along the constant vector."""
    if context.weighted:
        return 0.0
    entry_weight = 2 / context.directions_per_pair / context.graphs.non_isolated_count
    return entry_weight * float(np.abs(estimator).max())


def _estimate_mean_degree_variance(context: AnalysisContext) -> float:
    """Return the variance of the change in mean degree, assuming independent pairs."""
    design, estimator = context.design, context.design.effect.estimator
    if context.graphs.directed:
        return _project_observations(context, np.ones(context.matrix_dimension), estimator).variance
    # Every pair has the same weight and one arc, so the Gram matrix has the sums over the pairs.
    gram = context.gram.residual
    variance = float(estimator @ gram @ estimator)
    if not design.is_within_subjects:
        variance = max(variance, float(gram.trace() / (len(gram) - 1) * (estimator @ estimator)))
    return max(variance, 0) * (2 / context.graphs.non_isolated_count) ** 2


def _estimate_mean_degree_change(
    context: AnalysisContext, independent_edges: bool
) -> NormalEstimate:
    effect = context.design.effect
    degrees = context.totals * 2 / context.directions_per_pair / context.graphs.non_isolated_count
    estimate = float(effect.estimator @ degrees)
    slope = _compute_max_edge_term(context, effect.estimator)
    if independent_edges:
        return NormalEstimate(estimate, _estimate_mean_degree_variance(context), slope)
    return NormalEstimate(estimate, effect.estimate_variance(degrees), slope, effect.variance_df)


def _train_directions(
    context: AnalysisContext, estimator: FloatArray, held_out: Fold, degrees: FloatArray
) -> dict[int, FloatArray]:
    """Return the extreme direction of each sign, estimated without the `held_out` pairs."""
    coefficients = context.design.to_sample_coefficients(estimator)
    eigenpairs = eigen.compute_extreme_eigenpairs(context.views, coefficients, degrees, held_out)
    # Undoing the degree scaling gives the direction in which P - Q itself is large.
    return {pair.sign: pair.vector * degrees for pair in eigenpairs}


def _cross_fit_scores(
    context: AnalysisContext, estimator: FloatArray, folds: Iterable[tuple[Fold, FloatArray]]
) -> list[tuple[NormalEstimate, FloatArray]]:
    """Return, for each sign, the mean held-out score and the last fold's direction.

    Each fold comes with the regularized degrees of the other folds' pairs.
    """
    fold_count = 0
    fold_scores: dict[int, list[tuple[float, float]]] = {}
    directions: dict[int, FloatArray] = {}
    for fold, degrees in folds:
        fold_count += 1
        for sign, direction in _train_directions(context, estimator, fold, degrees).items():
            directions[sign] = direction
            scores, variance = _project_observations(context, direction, estimator, fold)
            score = sign * float(estimator @ scores)
            fold_scores.setdefault(sign, []).append((score, math.sqrt(variance)))
    # Under any correlation between folds, the mean standard error bounds that of the mean.
    means = {sign: np.sum(rows, axis=0) / fold_count for sign, rows in fold_scores.items()}
    return [
        (NormalEstimate(float(score), float(standard_error) ** 2), directions[sign])
        for sign, (score, standard_error) in means.items()
    ]


def _build_control_contrasts(effect: RegressionEffect) -> list[FloatArray]:
    """Return orthogonal contrasts of one graph against its group, with the estimator's norm."""
    residuals, contrasts = effect.full_model.residual_matrix.copy(), []
    for _ in range(min(_CONTROL_COUNT, effect.full_model.residual_df)):
        row = residuals[np.argmax(compute_row_norms(residuals).round(9))]
        contrasts.append(row / compute_row_norms(row))
        residuals -= np.outer((residuals * contrasts[-1]).sum(axis=1), contrasts[-1])
    return [contrast * compute_row_norms(effect.estimator) for contrast in contrasts]


def _estimate_control_variance(
    context: AnalysisContext, controls: list[FloatArray], fold: tuple[Fold, FloatArray]
) -> float:
    """Return the mean square of the held-out scores of `controls`.

    On large graphs, controls that show only noise stand for the rest, once they weight every graph
    as much as the estimator does.
    """
    estimator = context.design.effect.estimator
    scores, max_z_score, max_weights = [], 0.0, np.zeros(len(estimator))
    for control in controls:
        fits = [fit for fit, _ in _cross_fit_scores(context, control, [fold]) if fit.estimate > 0]
        scores.append(max((fit.estimate for fit in fits), default=0.0))
        z_scores = (fit.estimate / math.sqrt(max(fit.variance, 1e-300)) for fit in fits)
        max_z_score = max([max_z_score, *z_scores])
        np.maximum(max_weights, np.abs(control), out=max_weights)
        if (
            2 * context.edge_count > _MAX_FOLD_EDGES
            and max_z_score < _MAX_NOISE_Z_SCORE
            and (max_weights >= 0.99 * np.abs(estimator)).all()
        ):
            break
    return float(np.mean(np.square(scores)))


def _score_held_out_pairs(
    context: AnalysisContext, independent_edges: bool
) -> list[NormalEstimate]:
    effect = context.design.effect
    fold_count = min(max(_MAX_FOLD_EDGES // context.edge_count, 1), _core.FOLD_COUNT)

    def prepare_fold(index: int) -> tuple[Fold, FloatArray]:
        fold: Fold = {"seed": context.seed, "index": index}
        return fold, context.compute_regularized_degrees(fold)

    first_fold = prepare_fold(0)
    folds = itertools.chain([first_fold], map(prepare_fold, range(1, fold_count)))
    fits = _cross_fit_scores(context, effect.estimator, folds)
    if independent_edges or not fits:
        return [candidate for candidate, _ in fits]
    # Graph-specific random structure also has a positive held-out score, which controls estimate.
    controls = _build_control_contrasts(effect)
    control_variance = _estimate_control_variance(context, controls, first_fold)
    estimates = []
    for candidate, direction in fits:
        scores = _project_observations(context, direction).scores
        # Only this part of the variance is estimated from few graphs, so it sets the df.
        graph_variance = max(control_variance - candidate.variance, 0) + effect.estimate_variance(
            scores
        )
        fraction = graph_variance / (graph_variance + candidate.variance) if graph_variance else 1.0
        df = min(min(len(controls), effect.variance_df) / fraction**2, 2 * len(controls))
        estimates.append(
            NormalEstimate(candidate.estimate, candidate.variance + graph_variance, 0.0, df)
        )
    return estimates


def _score_held_out_graphs(context: AnalysisContext) -> list[NormalEstimate]:
    """Find the direction on every second subject or cluster of a group, and score the others."""
    design, units = context.design, context.design.independent_unit_indices
    order = np.lexsort((units, design.exchangeability_blocks, design.cell_indices))
    subjects = units[order]
    distinct_subjects = subjects[np.sort(np.unique(subjects, return_index=True)[1])]
    is_training = np.isin(units, distinct_subjects[::2])
    training_indices, test_indices = np.flatnonzero(is_training), np.flatnonzero(~is_training)
    training, test = (
        RegressionEffect(
            design.nuisance.select_observations(indices), design.tested_columns[indices, 0]
        )
        for indices in (training_indices, test_indices)
    )
    if test.full_model.residual_df < 1 or not (training.estimator.any() and test.estimator.any()):
        return _score_held_out_pairs(context, independent_edges=False)
    estimator = np.zeros(design.observation_count)
    estimator[training_indices] = training.estimator
    coefficients, estimates = design.to_sample_coefficients(estimator), []
    for pair in eigen.compute_extreme_eigenpairs(context.views, coefficients, dominant_only=True):
        scores = _project_observations(context, pair.vector).scores[test_indices]
        estimate = pair.sign * float(test.estimator @ scores)
        # The slope keeps the interval from collapsing when all scores are equal.
        slope = _compute_max_edge_term(context, test.estimator)
        estimates.append(
            NormalEstimate(estimate, test.estimate_variance(scores), slope, test.variance_df)
        )
    return estimates


def estimate_lower_bounds(
    context: AnalysisContext, independent_edges: bool
) -> list[NormalEstimate]:
    """Estimate several quantities, each of which is at most the distance."""
    if context.edge_count == 0:
        return [NormalEstimate(0.0, 0.0)]
    degree_change = _estimate_mean_degree_change(context, independent_edges)
    min_group_size = np.bincount(context.design.cell_indices).min()
    if not independent_edges and min_group_size >= _MIN_HOLDOUT_GROUP_SIZE:
        held_out = _score_held_out_graphs(context)
    else:
        held_out = _score_held_out_pairs(context, independent_edges)
    return [degree_change, degree_change._replace(estimate=-degree_change.estimate), *held_out]


def compute_upper_bound(
    context: AnalysisContext, independent_edges: bool, tail_probability: float
) -> float:
    design, effect = context.design, context.design.effect
    coefficients = design.to_sample_coefficients(effect.estimator)
    bound, vector = eigen.bound_operator_norm(context.views, coefficients)
    squared_norm = float(np.square(effect.estimator).sum())
    if independent_edges or not context.weighted:
        # Hoeffding's inequality, along the unknown leading direction of P - Q.
        squared_range = (
            int(np.bincount(design.independent_unit_indices).max()) * (1 + context.weighted) ** 2
        )
        bound += math.sqrt(-math.log(tail_probability) * squared_range * squared_norm)
    if independent_edges or context.edge_count == 0:
        return bound
    scores = _project_observations(context, vector).scores
    variance = max(effect.estimate_variance(scores), squared_norm * estimate_pair_variance(context))
    return bound + NormalEstimate(0.0, variance, 0.0, effect.variance_df).compute_margin(
        tail_probability
    )
