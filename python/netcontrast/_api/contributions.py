"""Splits the `whitened` statistic into the contributions of single pairs and vertices."""

from typing import Any

import numpy as np

from .._features import AnalysisContext
from .._features.fits import fit_pairs
from .._features.store_views import to_nuisance_model
from .._resources import single_threaded_blas
from .._types import FloatArray

#: Above this many edges, a pair needs an `abs(t)` of about 2 to be listed or summed.
MAX_EXHAUSTIVE_ENTRIES = 500_000
_ROW_COUNT, _KRYLOV_DIMENSION = 20, 40


def _apply_inverse_root(whitened_gram: FloatArray, contrast: FloatArray) -> FloatArray:
    """Return `(I - whitened_gram)^(1/2) contrast`, from a Krylov subspace."""
    basis = contrast[None]
    for _ in range(_KRYLOV_DIMENSION):
        row = whitened_gram @ basis[-1]
        # One pass would lose orthogonality as the subspace converges.
        for _ in range(2):
            row -= basis @ row @ basis
        if (norm := np.linalg.norm(row)) < 1e-9:
            break
        basis = np.vstack([basis, row / norm])
    values, vectors = np.linalg.eigh(basis @ whitened_gram @ basis.T)
    return vectors @ (np.sqrt((1 - values).clip(0)) * vectors[0]) @ basis


def compute_contributions(context: AnalysisContext) -> dict[str, dict[str, list[Any]]]:
    """Return the tables of the pairs and the vertices that contribute most.

    With its diagonal, the statistic is proportional to the sum over pairs of the squared whitened
    difference `v'y`, where `v = (l I + H)^(-1/2) w`.
    """
    design, contrasts = context.design, context.design.contrasts
    with single_threaded_blas:
        roots = [_apply_inverse_root(context.gram.whitened, contrast) for contrast in contrasts]
        whitened = design.nuisance.compute_residuals(np.array(roots))
        total = float(np.sum(whitened @ context.gram.residual * whitened))
    if total <= 0:
        return {}
    is_large = context.max_entry_count > MAX_EXHAUSTIVE_ENTRIES
    min_r_squared = min(4 * is_large / design.nuisance.residual_df, 0.5)
    sources, targets, fits = fit_pairs(
        context.views, to_nuisance_model(design), contrasts, whitened, min_r_squared
    )
    fractions = np.square(fits.group_means).sum(axis=1) / total
    vertex_fractions = np.bincount(np.r_[sources, targets], np.tile(fractions, 2) / 2)
    pairs, vertices = (
        np.argsort(-values.round(12), kind="stable")[: min(_ROW_COUNT, np.sum(values > 0))]
        for values in (fractions, vertex_fractions)
    )
    labels = context.graphs.non_isolated_labels
    return {
        "pairs": {
            "source": [labels[index] for index in sources[pairs]],
            "target": [labels[index] for index in targets[pairs]],
            "fraction": fractions[pairs].tolist(),
        },
        "vertices": {
            "vertex": [labels[index] for index in vertices],
            "fraction": vertex_fractions[vertices].tolist(),
        },
    }
