"""Prints a result, and writes its page, as the output flags request."""

import argparse
from collections.abc import Callable, Sequence
from typing import Any

from .._errors import InputError
from .._output.result import Result
from . import html_page, text
from .html_page import PageTable


def add_html_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--html", metavar="FILE", help="also write the result, its tables and its figure as a page"
    )


def check_arguments(args: argparse.Namespace) -> None:
    """Raises for output flags that cannot work, before the graphs are read."""
    flags = vars(args)
    for name in ("json", "methods"):
        if flags.get("csv") and flags.get(name):
            raise InputError(f"--csv cannot be combined with --{name}")
    for name in ("html", "plot"):
        if flags.get(name) is not None:
            text.check_output_directory(f"--{name}", flags[name])


def report_result(
    args: argparse.Namespace,
    result: Result,
    draw_figure: Callable[[], Any] | None = None,
    tables: Sequence[PageTable] = (),
) -> None:
    """Writes the page for `--html`, and prints `result` unless `--csv` replaces it."""
    methods = result.format_methods() if getattr(args, "methods", False) else None  # type: ignore[attr-defined]
    if args.html:
        paragraphs = {"Methods": methods} if methods else {}
        html_page.write_page(args.html, args.command, result, paragraphs, tables, draw_figure)
    if not getattr(args, "csv", None):
        text.print_result(result, args.json, methods)
