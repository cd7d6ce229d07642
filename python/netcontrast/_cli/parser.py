"""The argument parser for all commands."""

import argparse
from collections.abc import Callable
from typing import Any

from .._api.locate.result import UNIT_KINDS
from .._core import VERSION
from ..minimax._separation import DISTANCES
from . import commands, descriptors, diff, load_arguments, monitor, output

MINIMAX_TESTS = ("decide", "frobenius", "frobenius_log", "operator", "trimmed_operator", "density")
MODELS = ("erdos-renyi", "blocks", "chung-lu", "frobenius-pair", "operator-pair")

type _CommandHandler = Callable[[argparse.Namespace], int]


def _add_command(
    subparsers: Any, name: str, handler: _CommandHandler, description: str
) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = subparsers.add_parser(
        name, help=description, description=description, suggest_on_error=True
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.set_defaults(run=handler)
    return parser


def _add_graph_command(
    subparsers: Any, name: str, handler: _CommandHandler, description: str, *, is_test: bool = True
) -> argparse.ArgumentParser:
    parser = _add_command(subparsers, name, handler, description)
    for group in "ab":
        parser.add_argument(
            f"-{group}",
            nargs="+",
            action="extend",
            default=[],
            metavar="FILE",
            help=f"the graphs of group {group}; - is stdin",
        )
    if is_test:
        parser.add_argument(
            "--fail-on-reject",
            action="store_true",
            help="exit with status 1 if the result is significant, or 2 if it is inconclusive",
        )
    output.add_html_argument(parser)
    load_arguments.add_arguments(parser)
    return parser


def _add_design_arguments(parser: argparse.ArgumentParser) -> None:
    add_argument = parser.add_argument_group("design").add_argument
    add_argument(
        "graphs",
        nargs="*",
        metavar="FILE",
        help="instead of -a and -b: the graphs in table order, or a path template with {column}",
    )
    add_argument(
        "--by",
        metavar="COLUMN",
        help="table column of group labels, or of numbers for a trend; A:B is an interaction",
    )
    add_argument(
        "--covariates", nargs="+", action="extend", metavar="COLUMN", help="columns to adjust for"
    )
    add_argument("--subjects", metavar="COLUMN", help="table column of subject ids")
    add_argument(
        "--no-subjects",
        dest="subjects",
        action="store_const",
        const=False,
        help="graphs with the same subject id are independent",
    )
    add_argument(
        "--clusters", metavar="COLUMN", help="table column of clusters of dependent graphs"
    )
    add_argument(
        "--covariate-model",
        choices=("spline", "linear"),
        default="spline",
        help="the model of numeric covariates (default: spline)",
    )
    add_argument(
        "--paired", action="store_true", help="the k-th graphs of a and b are a matched pair"
    )


def _add_inference_arguments(parser: argparse.ArgumentParser, *, has_alpha: bool = True) -> None:
    _add_design_arguments(parser)
    if has_alpha:
        parser.add_argument(
            "--alpha", type=float, default=0.05, help="significance level (default: 0.05)"
        )
    parser.add_argument(
        "--null",
        choices=("auto", "edges", "graphs", "vertices"),
        default="auto",
        help="null hypothesis: independent edges, exchangeable graphs (a permutation test), or "
        "for compare --no-aligned, two vertex samples of one population",
    )
    parser.add_argument(
        "--methods", action="store_true", help="also print a paragraph for a Methods section"
    )
    parser.add_argument("--seed", type=int, default=0, help="random seed (default: 0)")


def _add_resampling_and_plot_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--n-resamples", type=int, metavar="N", help="maximum number of permutations or resamples"
    )
    parser.add_argument(
        "--communities", metavar="FILE", help="table of vertices and their communities"
    )
    parser.add_argument(
        "--community-columns",
        nargs=2,
        type=load_arguments.parse_column,
        metavar=("VERTEX", "COMMUNITY"),
        help="columns of the --communities file, by name or zero-based index",
    )
    parser.add_argument("--plot", metavar="FILE", help="save a figure, such as figure.png")


def _add_compare_command(subparsers: Any) -> None:
    parser = _add_graph_command(
        subparsers, "compare", commands.run_compare, "test for any difference"
    )
    _add_inference_arguments(parser)
    _add_resampling_and_plot_arguments(parser)
    parser.add_argument(
        "--views",
        nargs="+",
        metavar="VIEW",
        help="test statistics, such as degree or structure (default: all that apply, except "
        "structure); with --no-aligned, descriptor families",
    )


def _add_size_command(subparsers: Any) -> None:
    parser = _add_graph_command(
        subparsers, "size", commands.run_size, "estimate effect sizes", is_test=False
    )
    _add_inference_arguments(parser, has_alpha=False)
    parser.add_argument(
        "--confidence", type=float, default=0.95, help="confidence level (default: 0.95)"
    )


