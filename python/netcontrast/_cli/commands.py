"""The command handlers. Each takes the parsed arguments and returns the exit status."""

import argparse
import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import netcontrast as nc

from .. import _validation
from .._errors import Hint, InputError
from . import load_arguments, output, text
from .html_page import PageTable

_EXIT_REJECTED, _EXIT_INCONCLUSIVE = 1, 2


@contextlib.contextmanager
def _load_data(args: argparse.Namespace) -> Iterator[nc.Data]:
    positional_paths = getattr(args, "graphs", [])
    groups = [positional_paths] if positional_paths else [args.a, args.b]
    if not all(groups) or (positional_paths and args.a + args.b):
        raise InputError(
            "pass files either with both -a and -b, or as positional arguments with --by; got "
            f"{len(args.a)} with -a, {len(args.b)} with -b and {len(positional_paths)} positional"
        )
    if (stdin_count := (positional_paths + args.a + args.b).count("-")) > 1:
        raise InputError(f"stdin (-) can be passed at most once; got it {stdin_count} times")
    with load_arguments.open_load_options(args) as options:
        # A single file is not wrapped in a list, because it may contain a stack of graphs.
        yield nc.load(*(files[0] if len(files) == 1 else files for files in groups), **options)


def _get_design_options(args: argparse.Namespace) -> dict[str, Any]:
    names = ("by", "covariates", "subjects", "clusters", "paired", "covariate_model", "null")
    return {name: getattr(args, name) for name in names} | {"rng": args.seed}


def _get_exit_status(args: argparse.Namespace, rejected: bool, conclusive: bool = True) -> int:
    if not args.fail_on_reject:
        return 0
    return _EXIT_REJECTED if rejected else 0 if conclusive else _EXIT_INCONCLUSIVE


def run_compare(args: argparse.Namespace) -> int:
    communities = text.read_communities(args.communities, args.community_columns)
    with _load_data(args) as data:
        result = nc.compare(
            data,
            alpha=args.alpha,
            views=args.views,
            n_resamples=args.n_resamples,
            **_get_design_options(args),
        )
        figure = args.plot and nc.plot(
            data,
            path=args.plot,
            comparison=result,
            communities=communities,
            **_get_design_options(args),
        )
    tables = [PageTable("Timeline", result.timeline), PageTable("Descriptors", result.descriptors)]
    output.report_result(args, result, lambda: figure or nc.plot(result), tables)
    return _get_exit_status(args, result.reject, result.conclusive)


def run_size(args: argparse.Namespace) -> int:
    with _load_data(args) as data:
        result = nc.effect_size(data, confidence=args.confidence, **_get_design_options(args))
    output.report_result(args, result)
    return 0


def run_closeness(args: argparse.Namespace) -> int:
    with _load_data(args) as data:
        result = nc.closeness_test(
            data,
            epsilon=args.epsilon,
            distance=args.distance,
            alpha=args.alpha,
            **_get_design_options(args),
        )
    output.report_result(args, result)
    return _get_exit_status(args, result.reject)


def run_locate(args: argparse.Namespace) -> int:
    if args.all and not args.csv:
        raise InputError("--all requires --csv", [Hint("csv")])
    names = ("alpha", "places", "cluster_threshold", "alternative", "control", "n_resamples")
    options = {name: getattr(args, name) for name in names} | _get_design_options(args)
    communities = text.read_communities(args.communities, args.community_columns)
    with _load_data(args) as data:
        result = nc.locate(data, communities=communities, **options)
    figure = args.plot and nc.plot(result, path=args.plot)
    tables = [
        PageTable(f"Significant {kind}", _build_csv_table(result, kind, include_all=False))
        for kind in result.places
    ]
    output.report_result(args, result, lambda: figure or nc.plot(result), tables)
    if args.csv:
        text.print_csv(_build_csv_table(result, args.csv, args.all))
    significant = result.vertices or result.pairs or result.blocks or result.components
    return _get_exit_status(args, bool(significant), result.conclusive)


