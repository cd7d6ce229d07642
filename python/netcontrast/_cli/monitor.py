"""The commands `scan` and `watch`."""

import argparse
import contextlib
import json
import sys
from typing import Any

from .._monitor import Monitor, scan
from .._monitor.times import format_time
from . import load_arguments, output, text
from .html_page import PageTable

_MONITOR_SETTING_ARGUMENTS = {
    "window": (int, "number of graphs in the baseline (default: 28)"),
    "season": (int, "number of graphs per cycle, such as 7 for daily graphs"),
    "cutoff": (float, "score above which an alarm is raised (default: 4)"),
}


def add_commands(subparsers: Any) -> None:
    description = "detect anomalous graphs in a series"
    parser = subparsers.add_parser("scan", help=description, description=description)
    parser.add_argument(
        "graphs", nargs="+", metavar="LOG", help="an event log, or graphs in time order; - is stdin"
    )
    _add_common_arguments(parser).add_argument(
        "--csv", action="store_true", help="print one CSV row per graph"
    )
    parser.add_argument("--plot", metavar="FILE", help="save a timeline, such as timeline.png")
    parser.add_argument(
        "--save-state", metavar="FILE", help="write a state file from which watch can continue"
    )
    load_arguments.add_arguments(parser, exclude=("aligned", "unit"))
    parser.set_defaults(run=_run_scan)

    description = "score one new graph against the saved baseline"
    parser = subparsers.add_parser("watch", help=description, description=description)
    parser.add_argument("graph", metavar="GRAPH", help="the graph to score; - is stdin")
    parser.add_argument(
        "--state",
        required=True,
        metavar="FILE",
        help="the monitor's state file; created if missing",
    )
    parser.add_argument(
        "--time",
        dest="key",
        metavar="KEY",
        help="the graph's identifier, which makes a retry idempotent",
    )
    parser.add_argument(
        "--no-learn",
        dest="learn",
        action="store_false",
        help="score the graph against a fixed reference, and leave the state file unchanged",
    )
    parser.add_argument(
        "--replace", action="store_true", help="replace the latest graph with this corrected one"
    )
    _add_common_arguments(parser)
    load_arguments.add_arguments(
        parser, exclude=("time", "every", "time_format", "table", "graph_id", "unit", "aligned")
    )
    parser.set_defaults(run=_run_watch)


def _add_common_arguments(parser: argparse.ArgumentParser) -> Any:
    """Adds the flags of both commands, and returns the group of exclusive output formats."""
    for name, (value_type, help_text) in _MONITOR_SETTING_ARGUMENTS.items():
        parser.add_argument(f"--{name}", type=value_type, help=help_text)
    parser.add_argument(
        "--fail-on-alarm", action="store_true", help="exit with status 1 on an alarm"
    )
    output.add_html_argument(parser)
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print the result as JSON")
    return formats


def _get_settings(args: argparse.Namespace) -> dict[str, Any]:
    return {
        name: getattr(args, name)
        for name in _MONITOR_SETTING_ARGUMENTS
        if getattr(args, name) is not None
    }


def _run_scan(args: argparse.Namespace) -> int:
    # A single file is not wrapped in a list, because it may contain a stack of graphs.
    graphs = args.graphs[0] if len(args.graphs) == 1 else args.graphs
    with load_arguments.open_load_options(args) as options:
        result = scan(graphs, **_get_settings(args), **options)
    if args.save_state:
        result.monitor.save(args.save_state)
    if args.plot:
        result.plot(args.plot)
    table = result.table
    table["time"] = [format_time(time) for time in table["time"]]
    output.report_result(args, result, result.plot, [PageTable("Scores", table)])
    if args.csv:
        table["vertices"] = [json.dumps(labels, ensure_ascii=False) for labels in table["vertices"]]
        text.print_csv(table)
    return int(args.fail_on_alarm and bool(result.alarms))


def _open_monitor(args: argparse.Namespace) -> contextlib.AbstractContextManager[Monitor]:
    if args.learn:
        return Monitor.locked(args.state, **_get_settings(args))
    # A fixed reference must exist, and needs neither a lock nor write access.
    monitor = Monitor.open(args.state)
    monitor._history = monitor._history.with_settings(_get_settings(args))
    return contextlib.nullcontext(monitor)


def _run_watch(args: argparse.Namespace) -> int:
    with load_arguments.open_load_options(args) as options, _open_monitor(args) as monitor:
        previous_count = monitor.n_graphs
        check = monitor.update(
            args.graph, args.key, learn=args.learn, replace=args.replace, **options
        )
    if args.learn and not args.replace and monitor.n_graphs == previous_count:
        print(
            "netcontrast: this --time was already processed; printing its stored result",
            file=sys.stderr,
        )
    scores = {"view": list(check.scores), "score": list(check.scores.values())}
    tables = [PageTable("Scores", scores), PageTable("Top vertices", {"vertex": check.vertices})]
    output.report_result(args, check, tables=tables)
    return int(args.fail_on_alarm and check.alarm)
