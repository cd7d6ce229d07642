"""The base class of all results, and helpers that format them."""

import dataclasses
import datetime
import html
import math
import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from .deferred import Deferred

#: A line of text, or a table whose first row is its header.
type OutputBlock = str | list[Sequence[object]]


@dataclasses.dataclass(frozen=True, eq=False)
class Result:
    #: The attributes that contain the decision, if the result has one.
    _decision_attributes: ClassVar[tuple[str, ...]] = ("reject",)

    def _build_output_blocks(self) -> list[OutputBlock]:
        """Returns the blocks that are rendered as text in a terminal, or as HTML in a notebook."""
        overrides_str = type(self).__str__ is not Result.__str__
        return [str(self) if overrides_str else repr(self)]

    def __str__(self) -> str:
        return "\n".join(
            block if isinstance(block, str) else format_table(block)
            for block in self._build_output_blocks()
        )

    def _repr_html_(self) -> str:
        return "".join(
            format_html_table(block)
            if isinstance(block, list)
            else "".join(f"<div>{_escape_html(line)}</div>" for line in block.splitlines())
            for block in self._build_output_blocks()
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON-compatible data, with `None` for NaN and infinity."""
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return {
            name.removeprefix("_"): _to_json_value(value)
            for name, value in values.items()
            if not name.startswith("_") or isinstance(value, Deferred)
        }

    def __bool__(self) -> bool:
        # `if compare(a, b):` would otherwise always take the branch.
        if names := [f".{name}" for name in self._decision_attributes if hasattr(self, name)]:
            raise TypeError(
                f"a {type(self).__name__} result has no truth value; use {' or '.join(names)}"
            )
        return True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash(type(self))


def _to_json_value(value: Any) -> Any:
    if isinstance(value, Deferred):
        return _to_json_value(value.get_value())
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, np.ndarray | np.generic):
        is_finite = value.dtype.kind != "f" or np.isfinite(np.asarray(value)).all()
        return value.tolist() if is_finite else _to_json_value(value.tolist())
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return {key: _to_json_value(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_to_json_value(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def pvalue_from_log(log_pvalue: float) -> float:
    """Converts a log p-value to a p-value in (0, 1]."""
    # Rounding to 14 digits removes the round-trip error, so that p = 1/20 is at most 0.05.
    return max(float(f"{math.exp(min(log_pvalue, 0.0)):.14g}"), sys.float_info.min)


def format_pvalue(log_pvalue: float) -> str:
    if log_pvalue > -700:
        return f"{math.exp(log_pvalue):.3g}"
    return f"1e{math.ceil(log_pvalue / math.log(10))}"


def escape_unprintable(text: object) -> str:
    """Escapes unprintable characters, so that user input cannot send terminal control codes."""
    return "".join(
        char if char.isprintable() else char.encode("unicode_escape").decode() for char in str(text)
    )


def pluralize(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def join_words(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def format_table(rows: Sequence[Sequence[object]]) -> str:
    """Formats `rows` as indented, left-aligned columns."""
    cells = [[escape_unprintable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  " + "  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in cells
    )


def wrap_paragraph(text: str) -> str:
    return textwrap.fill(text, 96, subsequent_indent="  ", break_on_hyphens=False)


def format_html_table(rows: Sequence[Sequence[object]]) -> str:
    """Formats `rows` as an HTML table, with the first row as its header."""
    tags = ["th"] + ["td"] * (len(rows) - 1)
    lines = (
        "".join(f"<{tag}>{_escape_html(cell)}</{tag}>" for cell in row)
        for tag, row in zip(tags, rows, strict=True)
    )
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def _escape_html(text: object) -> str:
    # A notebook would render the text between two dollar signs in one element as LaTeX.
    return html.escape(escape_unprintable(text)).replace("$", "<span>$</span>")
