"""The statistics of a step at every date of a series."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from .._design import TimeOrder
from .._features import AnalysisContext
from .._features.gram import compute_quadratic_forms
from .._permutation import resample_statistic, run_permutation_test
from .._permutation.placebo import PlaceboScheme
from .._types import FloatArray
from .density import DensityStatistic
from .descriptors import compute_descriptor_timeline
from .evaluator import StatisticEvaluator
from .local import LocalStatistic
from .spectral import SpectralStatistic

_EDGEWISE_TYPES = (SpectralStatistic, LocalStatistic)
#: The lower bound on a window's edge count relative to the mean, so that gaps stay finite.
_MIN_RELATIVE_VOLUME = 0.25


def compute_timeline(
    context: AnalysisContext, scheme: PlaceboScheme, names: Sequence[str]
) -> dict[str, FloatArray]:
    """Return the non-negative form of each statistic in `names`, at each date of `scheme`.

    All are norms, scaled for the number of edges in the windows. Other than `density`, they are
    adjusted for short-term changes in the graphs' totals, such as holidays and weekends.
    """
    if not context.graphs.aligned:
        return compute_descriptor_timeline(context, scheme, names)
    design, series = context.design, context.design.series
    assert series is not None
    adjusted_nuisance = design.nuisance.with_columns(
        _remove_level(context.totals, series, scheme.window_length)[:, None]
    )
    adjusted_scheme = PlaceboScheme(dataclasses.replace(design, nuisance=adjusted_nuisance), series)

    def compute_norms(gram: FloatArray) -> FloatArray:
        squares = resample_statistic(
            adjusted_scheme, lambda batch: compute_quadratic_forms(gram, batch.contrasts)
        ).values
        # A contrast that is orthogonal to all variation leaves only rounding errors.
        return np.sqrt(squares * (squares > 1e-12 * gram.trace())) * context.display_scale

    timeline = {}
    if "density" in names:
        density = DensityStatistic(context)
        values = resample_statistic(scheme, lambda batch: density.compute_values(batch.contrasts))
        timeline["density"] = values.values * (values.values > density.tie_tolerance)
    if "degree" in names:
        timeline["degree"] = compute_norms(context.fitter.compute_strength_gram())
    if "frobenius" in names:
        timeline["frobenius"] = compute_norms(context.gram.residual)
    unscaled = context.without_standardization()
    edgewise = [each(unscaled) for each in _EDGEWISE_TYPES if each.name in names]
    evaluate = StatisticEvaluator(unscaled, edgewise).evaluate_non_negative_forms
    distributions = run_permutation_test(
        adjusted_scheme, evaluate, [each.name for each in edgewise]
    )
    timeline |= {name: distribution.values for name, distribution in distributions.items()}

    edge_counts = design.average_samples(context.graphs.edge_counts.astype(np.float64))
    volumes = np.abs(scheme.build_steps(scheme.positions)) @ edge_counts
    relative_volumes = np.maximum(volumes / max(volumes.mean(), 1e-300), _MIN_RELATIVE_VOLUME)
    return {name: timeline[name] / np.sqrt(relative_volumes) for name in names}


def _remove_level(totals: FloatArray, series: TimeOrder, window_length: int) -> FloatArray:
    """Subtract a running median, so that adjusting for the result removes no lasting step."""
    radius = max(window_length, 2)
    padded = np.pad(totals[series.order], radius, mode="reflect")
    medians = np.median(np.lib.stride_tricks.sliding_window_view(padded, 2 * radius + 1), axis=1)
    return totals - medians[np.argsort(series.order)]
