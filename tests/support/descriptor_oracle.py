"""Naive definitions of the descriptors and of the jackknife, on networkx graphs."""

import itertools
import math

import networkx as nx
import numpy as np


def compute_mean(values):
    return float(np.mean(values)) if len(values := list(values)) else 0.0


def find_shortest_cycle_length(graph, edge):
    """Return the length of the shortest cycle through `edge`, or 0 for a bridge."""
    try:
        return 1 + nx.shortest_path_length(nx.restricted_view(graph, [], [edge]), *edge)
    except nx.NetworkXNoPath:
        return 0


def compute_expected_descriptors(graph):
    degrees = np.array([degree for _, degree in graph.degree], float)
    cores = np.array(list(nx.core_number(graph).values()), float)
    endpoint_degrees = np.sort([[graph.degree[v] for v in edge] for edge in graph.edges] or [[]])
    low, high = endpoint_degrees.reshape(-1, 2).T
    triangles = np.array([len(graph[u].keys() & graph[v].keys()) for u, v in graph.edges])
    cycles = np.array([find_shortest_cycle_length(graph, edge) for edge in graph.edges])
    lengths = dict(nx.all_pairs_shortest_path_length(graph)).values()
    distances = np.array([length for row in lengths for length in row.values() if length])
    transition = nx.to_numpy_array(graph, weight=None) / np.maximum(degrees, 1)[:, None]
    is_regular = len({*low, *high}) < 2
    assortativity = 0 if is_regular else np.corrcoef(np.log1p([[*low, *high], [*high, *low]]))[0, 1]
    return {
        "vertex_count": len(graph),
        "mean_degree": degrees.mean(),
        "log_degree_mean": np.log1p(degrees).mean(),
        "log_degree_sd": np.log1p(degrees).std(),
        "log_degree_assortativity": assortativity,
        "max_degree": degrees.max(),
        "leaf_fraction": np.mean(degrees == 1),
        "transitivity": nx.transitivity(graph),
        "mean_clustering": nx.average_clustering(graph),
        "mean_edge_clustering": compute_mean(triangles / np.maximum(low - 1, 1)),
        **{f"triangles_{count}_fraction": compute_mean(triangles == count) for count in (1, 2, 3)},
        "simplicial_fraction": compute_mean(
            all(graph.has_edge(*pair) for pair in itertools.combinations(graph[vertex], 2))
            for vertex in graph
        ),
        "nested_edge_fraction": compute_mean((triangles == low - 1) & (triangles > 0)),
        "twin_edge_fraction": compute_mean(triangles == high - 1),
        "weak_edge_fraction": compute_mean(4 * triangles < low - 1),
        **{f"cycle_{length}_fraction": compute_mean(cycles == length) for length in (4, 5, 6)},
        **{f"cycle_{length}_plus_fraction": compute_mean(cycles >= length) for length in (7, 4)},
        "bridge_fraction": len(list(nx.bridges(graph))) / max(len(cycles), 1),
        "mean_distance": compute_mean(distances),
        "diameter": distances.max(initial=0),
        "global_efficiency": nx.global_efficiency(graph),
        "component_count": nx.number_connected_components(graph),
        "distance_cv": distances.std() / distances.mean() if distances.size else 0,
        "max_core": cores.max(),
        "mean_core": cores.mean(),
        "log_core_sd": np.log1p(cores).std(),
        **{
            f"return_probability_{steps}": np.linalg.matrix_power(transition, steps).trace()
            / len(graph)
            for steps in (2, 3, 4)
        },
    }


def compute_subgraph_statistics(graph):
    """Return the four log ratios of subgraph densities, by enumerating paths."""
    paths, counts = [(vertex,) for vertex in graph], []
    for _ in range(3):
        paths = [(*path, end) for path in paths for end in graph[path[-1]] if end not in path]
        counts.append(len(paths) / 2)
    counts.insert(2, sum(nx.triangles(graph).values()) / 3)
    n = len(graph)
    max_counts = [math.perm(n, 2) / 2, math.perm(n, 3) / 2, math.comb(n, 3), math.perm(n, 4) / 2]
    e, v, t, p = (np.array(counts) + 0.5) / max_counts
    return np.log([e, v / e**2, t * e**3 / v**3, p * e / v**2])


def compute_expected_jackknife(graph):
    statistics = compute_subgraph_statistics(graph)
    by_vertex = np.array(
        [compute_subgraph_statistics(nx.restricted_view(graph, [v], []).copy()) for v in graph]
    )
    by_edge = np.array(
        [
            compute_subgraph_statistics(nx.restricted_view(graph, [], [edge]).copy())
            for edge in graph.edges
        ]
    )
    return {
        "statistics": statistics,
        "vertex_variances": (len(graph) - 1) * by_vertex.var(axis=0),
        "edge_variances": np.square(by_edge - statistics).sum(axis=0) * (1 - nx.density(graph)),
        "fourth_moments": ((by_vertex - by_vertex.mean(axis=0)) ** 4).sum(axis=0),
    }
