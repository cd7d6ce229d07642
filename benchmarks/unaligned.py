"""Graphs on different vertex sets: type I error and power, against other tests.

It needs `NETCONTRAST_DATA`, and the package orbit-count.
"""

import functools
import os
import random
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import netcontrast as nc
import networkx as nx
import numpy as np
from netcontrast._api.context import load_study
from netcontrast._api.design_arguments import DesignSpec
from netcontrast._features.descriptors import DescriptorContext, DescriptorMatrix
from netcontrast._output.result import pvalue_from_log
from netcontrast._procedures import select_procedure
from netcontrast._resources import single_threaded_blas
from scipy.spatial import KDTree

from . import unaligned_data
from .common import print_row, print_table_header
from .unaligned_peers import PEER_NAMES, Peers

type GraphSampler = Callable[[int, np.random.Generator], Any]


def compare_edge_arrays(a: list[Any], b: list[Any], **options: Any) -> nc.Comparison:
    return nc.compare(a, b, aligned=False, format="edgelist", threads=1, **options)


def compute_pvalue(
    table: dict[str, np.ndarray],
    a: Any,
    b: Any,
    rng: Any,
    n_resamples: int | None = None,
    **design: Any,
) -> float:
    """Run the test of `compare` on rows `a` and `b` of descriptors that were computed once."""
    data = _load_placeholders(len(a), len(b))
    study = load_study(data, None, DesignSpec(**design), rng, {}, allows_unaligned=True)
    context = DescriptorContext(study.graphs, study.design, study.resampling_seed, [])
    rows = np.r_[a, b]
    with single_threaded_blas:
        columns = {name: column[rows] for name, column in table.items()}
        context.descriptors = DescriptorMatrix(columns, study.design)
        procedure = select_procedure(context, "auto", n_resamples=n_resamples)
        omnibus = procedure.test_statistics(list(procedure.statistic_types), allow_skipping=False)
    return pvalue_from_log(min(omnibus.adjusted_log_pvalues.values()))


@functools.cache
def _load_placeholders(a_count: int, b_count: int) -> nc.Data:
    return nc.load([[(0, 1)]] * a_count, [[(0, 1)]] * b_count, aligned=False)


def format_rate(rejections: list[Any]) -> str:
    return f"{100 * np.mean(rejections):.1f}"


def _estimate_level(
    tables: list[dict[str, np.ndarray]],
    sizes: tuple[int, int],
    trial_count: int,
    adjusts_for_size: bool = False,
    sizes_differ: bool = False,
) -> str:
    rng, rejections = np.random.default_rng(0), []
    for trial in range(trial_count):
        table = tables[trial % len(tables)]
        logs = np.log(table["vertex_count"])
        rows = rng.choice(len(logs), sum(sizes), replace=False)
        if sizes_differ:
            # Larger graphs tend to be in the first group, and nothing else affects the group.
            rows = rows[np.argsort(-rng.normal(logs[rows], logs[rows].std()))]
        covariates = [logs[rows], logs[rows] ** 2] if adjusts_for_size else None
        groups = np.split(rows, sizes[:1])
        rejections.append(compute_pvalue(table, *groups, rng, 399, covariates=covariates) <= 0.05)
    return format_rate(rejections)


def report_level(trial_count: int = 1000) -> None:
    designs: dict[str, tuple[Any, ...]] = {
        "10v10": ((10, 10), trial_count),
        "20v20": ((20, 20), trial_count),
        "10v40": ((10, 40), trial_count),
        "20v20, size covariate": ((20, 20), trial_count, True),
        "the same, sizes differ": ((20, 20), trial_count, True, True),
    }
    print_table_header(f"Type I error (%) in {trial_count} splits of a class", "", *designs)
    for name in unaligned_data.COLLECTION_NAMES:
        classes = unaligned_data.read_classes(name)
        tables = [nc.compute_descriptors(graphs, format="edgelist") for graphs in classes]
        print_row(name, *(_estimate_level(tables, *design) for design in designs.values()))


def report_power(trial_count: int = 50, group_size: int = 20) -> None:
    print_table_header(f"Power (%) at {group_size} per group", "", "netcontrast", *PEER_NAMES)
    rng, rows = np.random.default_rng(0), []
    for name, first, second in unaligned_data.iterate_pairs(seed=0):
        graphs, pvalues = first + second, []
        peers = Peers(graphs)
        # The real pairs are few, so they get more trials.
        for _ in range(trial_count * (8 if "classes" in name else 1)):
            a, b = (rng.choice(len(pool), group_size, replace=False) for pool in (first, second))
            b += len(first)
            pvalue = compute_pvalue(peers.descriptor_table, a, b, rng)
            pvalues.append([pvalue, *peers.compute_pvalues(np.r_[a, b], rng)])
        rows.append(100 * np.mean(np.less_equal(pvalues, 0.05), axis=0))
        print_row(name, *(f"{rate:.0f}" for rate in rows[-1]))
    for name, selected in (("mean of the real pairs", rows[:3]), ("mean of all", rows)):
        print_row(name, *(f"{rate:.1f}" for rate in np.mean(selected, axis=0)))
    training = [unaligned_data.sample_block_graph(rng) for _ in range(200)]
    result = compare_edge_arrays(unaligned_data.read_collection("generated-blocks"), training)
    families = [name for name, view in result.views.items() if view.pvalue <= 0.05]
    print(f"\ngenerated-blocks against its training model: p = {result.pvalue:.2g}, {families}")


