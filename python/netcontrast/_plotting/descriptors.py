"""A strip plot with one row per descriptor and one point per graph, on a standardized scale."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from .._types import FloatArray, IntArray
from . import style

#: The fraction of a row's height that the groups' strips occupy.
_ROW_HEIGHT = 0.7
#: Above this many points per row, vector formats embed them as an image.
_MAX_VECTOR_POINTS = 500


class DescriptorRow(NamedTuple):
    name: str
    pvalue: str
    is_significant: bool
    #: One value per graph.
    values: FloatArray


def draw_descriptors(
    axes: Axes, rows: Sequence[DescriptorRow], group_indices: IntArray, group_names: Sequence[str]
) -> None:
    style.label_rows(
        axes,
        [row.name for row in rows],
        [row.pvalue for row in rows],
        [row.is_significant for row in rows],
    )
    strip_height, point_count = _ROW_HEIGHT / len(group_names), len(group_indices)
    offsets = (group_indices + 0.5) * strip_height - _ROW_HEIGHT / 2
    jitter = np.random.default_rng(0).uniform(-0.35, 0.35, point_count) * strip_height
    palette = np.resize(style.GROUP_COLOURS, len(group_names))
    for row_index, row in enumerate(rows):
        scores = (row.values - row.values.mean()) / (row.values.std() or 1)
        axes.scatter(
            scores,
            row_index + offsets + jitter,
            s=np.clip(600 / point_count, 1, 9),
            color=palette[group_indices] if row.is_significant else style.MUTED_COLOUR,
            alpha=0.7,
            linewidths=0,
            rasterized=point_count > _MAX_VECTOR_POINTS,
        )
        for group_index in np.unique(group_indices):
            is_member = group_indices == group_index
            centre = row_index + offsets[is_member][0]
            limits = centre - strip_height / 2, centre + strip_height / 2
            axes.vlines(scores[is_member].mean(), *limits, color=style.FOREGROUND_COLOUR, lw=1.2)
    axes.set_xlabel(
        "standard deviations from the mean of all graphs; bars are group means",
        fontsize=style.FONT_SIZE,
    )
    style.set_title(
        axes, "Descriptors that differ" if rows[0].is_significant else "The strongest descriptors"
    )
    if len(group_names) <= len(style.GROUP_COLOURS):
        colours = dict(zip(map(style.shorten_name, group_names), style.GROUP_COLOURS, strict=False))
        style.draw_legend(axes, colours, 30, marker="o", linestyle="", markersize=4)
