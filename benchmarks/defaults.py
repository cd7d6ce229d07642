"""The default `compare`, `locate` and `effect_size` on about ten million simulated edges.

If `NETCONTRAST_BASELINE_PYTHON` names an interpreter with another version of netcontrast, each
call is timed there too.
"""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import netcontrast as nc
import numpy as np

from .common import build_model, format_duration, print_row, print_table_header

EDGE_COUNT = 10_000_000
#: The graphs per group and the vertex count.
SIZES = (
    (1, 1_000_000),
    (2, 500_000),
    (3, 500_000),
    (4, 300_000),
    (10, 100_000),
    (50, 30_000),
)
PLANTED_VERTEX_COUNT, PLANTED_DENSITY = 300, 0.2


class Shape(NamedTuple):
    group_size: int
    vertex_count: int
    heavy_tailed: bool = True
    #: Whether each graph is a random half of one graph. Otherwise they share almost no edge.
    overlapping: bool = True
    directed: bool = False

    def __str__(self) -> str:
        return (
            f"{self.group_size}v{self.group_size}, {self.vertex_count:,}"
            f"{'' if self.heavy_tailed else ', uniform'}"
            f"{'' if self.overlapping else ', disjoint'}{', directed' * self.directed}"
        )


class Measurement(NamedTuple):
    seconds: float
    peak_megabytes: float
    pvalue: float | None
    load_seconds: float


def sample_graphs(shape: Shape, rng: np.random.Generator) -> list[np.ndarray]:
    graph_count = 2 * shape.group_size
    edge_count = EDGE_COUNT / graph_count * (1 + shape.overlapping)
    degree = edge_count * (2 - shape.directed) / shape.vertex_count
    model = build_model(shape.vertex_count, degree, shape.heavy_tailed, shape.directed)
    if not shape.overlapping:
        return [model.sample(rng=rng) for _ in range(graph_count)]
    pool = model.sample(rng=rng)
    return [pool[rng.random(len(pool)) < 0.5] for _ in range(graph_count)]


def plant_subgraph(
    graphs: list[np.ndarray], shape: Shape, rng: np.random.Generator
) -> list[np.ndarray]:
    """Add independent random edges among the same few vertices to each graph of the first group."""
    vertices = rng.choice(shape.vertex_count, PLANTED_VERTEX_COUNT, replace=False)
    model = nc.models.erdos_renyi(PLANTED_VERTEX_COUNT, PLANTED_DENSITY)
    first_group = graphs[: shape.group_size]
    planted = [np.vstack([edges, vertices[model.sample(rng=rng)]]) for edges in first_group]
    return planted + graphs[shape.group_size :]


def measure_call(path: Path, function_name: str, directed: bool) -> list[Measurement]:
    """Return this version's measurement, followed by the baseline's if there is one."""
    script = Path(__file__).with_name("default_call.py")
    commands = [(sys.executable, dict(os.environ))]
    if baseline_python := os.environ.get("NETCONTRAST_BASELINE_PYTHON"):
        commands.append((baseline_python, os.environ | {"PYTHONPATH": ""}))
    outputs = (
        subprocess.check_output([python, "-P", script, path, function_name, str(directed)], env=env)
        for python, env in commands
    )
    return [Measurement(*json.loads(output)) for output in outputs]


def format_cell(measurements: list[Measurement]) -> str:
    current, *baselines = measurements
    text = format_duration(current.seconds)
    for baseline in baselines:
        text += f", {baseline.seconds / current.seconds:.1f}x"
    text += f"; {' / '.join(f'{each.peak_megabytes:.0f}' for each in measurements)} MB"
    return text if current.pvalue is None else f"{text}; p = {current.pvalue:.2g}"


def benchmark_shapes(path: Path, shapes: list[Shape], function_names: tuple[str, ...]) -> None:
    print_table_header(
        "Default calls: time, ratio to the baseline, and peak memory",
        "groups, vertices",
        "`compare`, no difference",
        *(f"`{name}`" for name in function_names),
    )
    ratios = []
    for shape in shapes:
        rng = np.random.default_rng(shape.group_size)
        graphs = sample_graphs(shape, rng)
        np.savez(path, *graphs)
        cells = [measure_call(path, "compare", shape.directed)]
        np.savez(path, *plant_subgraph(graphs, shape, rng))
        cells += [measure_call(path, name, shape.directed) for name in function_names]
        print_row(shape, *map(format_cell, cells))
        ratios += [cell[1].seconds / cell[0].seconds for cell in cells[:2] if len(cell) > 1]
    if ratios:
        print(f"\nGeometric mean of the ratios of compare: {statistics.geometric_mean(ratios):.1f}")


def benchmark_similar_builds(path: Path) -> None:
    edges = build_model(1_000_000, 5, heavy_tailed=True, directed=True).sample(rng=0)
    np.savez(path, edges, edges[8:])
    current, *baselines = measure_call(path, "compare", directed=True)
    print(
        f"\nTwo builds that differ in 8 of 5M arcs: loading {format_duration(current.load_seconds)}"
        f", compare {format_cell([current, *baselines])}"
    )


def main(work_directory: Path) -> None:
    path = work_directory / "graphs.npz"
    benchmark_shapes(path, [Shape(*size) for size in SIZES], ("compare", "locate", "effect_size"))
    other_shapes = [
        Shape(1, 400_000, heavy_tailed=False, overlapping=False),
        Shape(2, 2_000_000, directed=True),
        Shape(3, 200_000, heavy_tailed=False),
        Shape(6, 150_000, heavy_tailed=False, directed=True),
        Shape(20, 50_000, heavy_tailed=False, overlapping=False),
    ]
    benchmark_shapes(path, other_shapes, ("compare",))
    benchmark_similar_builds(path)
