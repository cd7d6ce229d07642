"""Small plots of each graph's value at single pairs, by group or against a numeric variable."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from .._types import FloatArray
from . import style

_COLUMN_COUNT = 3
#: The margins of each small plot, as fractions of its cell.
_LEFT, _BOTTOM, _TOP = 0.24, 0.2, 0.24


class ValueAxis(NamedTuple):
    """The x coordinate and the colour of each graph."""

    label: str
    positions: FloatArray
    #: The names of the positions 0, 1 and so on, or none for a numeric variable.
    levels: Sequence[str]
    colours: Sequence[str]


def draw_pair_values(
    axes: Axes,
    values: FloatArray,
    titles: Sequence[str],
    x_axis: ValueAxis,
    measure: str,
    legend: Mapping[str, str],
) -> None:
    axes.set_axis_off()
    style.set_title(axes, f"Observed {measure} in each graph, at the top pairs")
    style.draw_legend(axes, legend, 0, marker="o", markersize=4, linestyle="")
    column_count = 2 if len(values) == 4 else min(len(values), _COLUMN_COUNT)
    width, height = 1 / column_count, 1 / math.ceil(len(values) / column_count)
    for index, (row_values, title) in enumerate(zip(values, titles, strict=True)):
        row, column = divmod(index, column_count)
        left, bottom = (column + _LEFT) * width, 1 - (row + 1 - _BOTTOM) * height
        cell = axes.inset_axes((left, bottom, (1 - _LEFT) * width, (1 - _BOTTOM - _TOP) * height))
        cell.set_title(title, fontsize=style.SMALL_FONT_SIZE, **style.PLAIN_TEXT)
        _draw_cell(cell, row_values, x_axis)


def _draw_cell(axes: Axes, values: FloatArray, x_axis: ValueAxis) -> None:
    positions, colours = x_axis.positions, np.array(x_axis.colours)
    if x_axis.levels:
        # Multiples of the golden ratio spread the points evenly, without randomness.
        positions = positions + 0.5 * (np.arange(len(values)) * 0.618034 % 1 - 0.5)
        is_crowded = sum(map(len, x_axis.levels)) > 18
        rotation: dict[str, Any] = {"rotation": 30, "ha": "right"} if is_crowded else {}
        axes.set_xticks(range(len(x_axis.levels)), x_axis.levels, **rotation, **style.PLAIN_TEXT)
        axes.set_xlim(-0.6, len(x_axis.levels) - 0.4)
    else:
        axes.set_xlabel(x_axis.label, fontsize=style.SMALL_FONT_SIZE, **style.PLAIN_TEXT)
    area, opacity = (12, 0.8) if len(values) <= 60 else (5, 0.4)
    axes.scatter(positions, values, area, colours.tolist(), alpha=opacity, linewidths=0)
    for colour in dict.fromkeys(x_axis.colours):
        x, y = x_axis.positions[colours == colour], values[colours == colour]
        distinct, indices = np.unique(x, return_inverse=True)
        if x_axis.levels:
            means = np.bincount(indices, y) / np.bincount(indices)
            axes.plot(distinct, means, "_-", color=colour, markersize=16, linewidth=1)
        elif len(distinct) > 1:
            ends = distinct[[0, -1]]
            axes.plot(ends, np.polynomial.Polynomial.fit(x, y, 1)(ends), color=colour)
    axes.tick_params(labelsize=style.SMALL_FONT_SIZE, length=2)
    axes.locator_params(axis="y", nbins=4)
    axes.yaxis.get_offset_text().set_fontsize(style.SMALL_FONT_SIZE)
    axes.spines[["top", "right"]].set_visible(False)
