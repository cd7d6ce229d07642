"""A timeline of a series: the edge count and each statistic's score, with alarms marked."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from . import page

_LINE_COLOUR, _ALARM_COLOUR, _MUTED_COLOUR = "#2166ac", "#b2182b", "#888888"


def draw_timeline(
    table: dict[str, list[Any]],
    views: Sequence[str],
    cutoff: float,
    title: str,
    path: str | os.PathLike[str] | None,
) -> Figure:
    times, is_alarm = np.array(table["time"]), np.array(table["alarm"])
    figure = page.NotebookFigure(figsize=(11, 7), layout="constrained")
    figure.suptitle(title)
    with rc_context({"date.converter": "concise"}):
        edge_axes, *score_axes = figure.subplots(
            1 + len(views), sharex=True, height_ratios=[2] + [1] * len(views)
        )
        edge_counts = np.array(table["n_edges"])
        edge_axes.plot(times, edge_counts, color=_LINE_COLOUR, linewidth=0.9)
        edge_axes.plot(
            times[is_alarm],
            edge_counts[is_alarm],
            "o",
            color=_ALARM_COLOUR,
            markersize=4,
            label="alarm",
        )
        warm_up_times = times[~np.array(table["ready"])]
        edge_axes.axvspan(
            warm_up_times[0], warm_up_times[-1], color=_MUTED_COLOUR, alpha=0.15, label="warm-up"
        )
        edge_axes.set(ylabel="edges")
        edge_axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
        for axes, view in zip(score_axes, views, strict=True):
            # Clip the scores, so that one outlier does not compress the y axis.
            scores, max_score = np.array(table[view], float), 3 * cutoff
            clipped = scores.clip(0, max_score)
            axes.plot(times, clipped, color=_LINE_COLOUR, linewidth=0.9)
            axes.axhline(cutoff, color=_MUTED_COLOUR, linestyle="--", linewidth=0.8)
            for marker, is_marked in (("o", scores <= max_score), ("^", scores > max_score)):
                is_marked &= scores > cutoff
                axes.plot(
                    times[is_marked], clipped[is_marked], marker, color=_ALARM_COLOUR, markersize=4
                )
            axes.set(
                ylabel=f"{view}\nscore", ylim=(0, 1.1 * max_score), yticks=cutoff * np.arange(4)
            )
    figure.align_ylabels()
    if path is not None:
        page.save_figure(figure, path)
    return figure