def _sample_graphon(compute_probabilities: Callable[[Any, Any], Any]) -> GraphSampler:
    def sample_graph(n: int, rng: np.random.Generator) -> Any:
        positions = rng.random(n)
        is_edge = rng.random((n, n)) < compute_probabilities(positions[:, None], positions)
        return np.argwhere(np.triu(is_edge, 1))

    return sample_graph


def _sample_geometric(n: int, rng: np.random.Generator) -> Any:
    return KDTree(rng.random((n, 2))).query_pairs(0.08, output_type="ndarray")


def _sample_attachment(n: int, rng: np.random.Generator) -> Any:
    return np.array(nx.barabasi_albert_graph(n, 3, random.Random(int(rng.integers(2**32)))).edges)


_SAMPLERS: dict[str, GraphSampler] = {
    "Erdős–Rényi, p = 0.002": _sample_graphon(lambda x, y: 0.002),
    "Erdős–Rényi, p = 0.02": _sample_graphon(lambda x, y: 0.02),
    "Erdős–Rényi, p = 0.5": _sample_graphon(lambda x, y: 0.5),
    "two blocks": _sample_graphon(lambda x, y: np.where((x < 0.3) == (y < 0.3), 0.04, 0.005)),
    "Chung–Lu": _sample_graphon(lambda x, y: 0.002 * (x * y) ** -0.6),
    "geometric": _sample_geometric,
    "preferential attachment": _sample_attachment,
}


def _split_vertices(edges: np.ndarray, fraction: float, rng: np.random.Generator) -> list[Any]:
    in_first = (rng.random(edges.max() + 1) < fraction)[edges]
    return [edges[in_first.all(axis=1)], edges[~in_first.any(axis=1)]]


def _read_real_graphs() -> dict[str, np.ndarray]:
    directory = Path(os.environ["NETCONTRAST_DATA"])
    paths = {"Oregon": min(directory.glob("oregon/*")), "mouse": min(directory.glob("mice/B6*"))}
    return {name: np.loadtxt(path)[:, :2].astype(np.int64) for name, path in paths.items()}


def report_vertex_samples(trial_count: int = 300) -> None:
    """The inputs are edge lists, which omit isolated vertices."""

    def estimate_rate(sample_pair: Callable[[], Any]) -> str:
        pairs = (sample_pair() for _ in range(trial_count))
        return format_rate(
            [compare_edge_arrays([a], [b], null="vertices").reject for a, b in pairs]
        )

    rng = np.random.default_rng(0)
    print_table_header('null="vertices": type I error (%)', "", "equal sizes", "sizes 1 to 2")
    for name, sample in _SAMPLERS.items():
        # Preferential attachment at two sizes is not one population.
        sizes = [(400, 400), (300, 600)][: 1 if sample is _sample_attachment else 2]
        rates = [estimate_rate(lambda n=n, f=sample: [f(each, rng) for each in n]) for n in sizes]
        print_row(name, *rates)
    for name, edges in _read_real_graphs().items():
        rates = [
            estimate_rate(lambda f=fraction, e=edges: _split_vertices(e, f, rng))
            for fraction in (1 / 2, 1 / 3)
        ]
        print_row(f"parts of {name}", *rates)
    print_table_header('null="vertices": power (%) against Erdős–Rényi, p = 0.02', "", "power")
    alternatives = {
        "p = 0.022": _sample_graphon(lambda x, y: 0.022),
        "two equal blocks": _sample_graphon(
            lambda x, y: np.where((x < 0.5) == (y < 0.5), 0.037, 0.003)
        ),
        "unequal degrees": _sample_graphon(lambda x, y: 0.02 * (0.6 + 0.8 * x) * (0.6 + 0.8 * y)),
    }
    reference = _SAMPLERS["Erdős–Rényi, p = 0.02"]
    for name, sample in alternatives.items():
        print_row(name, estimate_rate(lambda f=sample: (reference(500, rng), f(500, rng))))


def main(work_directory: Path) -> None:
    # SciPy's t test warns about nearly constant metrics.
    warnings.simplefilter("ignore", RuntimeWarning)
    report_level()
    report_power()
    report_vertex_samples()
