"""The `descriptors` command."""

import argparse
import dataclasses
from typing import Any

import netcontrast as nc

from .._features.descriptors import DESCRIPTOR_FAMILIES
from .._output.result import Result
from . import html_page, load_arguments, output, text


@dataclasses.dataclass(frozen=True, eq=False)
class _DescriptorTable(Result):
    columns: dict[str, Any]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "graphs", nargs="+", metavar="FILE", help="the graphs, or a path template with {column}"
    )
    parser.add_argument(
        "--families", nargs="+", choices=DESCRIPTOR_FAMILIES, help="default: all families"
    )
    output.add_html_argument(parser)
    load_arguments.add_arguments(parser)


def run_descriptors(args: argparse.Namespace) -> int:
    args.aligned = bool(args.aligned)
    with load_arguments.open_load_options(args) as options:
        # A single file is not wrapped in a list, because it may contain a stack of graphs.
        data = nc.load(args.graphs[0] if len(args.graphs) == 1 else args.graphs, **options)
        columns = nc.compute_descriptors(data, families=args.families, aligned=args.aligned)
    times = {"time": data.times} if data.times else {}
    result = _DescriptorTable({"file": data.report.sources[0], **times, **columns})
    table = result.to_dict()["columns"]
    if args.html:
        tables = [html_page.PageTable("Descriptors", table)]
        html_page.write_page(args.html, args.command, data.report, {}, tables, None)
    if args.json:
        rows = zip(*table.values(), strict=True)
        text.print_items([dict(zip(table, row, strict=True)) for row in rows], as_json=True)
    else:
        text.print_csv(table)
    return 0
