"""Estimators of group means and slopes that agree with the covariate-adjusted effect of `by`."""

import numpy as np

from .._resources import single_threaded_blas
from .._types import FloatArray
from .interactions import center_columns
from .regression import RANK_TOLERANCE, Residualizer, compute_row_norms
from .variables import ModelVariable


def build_summary_weights(
    by: ModelVariable, nuisance_models: list[Residualizer]
) -> dict[str, FloatArray]:
    """Return, by column name, the weights of the observations in each mean or slope."""
    names, rows = _build_cell_model(by)
    if nuisance_models:
        weights = _estimate_sequentially(rows, nuisance_models)
    else:
        weights = rows / rows.sum(axis=1, keepdims=True)
    return dict(zip(names, weights[: len(names)], strict=True))


def _build_cell_model(by: ModelVariable) -> tuple[list[str], FloatArray]:
    """Return the names of the reported parameters, and one model row per parameter."""
    if by.levels:
        return [f"mean_{level}" for level in by.levels], by.columns.T
    if not (by.components and by.components[0].levels):
        return ["mean"], np.ones((1, len(by.values)))
    first, second = by.components
    if not second.levels:
        rows = np.hstack([first.columns * center_columns(second), first.columns]).T
        return [f"slope_{level}" for level in first.levels], rows
    names = [f"mean_{one}:{other}" for one in first.levels for other in second.levels]
    return names, np.einsum("ki,kj->ijk", first.columns, second.columns).reshape(len(names), -1)


def _estimate_sequentially(rows: FloatArray, nuisance_models: list[Residualizer]) -> FloatArray:
    """Estimate each combination of the parameters under the first model that identifies it.

    The rest, such as the overall level, are fitted without adjustment. Each mean is therefore that
    of a group at the sample's average covariates.
    """
    norms = compute_row_norms(rows)[:, None]
    rows = rows / norms
    weights, unidentified = np.zeros(rows.shape), np.eye(len(rows))
    with single_threaded_blas:
        for model in (*nuisance_models, None):
            regressors = unidentified @ rows
            if model:
                regressors = model.compute_residuals(regressors)
            left, singular_values, right = np.linalg.svd(regressors, full_matrices=False)
            rank = np.count_nonzero(singular_values > RANK_TOLERANCE)
            solver = unidentified.T @ (left[:, :rank] / singular_values[:rank]) @ right[:rank]
            weights += solver - solver @ rows.T @ weights
            unidentified = left[:, rank:].T @ unidentified
    return weights / norms
