"""Writes a result, its tables and its figure as one self-contained HTML page."""

import base64
import html
import importlib.util
import io
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .._core import VERSION
from .._output.result import Result, escape_unprintable, format_html_table, pluralize

MAX_TABLE_ROWS = 200

# The policy blocks scripts and requests, whatever the page contains.
_HEAD = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { max-width: 64rem; margin: 2rem auto; padding: 0 1rem; color: #222; background: #fff;
  font: 15px/1.5 system-ui, sans-serif; }
h1, footer, small { color: #666; font-size: 14px; font-weight: normal; }
main div { white-space: pre-wrap; overflow-wrap: anywhere; }
main div:first-child { margin-bottom: 1rem; font-size: 20px; font-weight: 600; }
table { display: block; max-height: 28rem; margin: 0.75rem 0; overflow: auto;
  border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: 0.2rem 1.25rem 0.2rem 0; border-bottom: 1px solid #e6e6e6; text-align: left;
  unicode-bidi: isolate; }
th { position: sticky; top: 0; background: #fff; }
h2 { margin: 2rem 0 0; font-size: 17px; }
img { display: block; max-width: 100%; margin: 1.5rem 0; }
footer { margin-top: 2rem; }
</style>
"""


class PageTable(NamedTuple):
    title: str
    #: Sequences of equal length, by name.
    columns: Mapping[str, Any]


def write_page(
    path: str,
    command: str,
    result: Result,
    paragraphs: Mapping[str, str],
    tables: Sequence[PageTable],
    draw_figure: Callable[[], Any] | None,
) -> None:
    """Writes the page. It omits the command's arguments, since a URL may contain a secret."""
    sections = [
        f"<title>netcontrast {command}</title>\n<h1>netcontrast {command}</h1>",
        f"<main>{result._repr_html_()}</main>",
        *(
            f"<h2>{title}</h2><p>{html.escape(escape_unprintable(' '.join(text.split())))}</p>"
            for title, text in paragraphs.items()
        ),
        "" if draw_figure is None else _format_figure(draw_figure),
        *map(_format_table, tables),
        f"<footer>netcontrast {VERSION}</footer>\n</html>\n",
    ]
    Path(path).write_text(_HEAD + "\n".join(sections), encoding="utf-8")


def _format_figure(draw_figure: Callable[[], Any]) -> str:
    if importlib.util.find_spec("matplotlib") is None:
        return "<p><small>The figure requires the extra <code>plot</code>.</small></p>"
    figure, image = draw_figure(), io.BytesIO()
    figure.savefig(image, format="png", dpi=192)
    source = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
    width = round(96 * figure.get_figwidth())
    return f'<img alt="A figure of the result" width="{width}" src="{source}">'


def _format_cell(value: Any) -> object:
    if isinstance(value, tuple | list):
        return ", ".join(map(str, value))
    if isinstance(value, float):
        return f"{value:.6g}"
    return "" if value is None else value


def _format_table(table: PageTable) -> str:
    row_count = max(map(len, table.columns.values()), default=0)
    if not row_count:
        return ""
    columns = (map(_format_cell, column[:MAX_TABLE_ROWS]) for column in table.columns.values())
    rows = [tuple(table.columns), *zip(*columns, strict=True)]
    extent = "the first " * (row_count > MAX_TABLE_ROWS) + pluralize(len(rows) - 1, "row")
    return f"<h2>{table.title} <small>{extent}</small></h2>{format_html_table(rows)}"
