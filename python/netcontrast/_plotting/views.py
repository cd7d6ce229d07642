"""Each test statistic against its null distribution, one per row, on a standardized scale."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from .._types import FloatArray
from . import style

#: Standard scores are clipped to this magnitude, so that the null distribution stays visible.
_MAX_STANDARD_SCORE = 12.0
_HISTOGRAM_HEIGHT = 0.55


class StatisticRow(NamedTuple):
    name: str
    statistic: float
    pvalue: str
    is_significant: bool
    method: str
    mean: float
    sd: float
    null_samples: FloatArray | None


def draw_null_distributions(axes: Axes, rows: Sequence[StatisticRow]) -> None:
    style.label_rows(
        axes,
        [row.name for row in rows],
        [row.pvalue for row in rows],
        [row.is_significant for row in rows],
    )
    scores = [_draw_row(axes, row_index, row) for row_index, row in enumerate(rows)]
    axes.set_xlim(min(-4.0, min(scores) - 0.5), max(6.0, max(scores) + 0.5))
    x_label = "standard deviations from the mean of the null distribution (grey)"
    if len({row.method for row in rows}) == 1:
        x_label += f"\nmethod: {rows[0].method}"
    else:
        for row_index, row in enumerate(rows):
            axes.text(
                -4,
                row_index + 0.3,
                row.method,
                fontsize=style.SMALL_FONT_SIZE,
                color=style.MUTED_COLOUR,
                va="top",
            )
    axes.set_xlabel(x_label, fontsize=style.FONT_SIZE)
    style.set_title(axes, "Test statistics and null distributions")


def _draw_row(axes: Axes, row_index: int, row: StatisticRow) -> float:
    """Draws one row, and returns the x coordinate of its test statistic."""
    baseline_y = row_index + 0.25
    colour = style.UNSIGNED_COLOUR if row.is_significant else style.FOREGROUND_COLOUR
    axes.axhline(baseline_y, color=style.BACKGROUND_COLOUR, linewidth=0.8, zorder=0)
    if not row.sd > 1e-6 * abs(row.mean):
        axes.text(
            0,
            row_index,
            "no null distribution",
            fontsize=style.SMALL_FONT_SIZE,
            ha="center",
            va="center",
        )
        return 0.0
    counts: np.ndarray
    if row.null_samples is not None:
        counts, bin_edges = np.histogram((row.null_samples - row.mean) / row.sd, bins=30)
    else:
        # The density statistic is an absolute value, so its null distribution is half-normal.
        bin_edges = np.linspace(0 if row.name == "density" else -4, 4, 161)
        counts = np.exp(-((bin_edges[1:] + bin_edges[:-1]) ** 2) / 8)
    heights = baseline_y - _HISTOGRAM_HEIGHT * counts / counts.max()
    axes.stairs(heights, bin_edges, baseline=baseline_y, fill=True, color="#c4c4c4", linewidth=0)
    score = (row.statistic - row.mean) / row.sd
    clipped_score = float(np.clip(score, -_MAX_STANDARD_SCORE, _MAX_STANDARD_SCORE))
    axes.plot(
        [clipped_score, clipped_score], [baseline_y, row_index - 0.1], color=colour, linewidth=1.2
    )
    marker = "o" if clipped_score == score else ">" if score > 0 else "<"
    axes.plot(
        clipped_score,
        row_index - 0.1,
        marker,
        color=colour,
        mfc=colour if row.is_significant else "white",
        ms=5,
    )
    if clipped_score != score:
        position = (clipped_score, row_index - 0.1)
        axes.annotate(
            f"{score:,.0f}",
            position,
            (0, 5),
            textcoords="offset points",
            ha="center",
            size=style.SMALL_FONT_SIZE,
        )
    return clipped_score
