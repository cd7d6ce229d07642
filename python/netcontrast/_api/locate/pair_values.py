"""Each observation's value at the most significant pairs, for plotting."""

import numpy as np

from ..._features import AnalysisContext
from ..._types import FloatArray
from .estimates import NumericColumns

_MAX_PAIR_COUNT = 6


def fetch_pair_values(context: AnalysisContext, table: NumericColumns, count: int) -> FloatArray:
    """Return a row for each of the first pairs, read as a block between one-vertex communities."""
    count = min(count, _MAX_PAIR_COUNT)
    endpoints = np.array([table["source"][:count], table["target"][:count]])
    vertices, indices = np.unique(endpoints, return_inverse=True)
    labels = np.full(context.graphs.non_isolated_count, len(vertices), np.uint32)
    labels[vertices] = np.arange(len(vertices))
    sources, targets = indices if context.graphs.directed else np.sort(indices, axis=0)
    chunks = context.fitter.iterate_values({"labels": labels, "count": len(vertices)})
    values = np.concatenate(list(chunks))[sources * len(vertices) + targets]
    return values * context.weight_scale
