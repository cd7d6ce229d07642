"""Connected components of the observed pairs: the network-based statistic and its TFCE variant."""

import math
from typing import TYPE_CHECKING

import numpy as np

from .. import _core
from .._design import DesignMatrix
from .._features.fits import PairFits
from .._types import BoolArray, FloatArray, IntArray

if TYPE_CHECKING:
    from .._core import ComponentOptions

#: The lower bound on `1 - r^2`. It keeps `t` finite for a pair that separates the groups perfectly.
_MIN_UNEXPLAINED = 1e-4


def build_component_options(design: DesignMatrix, threshold: float | None) -> ComponentOptions:
    """Convert a `t` or `F` threshold to a partial correlation. For `F`, heights are its root."""
    df = design.residual_df / design.contrast_count
    options: ComponentOptions = {"residual_df": df, "min_unexplained": _MIN_UNEXPLAINED}
    if threshold is not None:
        height = threshold if design.contrast_count == 1 else math.sqrt(threshold)
        options["threshold"] = height / math.hypot(height, math.sqrt(df))
    return options


def label_components(pairs: PairFits, is_selected: BoolArray) -> IntArray:
    """Return each pair's component among the selected pairs, or -1. Direction is ignored."""
    labels = np.full(len(is_selected), -1)
    roots = _core.find_component_roots(pairs.sources[is_selected], pairs.targets[is_selected])
    labels[is_selected] = np.unique(roots, return_inverse=True)[1]
    return labels


def compute_tfce_scores(
    pairs: PairFits, correlations: FloatArray, options: ComponentOptions
) -> FloatArray:
    """Return each pair's threshold-free cluster enhancement score."""
    order = np.argsort(-correlations, kind="stable")[: np.count_nonzero(correlations > 0)]
    unexplained = np.maximum(1 - correlations[order] ** 2, options["min_unexplained"])
    heights = correlations[order] * np.sqrt(options["residual_df"] / unexplained)
    scores = np.zeros(len(correlations))
    scores[order] = _core.compute_tfce_scores(pairs.sources[order], pairs.targets[order], heights)
    return scores
