"""Bar charts of the added, removed and changed edges of vertices or edge types."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from . import page, style

type _Table = Mapping[str, Sequence[Any]]

_COLOURS = {
    "removed": style.POSITIVE_COLOUR,
    "added": style.NEGATIVE_COLOUR,
    "changed": style.GROUP_COLOURS[4],
}
_MAX_ROWS = 15


def draw_changes(tables_by_title: Mapping[str, _Table]) -> Figure:
    """Draws one panel per table, with a bar for each of its first rows. Column 0 has the names."""
    tables = [
        {name: column[:_MAX_ROWS] for name, column in table.items()}
        for table in tables_by_title.values()
    ]
    heights = [0.25 + 0.035 * len(table["added"]) for table in tables]
    panel_axes = page.create_panel_axes(heights, [], [])
    for axes, title, table in zip(panel_axes, tables_by_title, tables, strict=True):
        _draw_bars(axes, table)
        style.set_title(axes, title)
    return page.get_root_figure(panel_axes[0])


def _draw_bars(axes: Axes, table: _Table) -> None:
    names = list(map(style.shorten_name, next(iter(table.values()))))
    colours = {kind: colour for kind, colour in _COLOURS.items() if any(table[kind])}
    starts = np.zeros(len(names))
    for kind, colour in colours.items():
        axes.barh(range(len(names)), table[kind], 0.7, starts, color=colour)
        starts = starts + table[kind]
    style.label_rows(axes, names, [], [])
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set_xlabel("edges", fontsize=style.FONT_SIZE)
    style.draw_legend(axes, colours, 30, linewidth=6)
