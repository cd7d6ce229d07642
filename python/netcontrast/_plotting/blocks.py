"""A heat map of the blocks between communities, or of the pairs of vertices."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from .._types import FloatArray
from . import style

# Neither colour map contains white, so a significant block is always distinct from the background.
_SIGNED_COLOUR_STOPS = [(0, "#053061"), (0.5, "#a9d0e6"), (0.5, "#f8bfa4"), (1, "#8c0c25")]
_UNSIGNED_COLOUR_STOPS = [(0, "#d4b9da"), (1, "#40004b")]
_MAX_TICK_LABELS = 40


def draw_heat_map(
    axes: Axes,
    scores: FloatArray,
    names: Sequence[object],
    title: str,
    sign_labels: tuple[str, str] | None,
    directed: bool,
    score_name: str = "standard score",
    row_counts: Sequence[int] | None = None,
) -> None:
    """Draws `scores`, which is NaN for blocks that are not significant.

    `sign_labels` describes positive and negative scores. It is `None` if scores are unsigned.
    `row_counts` has the number of rows under each of `names`, which is 1 by default.
    """
    size, (rows, columns) = len(scores), np.nonzero(~np.isnan(scores))
    boundaries = np.cumsum([0, *(row_counts or [1] * len(names))]) - 0.5
    magnitudes = np.abs(scores[np.isfinite(scores)])
    # Among many entries, a few extreme ones would make all others pale.
    is_saturated = len(magnitudes) > 200
    max_score = float(np.quantile(magnitudes, 0.9) if is_saturated else magnitudes.max(initial=1))
    colour_map = LinearSegmentedColormap.from_list(
        "scores", _SIGNED_COLOUR_STOPS if sign_labels else _UNSIGNED_COLOUR_STOPS
    )
    limits: dict[str, Any] = {"vmin": -max_score if sign_labels else 0, "vmax": max_score}
    clipped = scores.clip(-max_score, max_score) if size else np.full((1, 1), np.nan)
    image = axes.imshow(
        clipped,
        colour_map.with_extremes(bad=style.BACKGROUND_COLOUR),
        interpolation="none",
        **limits,
    )
    if len(names) <= _MAX_TICK_LABELS:
        for draw_lines in (axes.hlines, axes.vlines):
            draw_lines(boundaries[1:-1], -0.5, size - 0.5, "white", linewidth=0.8)
    if size > 3 * _MAX_TICK_LABELS:
        # Pixels are too small to see at this size, so overlay a marker on each significant entry.
        area = 6 if len(rows) <= size else 1.5
        axes.scatter(
            columns, rows, area, clipped[rows, columns], marker="s", cmap=colour_map, lw=0, **limits
        )
    ticks: list[float] = []
    tick_labels, centers = [], (boundaries[1:] + boundaries[:-1]) / 2
    for center, name in zip(centers.tolist(), names, strict=True):
        if not ticks or center - ticks[-1] >= size / _MAX_TICK_LABELS:
            ticks.append(center)
            tick_labels.append(style.shorten_name(name))
    is_crowded = np.diff(ticks).min(initial=size) < size / 20
    rotation_options: dict[str, Any] = {
        "rotation": 90 if is_crowded else 45,
        "ha": "right",
        "rotation_mode": "anchor",
    }
    fits_horizontally = sum(map(len, tick_labels)) <= 40
    axes.set_xticks(
        ticks, tick_labels, **({} if fits_horizontally else rotation_options), **style.PLAIN_TEXT
    )
    axes.set_yticks(ticks, tick_labels, **style.PLAIN_TEXT)
    axes.tick_params(length=0, labelsize=style.SMALL_FONT_SIZE if is_crowded else style.FONT_SIZE)
    axes.spines[:].set_visible(False)
    if directed:
        axes.set_ylabel("from", fontsize=style.FONT_SIZE)
        axes.set_xlabel("to", fontsize=style.FONT_SIZE)
    style.set_title(axes, title)
    if len(rows):
        extend = ("both" if sign_labels else "max") if is_saturated else "neither"
        colour_bar = axes.figure.colorbar(
            image, ax=axes, fraction=0.04, aspect=22, pad=0.03, extend=extend
        )
        sign_note = f"\nblue: {sign_labels[1]}; red: {sign_labels[0]}" if sign_labels else ""
        colour_bar.set_label(score_name + sign_note, fontsize=style.FONT_SIZE, **style.PLAIN_TEXT)
        colour_bar.ax.tick_params(labelsize=style.FONT_SIZE)
        colour_bar.ax.spines[:].set_visible(False)
