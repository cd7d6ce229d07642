"""Builds `Comparison.timeline`."""

from typing import Any

import numpy as np

from .._features import AnalysisContext
from .._permutation.placebo import PlaceboScheme
from .._statistics.timeline import compute_timeline
from .._types import FloatArray

#: The statistics to compute if the test itself needed none. They need no pass over the edges.
_DEFAULT_NAMES = ("density", "frobenius")
_MIN_SERIES_LENGTH = 4


def build_timeline_table(
    context: AnalysisContext, timeline: dict[str, FloatArray] | None
) -> dict[str, list[Any]]:
    series = context.design.series
    if series is None or not series.is_single_series or len(series.order) < _MIN_SERIES_LENGTH:
        return {}
    scheme = PlaceboScheme(context.design, series)
    names = _DEFAULT_NAMES if context.graphs.aligned else ("joint",)
    timeline = timeline or compute_timeline(context, scheme, names)
    order = np.argsort(scheme.positions)
    positions = scheme.positions[order].tolist()
    return {
        "time": [series.times[position] for position in positions],
        "tested": [position == scheme.step for position in positions],
    } | {name: values[order].tolist() for name, values in timeline.items()}
