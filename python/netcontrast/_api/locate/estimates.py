"""Each unit's adjusted means, effect, standard error and test statistic."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._design import DesignMatrix, compute_row_norms
from ..._design.interactions import list_coefficient_names
from ..._features import AnalysisContext
from ..._features.fits import PairFits, RegressionFits, fit_pairs
from ..._features.store_views import to_nuisance_model
from ..._resources import single_threaded_blas
from ..._types import FloatArray

type NumericColumns = dict[str, NDArray[Any]]

#: The approximate number of cluster scores that one pass over the pairs returns.
_CHUNK_ENTRIES = 1 << 22


def get_statistic_name(design: DesignMatrix) -> str:
    return "t" if design.contrast_count == 1 else "F"


def estimate_cluster_covariances(design: DesignMatrix, chunks: Iterable[FloatArray]) -> FloatArray:
    """Return the CR2 covariance matrix of each unit's contrast products, from chunks of values."""
    model, count = design.effect.full_model, design.contrast_count
    weights, covariances = (
        model.correct_for_leverage(design.contrasts),
        [np.empty((0, count, count))],
    )
    for values in chunks:
        scores = model.sum_clusters(model.compute_residuals(values)[:, None] * weights)
        covariances.append(np.einsum("uic,ujc->uij", scores, scores))
    return np.concatenate(covariances)


def estimate_pair_covariances(context: AnalysisContext, pairs: PairFits) -> FloatArray:
    """Return the same for `pairs`, whose values are never held densely."""
    design, count = context.design, context.design.contrast_count
    model, pair_count = design.effect.full_model, len(pairs.sources)
    assert model.clusters is not None
    context.views.check_memory("the standard errors", 32 * pair_count * count**2)
    weights = model.correct_for_leverage(design.contrasts)
    min_r_squared = (1 - 1e-9) * float(np.square(pairs.fits.partial_correlations).min(initial=1))
    covariances = np.zeros((pair_count, count, count))
    step = max(_CHUNK_ENTRIES // max(pair_count * count, len(weights.T) * count), 1)
    for start in range(0, len(model.clusters), step):
        cluster_indices = np.arange(start, min(start + step, len(model.clusters)))
        is_member = cluster_indices[:, None] == model.clusters.indices
        rows = model.compute_residuals(weights[:, None] * is_member).reshape(-1, is_member.shape[1])
        fitted = fit_pairs(
            context.views, to_nuisance_model(design), design.contrasts, rows, min_r_squared
        )
        scores = fitted.fits.group_means[np.isin(fitted.keys, pairs.keys, assume_unique=True)]
        scores = scores.reshape(pair_count, count, len(cluster_indices))
        covariances += np.einsum("uic,ujc->uij", scores, scores)
    return covariances


def build_estimate_columns(
    context: AnalysisContext,
    fits: RegressionFits,
    covariances: FloatArray | None,
    margins: FloatArray | None,
) -> NumericColumns:
    """`covariances` are cluster-robust. `margins` refer to the contrast products, like them."""
    design, weight_scale = context.design, context.weight_scale
    products = fits.contrast_products * (fits.residual_squares > 0)[:, None]
    regressors = design.nuisance.compute_residuals(design.tested_columns.T)
    with single_threaded_blas:
        to_coefficients = np.linalg.inv(design.contrasts @ regressors.T)
        coefficients = products @ to_coefficients.T
    deviations = _compute_residual_deviations(design, fits)
    if covariances is not None and not design.effect.full_model.is_replicated(design.contrasts):
        covariances = covariances * np.nan

    def compute_std_errors(rows: FloatArray) -> FloatArray:
        """Return the standard error of each unit's `rows @ products`."""
        if covariances is None:
            return deviations * compute_row_norms(rows)
        return np.sqrt(np.einsum("...i,...ij,...j->...", rows, covariances, rows).clip(0))

    columns = dict(zip(design.summary_weights, fits.group_means.T, strict=True))
    if design.contrast_count == 1:
        columns["difference"] = coefficients[:, 0]
        columns["std_error"] = compute_std_errors(to_coefficients[0])
        if margins is not None:
            margins = margins * abs(to_coefficients[0, 0])
            columns["ci_low"] = coefficients[:, 0] - margins
            columns["ci_high"] = coefficients[:, 0] + margins
    else:
        for index, name in enumerate(list_coefficient_names(design.by)):
            columns[f"coefficient_{name}"] = coefficients[:, index]
            columns[f"std_error_{name}"] = compute_std_errors(to_coefficients[index])
        # The effect of the reference level is 0.
        effects = np.pad(coefficients, ((0, 0), (0, 1)))
        rows = np.pad(to_coefficients, ((0, 1), (0, 0)))
        range_rows = rows[effects.argmax(axis=1)] - rows[effects.argmin(axis=1)]
        columns["difference"] = ranges = np.ptp(effects, axis=1)
        columns["std_error"] = compute_std_errors(range_rows)
        if margins is not None:
            max_margins = margins * compute_row_norms(rows[:, None] - rows).max()
            # Effects with a range of 1 have products of at most this norm.
            max_norm = compute_row_norms(regressors).sum()
            bounds = ranges - max_margins, (compute_row_norms(products) - margins) / max_norm
            columns["ci_low"], columns["ci_high"] = (
                np.maximum(*bounds).clip(0),
                ranges + max_margins,
            )
    columns = {name: column * weight_scale for name, column in columns.items()}
    columns[get_statistic_name(design)] = _compute_statistics(products, deviations, covariances)
    return columns


def _compute_residual_deviations(design: DesignMatrix, fits: RegressionFits) -> FloatArray:
    """Return the full model's residual standard deviation, or NaN if `residual_df` is 0."""
    if design.residual_df < 1:
        return np.full(len(fits.residual_squares), np.nan)
    unexplained = 1 - fits.partial_correlations**2
    return np.sqrt(fits.residual_squares * unexplained * (unexplained > 1e-12) / design.residual_df)


def _compute_statistics(
    products: FloatArray, deviations: FloatArray, covariances: FloatArray | None
) -> FloatArray:
    """Return `t` or `F`, which is infinite for a perfect fit. With `covariances`, it is Wald's."""
    count, norms = products.shape[1], compute_row_norms(products)
    with np.errstate(divide="ignore"):
        ratios = np.divide(norms, deviations, out=deviations * 0, where=norms > 0)
    if covariances is not None:
        is_regular = (deviations > 0) & np.isfinite(covariances[:, 0, 0])
        selected, ridges = products[is_regular], np.square(1e-7 * deviations[is_regular])
        matrices = covariances[is_regular] + ridges[:, None, None] * np.eye(count)
        solutions = np.linalg.solve(matrices, selected[..., None])[..., 0]
        ratios[is_regular] = np.sqrt(np.einsum("ui,ui->u", selected, solutions).clip(0))
        ratios[np.isnan(covariances[:, 0, 0])] = np.nan
    return np.copysign(ratios, products[:, 0]) if count == 1 else ratios**2 / count