def _add_closeness_command(subparsers: Any) -> None:
    parser = _add_graph_command(
        subparsers, "closeness", commands.run_closeness, "test whether the distance exceeds epsilon"
    )
    _add_inference_arguments(parser)
    parser.add_argument("--epsilon", type=float, required=True, help="largest tolerated distance")
    parser.add_argument(
        "--distance",
        choices=("frobenius", "operator"),
        help="default: frobenius, or operator for one graph per group",
    )


def _add_locate_command(subparsers: Any) -> None:
    parser = _add_graph_command(
        subparsers, "locate", commands.run_locate, "find the vertices, pairs and blocks that differ"
    )
    _add_inference_arguments(parser)
    _add_resampling_and_plot_arguments(parser)
    parser.add_argument(
        "--csv",
        nargs="?",
        const="vertices",
        choices=(*UNIT_KINDS, "loadings"),
        help="print the significant rows of this table as CSV",
    )
    parser.add_argument(
        "--all",
        action="store_true",
        help="with --csv: all rows, with means, t statistics and unadjusted p-values",
    )
    parser.add_argument(
        "--places",
        nargs="+",
        choices=UNIT_KINDS,
        help="units to test (default: vertices, pairs, and blocks with --communities)",
    )
    parser.add_argument(
        "--cluster-threshold",
        type=float,
        metavar="T",
        help="t statistic threshold for forming components",
    )
    parser.add_argument(
        "--alternative",
        choices=("two-sided", "greater", "less"),
        default="two-sided",
        help="alternative hypothesis; greater means larger in the first group",
    )
    parser.add_argument(
        "--control",
        choices=("fwer", "fdr"),
        default="fwer",
        help="control the family-wise error rate or the false discovery rate",
    )


def _add_minimax_command(subparsers: Any) -> None:
    parser = _add_graph_command(
        subparsers, "minimax", commands.run_minimax, "run one of the minimax tests"
    )
    parser.add_argument(
        "--test", choices=MINIMAX_TESTS, default="decide", type=lambda name: name.replace("-", "_")
    )
    parser.add_argument(
        "--eta", type=float, default=0.05, help="twice the type I error rate (default: 0.05)"
    )
    parser.add_argument(
        "--delta", type=float, help="upper bound on the edge probabilities, for the trimmed test"
    )


def _add_simulate_command(subparsers: Any) -> None:
    parser = _add_command(
        subparsers, "simulate", commands.run_simulate, "write random graphs as edge lists"
    )
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("-n", "--n", type=int, required=True, help="number of vertices")
    parser.add_argument("--degree", type=float, required=True, help="mean degree")
    parser.add_argument(
        "-m",
        "--m",
        type=int,
        default=1,
        help="number of graphs, per group for the pair models (default: 1)",
    )
    parser.add_argument(
        "--strength",
        type=float,
        default=0.5,
        help="for blocks and the pair models: relative change in edge probability",
    )
    parser.add_argument("--blocks", type=int, default=2, help="for blocks: number of communities")
    parser.add_argument(
        "--exponent",
        type=float,
        default=2.5,
        help="for chung-lu: power-law exponent of the degrees",
    )
    parser.add_argument("--seed", type=int, default=0, help="random seed (default: 0)")
    parser.add_argument(
        "-o", "--output", metavar="DIRECTORY", help="default: write one graph to stdout"
    )


def _add_plan_command(subparsers: Any) -> None:
    parser = _add_command(
        subparsers, "plan", commands.run_plan, "print bounds on the smallest detectable distance"
    )
    parser.add_argument("-n", "--n", type=int, required=True, help="number of vertices")
    parser.add_argument("-m", "--m", type=int, required=True, help="number of graphs per group")
    parser.add_argument(
        "--delta", type=float, required=True, help="upper bound on the edge probabilities"
    )
    parser.add_argument(
        "--eta",
        type=float,
        default=0.05,
        help="sum of the type I and type II error rates (default: 0.05)",
    )
    parser.add_argument("--distance", nargs="+", choices=DISTANCES, default=DISTANCES)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="netcontrast",
        description="Test whether two groups of graphs come from one model.",
        epilog="Exit status: 0 on success, 1 for --fail-on-reject, --fail-on-alarm or a failed "
        "gate of diff, 2 on error.",
        suggest_on_error=True,
    )
    parser.add_argument("--version", action="version", version=f"netcontrast {VERSION}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    _add_compare_command(subparsers)
    _add_size_command(subparsers)
    _add_closeness_command(subparsers)
    _add_locate_command(subparsers)
    diff.add_arguments(
        _add_command(subparsers, "diff", diff.run_diff, "count the edges that differ, exactly")
    )
    descriptors.add_arguments(
        _add_command(
            subparsers,
            "descriptors",
            descriptors.run_descriptors,
            "print each graph's descriptors as CSV",
        )
    )
    _add_minimax_command(subparsers)
    _add_simulate_command(subparsers)
    _add_plan_command(subparsers)
    monitor.add_commands(subparsers)
    return parser
