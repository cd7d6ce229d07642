"""Creates a figure with a heading and a grid of panels, and saves it."""

import io
import itertools
import os
import textwrap
from collections.abc import Sequence

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._errors import InputError
from . import style

#: The side length of a square panel.
_PANEL_INCHES = 5.6
_DPI = 200
_CHARACTERS_PER_PANEL = 64


class NotebookFigure(Figure):
    def _repr_png_(self) -> bytes:
        """Renders the figure in a notebook, which a plain `Figure` does only after using pyplot."""
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def create_panel_axes(
    heights: Sequence[float], heading: Sequence[str], notes: Sequence[str]
) -> list[Axes]:
    """Returns one `Axes` per panel, in row-major order. `heights` are relative to panel width."""
    column_count = 2 if len(heights) == 4 else min(len(heights), 3)
    row_heights = [
        max(heights[start : start + column_count]) for start in range(0, len(heights), column_count)
    ]
    heading_lines, note_lines = (_wrap_lines(texts, column_count) for texts in (heading, notes))
    height = _PANEL_INCHES * sum(row_heights) + 0.2 * (len(heading_lines) + len(note_lines))
    figure = NotebookFigure(figsize=(_PANEL_INCHES * column_count, height), layout="constrained")
    figure.suptitle(
        "\n".join(heading_lines), fontsize=style.TITLE_FONT_SIZE + 1, **style.PLAIN_TEXT
    )
    if note_lines:
        figure.supxlabel("\n".join(note_lines), fontsize=style.FONT_SIZE, **style.PLAIN_TEXT)
    # Each panel has a subfigure, so that its labels do not affect the margins of other panels.
    rows = figure.subfigures(len(row_heights), squeeze=False, height_ratios=row_heights)[:, 0]
    return [
        subfigure.subplots()
        for row, panels in zip(
            rows, itertools.batched(heights, column_count, strict=False), strict=True
        )
        for subfigure in row.subfigures(1, len(panels), squeeze=False, wspace=0.03)[0]
    ]


def _wrap_lines(texts: Sequence[str], column_count: int) -> list[str]:
    wrapper = textwrap.TextWrapper(
        _CHARACTERS_PER_PANEL * column_count, max_lines=3, placeholder="…"
    )
    return [line for text in texts for line in wrapper.wrap(style.escape_text(text))]


def get_root_figure(axes: Axes) -> Figure:
    return axes.figure.figure


def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    # Embed TrueType (Type 42) fonts, because journals reject Matplotlib's default Type 3.
    with matplotlib.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
        try:
            figure.savefig(path, dpi=_DPI)
        except ValueError as error:
            raise InputError(f"{path}: {error}") from None
