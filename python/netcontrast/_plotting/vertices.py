"""A dot plot of the difference in degree or strength for the top-ranked vertices."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from . import style


class VertexRow(NamedTuple):
    name: str
    difference: float
    #: The confidence bounds, which may be infinite, or NaN if there is no interval.
    low: float
    high: float
    pvalue: str
    #: The marker colour, or `None` if the vertex is not significant.
    colour: str | None


def draw_vertex_differences(
    axes: Axes, rows: Sequence[VertexRow], title: str, x_label: str, legend: Mapping[str, str]
) -> None:
    significance_mask = [row.colour is not None for row in rows]
    style.label_rows(
        axes, [row.name for row in rows], [row.pvalue for row in rows], significance_mask
    )
    differences = [row.difference for row in rows]
    colours = [row.colour or style.MUTED_COLOUR for row in rows]
    axes.axvline(0, color=style.FOREGROUND_COLOUR, linewidth=0.8)
    if rows:
        is_open = [row.colour is not None and row.low <= 0 <= row.high for row in rows]
        faces = np.where(is_open, "white", colours).tolist()
        axes.scatter(differences, range(len(rows)), 28, faces, edgecolors=colours, zorder=3)
        x_label += "\nopen: significant for a change in its edges, not their total" * any(is_open)
        bounds = np.array([(row.low, row.high) for row in rows]).T
        axes.update_datalim([(bound, 0) for bound in bounds[np.isfinite(bounds)]] or [(0, 0)])
        axes.autoscale_view(scaley=False)
        limits = axes.set_xlim(axes.get_xlim())
        if not np.isnan(bounds).any():
            lows, highs = bounds.clip(*limits)
            axes.hlines(range(len(rows)), lows, highs, colours, linewidth=1.5)
    axes.locator_params(axis="x", nbins=4)
    # An offset text would overlap the label.
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel(x_label, fontsize=style.FONT_SIZE, **style.PLAIN_TEXT)
    style.set_title(axes, title)
    style.draw_legend(axes, legend, 30 + 10 * x_label.count("\n"), marker="o", markersize=5)
