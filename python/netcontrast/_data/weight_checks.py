"""Rejects weights that the kernels, which scale them by the largest, could not analyse."""

import numpy as np

from .._core import GraphTotals, ReadStatistics
from .._errors import Hint, InputError
from .._io.groups import GraphSource
from .._io.options import ReadOptions

#: Above this magnitude, distinct integers can round to the same float64.
_MAX_EXACT_INTEGER = 2**53 - 1
#: Variation below this fraction of the largest weight is within the kernels' rounding tolerance.
_MIN_RELATIVE_DEVIATION = 2.0**-45

_LOG_TRANSFORM = Hint("transform", "'log'", "to narrow the range")
_IGNORE_WEIGHTS = Hint("weight", "False", "to ignore the weights")


def describe_missing_weights(statistics: ReadStatistics, options: ReadOptions) -> list[str | None]:
    """Returns an error phrase for each graph with edges that lack weights, or else `None`."""
    return [
        "has edges without weights"
        + "".join(f" (its column {name} was not used)" for name in unused[:1])
        # With repeats="sum", row counts are weights, unless a column was overlooked.
        if lacks_weights and (unused or options.repeats != "sum")
        else None
        for lacks_weights, unused in zip(
            statistics.lacks_weights, statistics.unused_columns, strict=True
        )
    ]


def check_all_graphs_weighted(
    sources: list[GraphSource], statistics: ReadStatistics, options: ReadOptions
) -> None:
    """Raises if edges without weights would be compared, as ones, with weighted edges."""
    if not any(statistics.weighted):
        return
    for source, problem in zip(sources, describe_missing_weights(statistics, options), strict=True):
        if problem:
            weighted_source = sources[statistics.weighted.index(True)]
            raise InputError(
                f"{source.name} {problem}, but {weighted_source.name} has weighted edges; "
                "give every graph a weight column or attribute of the same name",
                [_IGNORE_WEIGHTS],
                "ambiguous",
            )


def check_weight_range(
    sources: list[GraphSource], totals: GraphTotals, max_abs_weight: float, vertex_count: int
) -> None:
    """Raises if rounding relative to `max_abs_weight` may erase weights that are not noise.

    Weights below `totals.small_weight_bound` are accepted as rounding noise or as the tail of a
    similarity matrix if `max_abs_weight <= _MAX_EXACT_INTEGER` and, in each graph, the number of
    other weights is at least the number of small weights or at least `vertex_count / 2`.
    """
    small_counts = np.array(totals.small_weight_counts)
    large_counts = np.array(totals.edge_counts) - small_counts
    is_erased = large_counts < np.minimum(small_counts, vertex_count / 2)
    if max_abs_weight > _MAX_EXACT_INTEGER:
        is_erased = small_counts > 0
    if not is_erased.any():
        return
    index = int(is_erased.argmax())
    # The logarithm barely changes weights below 1, so it cannot narrow their range.
    log_hints = [_LOG_TRANSFORM] * (max_abs_weight > 1e6)
    raise InputError(
        f"the weights span too wide a range: the largest absolute weight is {max_abs_weight:g}, "
        f"and {sources[index].name} has {small_counts[index]:,} below "
        f"{totals.small_weight_bound:g}, which rounding would erase; if the largest stands for a "
        "missing or infinite value, replace it with NaN and drop missing values",
        [*log_hints, _IGNORE_WEIGHTS],
        "limit",
    )


def check_weight_variation(
    totals: GraphTotals, max_abs_weight: float, relative_deviation: float
) -> None:
    """Raises if rounding erases the differences between graphs, or may have when they were read.

    `relative_deviation` is the root mean square deviation between graphs over `max_abs_weight`.
    """
    if len(set(totals.fingerprints)) == 1 and max_abs_weight <= _MAX_EXACT_INTEGER:
        return
    if relative_deviation < _MIN_RELATIVE_DEVIATION:
        raise InputError(
            f"weights as large as {max_abs_weight:g} must differ between graphs by at least "
            f"{_MIN_RELATIVE_DEVIATION * max_abs_weight:.2g} to be analysed in float64; got a root "
            f"mean square of {relative_deviation * max_abs_weight:.2g}; subtract their common "
            "offset, or remove the edges whose large weight is constant",
            # The logarithm would erase the differences under a common offset.
            [*[_LOG_TRANSFORM] * any(totals.small_weight_counts), _IGNORE_WEIGHTS],
            "limit",
        )
