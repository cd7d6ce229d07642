"""Graphs on different vertex sets: speed, on simulated graphs.

It needs the packages networkit and orbit-count. The other libraries' times exclude building their
graph objects, and netcontrast's include loading the edge arrays.
"""

from pathlib import Path

import igraph
import netcontrast as nc
import networkx as nx
import numpy as np

from . import unaligned_data
from .common import build_model, format_duration, measure_time, print_row, print_table_header


def _print_times(title: str, times: dict[str, float]) -> None:
    print_table_header(title, "", "time", "relative to the first")
    reference = next(iter(times.values()))
    for name, seconds in times.items():
        print_row(name, format_duration(seconds), f"{seconds / reference:.2f}")


def report_many_graphs() -> None:
    rng = np.random.default_rng(0)
    graphs = [unaligned_data.sample_block_graph(rng) for _ in range(200)]
    a, b = graphs[:100], graphs[100:]
    data = nc.load(a, b, aligned=False)
    igraphs = [igraph.Graph(edges.tolist()) for edges in graphs]
    networkx_graphs = [nx.Graph(edges.tolist()) for edges in graphs]
    jobs = {
        "compare": lambda: nc.compare(a, b, aligned=False),
        "compare, already loaded": lambda: nc.compare(data),
        "compute_descriptors": lambda: nc.compute_descriptors(graphs),
        "igraph, 12 metrics": lambda: list(map(unaligned_data.compute_igraph_metrics, igraphs)),
        "networkx and ORCA": lambda: list(map(unaligned_data.compute_histograms, networkx_graphs)),
    }
    times = {name: measure_time(job, timeout=1)[0] for name, job in jobs.items()}
    _print_times("200 block graphs of about 100 vertices", times)


def report_large_graphs(vertex_count: int = 1_000_000) -> None:
    import networkit

    rng, model = np.random.default_rng(0), build_model(vertex_count, 20, heavy_tailed=True)
    a, b = (rng.permutation(model.sample(rng=rng)) for _ in range(2))
    networkit_graph = networkit.GraphFromCoo(
        tuple(a.T.astype(np.uint64, order="C")), n=vertex_count, edgesIndexed=True
    )
    igraph_graph = igraph.Graph(vertex_count, a)
    jobs = {
        "triangle descriptors": lambda: nc.compute_descriptors([a], families="triangle"),
        "NetworKit, triangles per edge": networkit.sparsification.TriangleEdgeScore(
            networkit_graph
        ).run,
        "NetworKit, local clustering": networkit.centrality.LocalClusteringCoefficient(
            networkit_graph, turbo=True
        ).run,
        "igraph, transitivity": igraph_graph.transitivity_undirected,
        "triangle descriptors of two": lambda: nc.compute_descriptors([a, b], families="triangle"),
        'null="vertices" on two': lambda: nc.compare(a, b, aligned=False, null="vertices"),
        "all descriptors": lambda: nc.compute_descriptors([a]),
    }
    times = {name: measure_time(job)[0] for name, job in jobs.items()}
    _print_times(f"Chung–Lu graphs of {len(a):,} edges", times)


def main(work_directory: Path) -> None:
    report_many_graphs()
    report_large_graphs()
