"""Colours and text styles for all panels. Only significant findings are drawn in colour."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from .._output.result import escape_unprintable

POSITIVE_COLOUR, NEGATIVE_COLOUR, UNSIGNED_COLOUR = "#b2182b", "#2166ac", "#762a83"
FOREGROUND_COLOUR, MUTED_COLOUR, BACKGROUND_COLOUR = "#222222", "#999999", "#e6e6e6"
#: The Okabe-Ito palette, which is distinguishable with colour blindness.
GROUP_COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#f0e442")
#: Font sizes in points.
TITLE_FONT_SIZE, FONT_SIZE, SMALL_FONT_SIZE = 10, 8, 6.5
#: Text options that disable mathtext and TeX parsing of user-supplied strings.
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}

_MAX_NAME_LENGTH = 56


def escape_text(text: object) -> str:
    """Escapes control characters and characters that have no glyph in the configured fonts."""
    families = matplotlib.rcParams["font.family"]
    paths = (
        font_manager.findfont(font_manager.FontProperties(family=[family])) for family in families
    )
    fonts = [font_manager.get_font(path) for path in paths]
    return "".join(
        character
        if any(font.get_char_index(ord(character)) for font in fonts)
        else ascii(character)[1:-1]
        for character in escape_unprintable(text)
    )


def shorten_name(name: object, max_length: int = _MAX_NAME_LENGTH) -> str:
    """Escapes `name`, and elides its middle if it is longer than `max_length`."""
    text = escape_text(name)
    return text if len(text) <= max_length else f"{text[:13]}…{text[-10:]}"


def measure_text_width(text: str, font_size: float) -> float:
    """Returns the width of `text` in points."""
    font = font_manager.FontProperties(size=font_size)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]


def measure_shorter_side(axes: Axes) -> float:
    """Returns the length of the shorter side of `axes` in points."""
    return float(min(axes.bbox.size)) * 72 / axes.figure.dpi


def set_title(axes: Axes, text: str) -> None:
    axes.set_title(text, fontsize=TITLE_FONT_SIZE, **PLAIN_TEXT)


def label_rows(
    axes: Axes, names: Sequence[str], pvalues: Sequence[str], significance_mask: Sequence[bool]
) -> None:
    """Labels the rows from top to bottom, with `names` on the left and `pvalues` on the right."""
    axes.set_yticks(range(len(names)), names, **PLAIN_TEXT)
    axes.set_ylim(max(len(names), 1) - 0.4, -0.7)
    axes.tick_params(labelsize=FONT_SIZE)
    axes.tick_params(axis="y", length=0)
    axes.spines[["left", "top", "right"]].set_visible(False)
    axes.text(1.02, -0.5, "adjusted", transform=axes.get_yaxis_transform(), size=SMALL_FONT_SIZE)
    for row, (pvalue, is_significant) in enumerate(zip(pvalues, significance_mask, strict=True)):
        axes.text(
            1.02,
            row,
            f"p = {pvalue}",
            transform=axes.get_yaxis_transform(),
            va="center",
            fontsize=FONT_SIZE,
            weight="bold" if is_significant else "normal",
            color=FOREGROUND_COLOUR,
        )


def draw_legend(
    axes: Axes, colours: Mapping[str, str], offset_points: float, **line_options: Any
) -> None:
    """Draws a legend `offset_points` below `axes`. `colours` maps each label to its colour."""
    if not colours:
        return
    legend = axes.legend(
        [Line2D([], [], color=colour, **line_options) for colour in colours.values()],
        list(colours),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=offset_points / FONT_SIZE,
        ncols=min(len(colours), 3),
        frameon=False,
        fontsize=FONT_SIZE,
    )
    for text in legend.get_texts():
        text.set(**PLAIN_TEXT)
