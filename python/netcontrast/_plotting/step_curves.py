"""The statistics of a step at each date of a series."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes

from . import style


def draw_step_curves(
    axes: Axes, times: Sequence[Any], curves: Mapping[str, Sequence[float]], tested_time: Any
) -> None:
    """Draws each curve relative to its mean, so that all share one axis."""
    colours = dict(zip(curves, style.GROUP_COLOURS, strict=False))
    with rc_context({"date.converter": "concise"}):
        for name, values in curves.items():
            relative = np.array(values) / max(float(np.mean(values)), 1e-300)
            axes.plot(np.array(times), relative, color=colours[name], linewidth=1.1)
        if tested_time is not None:
            axes.axvline(tested_time, color=style.FOREGROUND_COLOUR, linestyle="--", linewidth=0.9)
    suffix = "" if tested_time is None else " (dashed: tested)"
    style.set_title(axes, f"Change at each date{suffix}")
    axes.set_ylabel("statistic / its mean over dates", fontsize=style.FONT_SIZE)
    axes.set_ylim(bottom=0)
    axes.tick_params(labelsize=style.FONT_SIZE)
    axes.spines[["top", "right"]].set_visible(False)
    style.draw_legend(axes, colours, 24)