def _build_csv_table(result: nc.Locations, table_name: Any, include_all: bool) -> dict[str, Any]:
    if table_name == "loadings":
        return result.loadings
    if include_all:
        return result.table(table_name)
    if table_name == "components":
        rows = [
            (component_index, *pair, component.pvalue)
            for component_index, component in enumerate(result.components)
            for pair in component.pairs
        ]
        column_names = ("component", "source", "target", "pvalue")
        return {name: [row[index] for row in rows] for index, name in enumerate(column_names)}
    tables = {
        "vertices": result.vertex_table,
        "pairs": result.pair_table,
        "blocks": result.block_table,
    }
    return tables[table_name]


def run_minimax(args: argparse.Namespace) -> int:
    options = {"eta": _validation.check_fraction("eta", args.eta)}
    if args.delta is not None:
        if args.test not in ("decide", "trimmed_operator"):
            raise InputError(
                f"--delta requires --test decide or trimmed_operator; got --test {args.test}"
            )
        options["delta"] = args.delta
    elif args.test == "trimmed_operator":
        raise InputError("--test trimmed_operator requires --delta")
    with _load_data(args) as data:
        result = getattr(nc.minimax, args.test)(data, **options)
    output.report_result(args, result)
    return _get_exit_status(args, result.reject)


def _build_models(args: argparse.Namespace, rng: np.random.Generator) -> dict[str, nc.models.Model]:
    n = _validation.check_integer("-n", args.n, 2)
    p = _validation.check_fraction("--degree / (n - 1)", args.degree / (n - 1), allow_one=True)
    strength = _validation.check_non_negative("--strength", args.strength)
    if args.model.endswith("-pair"):
        create_pair = (
            nc.models.frobenius_pair if args.model == "frobenius-pair" else nc.models.operator_pair
        )
        return dict(zip("ab", create_pair(n, 2 * p, strength * p, rng=rng), strict=True))
    if args.model == "blocks":
        block_count = _validation.check_integer("--blocks", args.blocks, 1, min(n, 10_000))
        block_sizes = np.diff(np.arange(block_count + 1) * n // block_count)
        probabilities = p * (1 + strength * (block_count * np.eye(block_count) - 1))
        return {"graph": nc.models.block_model(block_sizes, probabilities)}
    homogeneous_model = nc.models.erdos_renyi(n, p)
    if args.model == "erdos-renyi":
        return {"graph": homogeneous_model}
    if not args.exponent > 1:
        raise InputError(f"--exponent must be greater than 1; got {args.exponent}")
    weights = np.arange(1, n + 1) ** (-1 / (args.exponent - 1))
    return {"graph": nc.models.chung_lu(weights * args.degree / weights.mean())}


def run_simulate(args: argparse.Namespace) -> int:
    rng = _validation.create_generator(args.seed)
    models, graph_count = _build_models(args, rng), _validation.check_integer("-m", args.m)
    description = f"{args.model}, {args.n} vertices, mean degree {args.degree:g}, seed {args.seed}"
    header = f"# Simulated: {description}\n".encode()
    if args.output is None:
        if (file_count := graph_count * len(models)) > 1:
            raise InputError(f"--output is required for more than one graph; got {file_count:,}")
        if args.json:
            raise InputError("--json requires --output, because it prints the output paths")
        text.write_edges(sys.stdout.buffer, header, models["graph"].sample(rng=rng))
        return 0
    output_directory = Path(args.output)
    models_by_path = {
        output_directory / f"{name}{number:0{len(str(graph_count))}}.txt": model
        for name, model in models.items()
        for number in range(1, graph_count + 1)
    }
    for path in filter(Path.exists, models_by_path):
        raise InputError(f"{path} already exists; remove it, or pass another --output directory")
    output_directory.mkdir(parents=True, exist_ok=True)
    for path, model in models_by_path.items():
        with path.open("xb") as file:
            text.write_edges(file, header, model.sample(rng=rng))
    text.print_items(list(map(str, models_by_path)), args.json)
    return 0


def run_plan(args: argparse.Namespace) -> int:
    design = {"n": args.n, "m": args.m, "delta": args.delta, "eta": args.eta}
    bounds = [nc.minimax.separation(distance, **design) for distance in args.distance]
    text.print_items([bound.to_dict() if args.json else bound for bound in bounds], args.json)
    return 0
