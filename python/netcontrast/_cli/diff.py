"""The command `diff`, and its gates."""

import argparse
import functools
import re
import sys
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from .. import _validation
from .._diff import Diff, diff
from .._diff.columns import select_writer
from .._diff.result import check_table_available, sort_by_jaccard
from .._diff.tables import EDGE_TABLE_KINDS, TABLE_KINDS
from .._errors import InputError
from .._output.result import pluralize
from . import html_page, load_arguments, output, text
from .html_page import PageTable

_EXIT_GATE_FAILED = 1
_VERTICES_TITLE = "Vertices that changed most for their degree"


class _EdgeLimit(NamedTuple):
    argument: str
    #: A number of edges, or a fraction of the old graph's edges.
    value: int | Fraction

    def compute_max_count(self, old_count: int) -> int:
        return self.value if isinstance(self.value, int) else int(self.value * old_count)


def _parse_edge_limit(argument: str) -> _EdgeLimit:
    if re.fullmatch(r"[0-9]+", argument):
        return _EdgeLimit(argument, int(argument))
    if match := re.fullmatch(r"((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e-[0-9]{1,2})?)(%?)", argument):
        fraction = Fraction(match[1]) / (100 if match[2] else 1)
        # Without a percent sign, 100.0 could be meant as a count.
        if match[2] or fraction <= 1:
            return _EdgeLimit(argument, fraction)
    raise argparse.ArgumentTypeError(
        "must be a count such as 100, or a share of the old edges such as 0.5% or 0.005; "
        f"got {argument!r}"
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="the old graph; - is stdin")
    parser.add_argument(
        "new", nargs="?", metavar="NEW", help="the new graph, unless OLD holds both graphs"
    )
    parser.add_argument(
        "--edge-type",
        type=load_arguments.parse_column,
        metavar="COLUMN",
        help="the column of edge types, which are part of an edge's identity",
    )
    parser.add_argument("--csv", choices=TABLE_KINDS, help="print this table as CSV")
    parser.add_argument(
        "--write",
        nargs=2,
        action="append",
        default=[],
        metavar=("TABLE", "FILE"),
        help="write one of the tables of --csv to a .csv or .parquet file; may be repeated",
    )
    gates = parser.add_argument_group("gates", "The exit status is 1 if any gate fails.")
    gates.add_argument(
        "--min-jaccard", type=float, metavar="J", help="the minimum Jaccard index, from 0 to 1"
    )
    for kind in EDGE_TABLE_KINDS:
        gates.add_argument(
            f"--max-{kind}",
            type=_parse_edge_limit,
            metavar="N|P%",
            help=f"the maximum number of {kind} edges, or their percentage of the old edges",
        )
    output.add_html_argument(parser)
    load_arguments.add_arguments(parser, exclude=("aligned", "table", "unit"))


def _check_arguments(args: argparse.Namespace) -> None:
    """Raises before any graph is read."""
    if args.old == args.new == "-":
        raise InputError("stdin (-) can be passed at most once; got it 2 times")
    if args.min_jaccard is not None and not 0 <= args.min_jaccard <= 1:
        raise InputError(f"--min-jaccard must be from 0 to 1; got {args.min_jaccard}")
    check_table_available(args.csv, args.edge_type is not None)
    used_paths = {Path(path).resolve() for path in (args.old, args.new, args.html) if path}
    for kind, path in args.write:
        _validation.check_choice("the TABLE of --write", kind, TABLE_KINDS)
        check_table_available(kind, args.edge_type is not None)
        select_writer(path)
        text.check_output_directory("--write", path)
        if Path(path).resolve() in used_paths:
            raise InputError(f"--write must not overwrite an input or another output; got {path}")
        used_paths.add(Path(path).resolve())


def _check_gates(args: argparse.Namespace, result: Diff) -> Iterator[str]:
    """Yields a message for each gate that fails."""
    if args.min_jaccard is not None and result.jaccard < args.min_jaccard:
        yield f"--min-jaccard {args.min_jaccard} failed: the Jaccard index is {result.jaccard}"
    for kind in EDGE_TABLE_KINDS:
        limit, count = getattr(args, f"max_{kind}"), getattr(result, f"n_{kind}")
        if limit is not None and count > (max_count := limit.compute_max_count(result.n_old)):
            yield (
                f"--max-{kind} {limit.argument} failed: {pluralize(count, 'edge')} {kind}, "
                f"and the limit is {max_count:,}"
            )


def _draw_figure(vertices: dict[str, Any], edge_types: dict[str, Any] | None) -> Any:
    from .._plotting import changes

    tables = {_VERTICES_TITLE: vertices}
    if edge_types is not None:
        tables["Edge types with the lowest Jaccard index"] = edge_types
    return changes.draw_changes(tables)


def _write_page(args: argparse.Namespace, result: Diff, failures: list[str]) -> None:
    # The extra row tells the page that a table is truncated.
    limit = html_page.MAX_TABLE_ROWS + 1
    vertices = result.table("vertices", limit)
    edge_types = result.edge_type_table and sort_by_jaccard(result.edge_type_table)
    tables = [PageTable(_VERTICES_TITLE, vertices)]
    tables += [PageTable("Edge types", edge_types)] if edge_types else []
    for kind in EDGE_TABLE_KINDS:
        # Rounded weights could look equal.
        columns = {
            name: list(map(str, column)) for name, column in result.table(kind, limit).items()
        }
        tables.append(PageTable(f"{kind.title()} edges", columns))
    paragraphs = {"Failed gates": "; ".join(failures) + "."} if failures else {}
    draw = functools.partial(_draw_figure, vertices, edge_types) if vertices["vertex"] else None
    html_page.write_page(args.html, args.command, result, paragraphs, tables, draw)


def run_diff(args: argparse.Namespace) -> int:
    _check_arguments(args)
    with load_arguments.open_load_options(args) as options:
        result = diff(args.old, args.new, args.edge_type, **options)
        failures = list(_check_gates(args, result))
        for kind, path in args.write:
            result.write_table(kind, path)
        if args.html:
            _write_page(args, result, failures)
        if args.csv:
            result.write_table(args.csv, sys.stdout.buffer)
        else:
            text.print_result(result, args.json)
    sys.stdout.flush()
    for failure in failures:
        text.print_diagnostic(failure)
    return _EXIT_GATE_FAILED if failures else 0
