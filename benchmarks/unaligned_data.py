"""Collections of unaligned graphs, their perturbations, and the peers' features."""

import gzip
import itertools
import os
import random
from collections.abc import Callable, Iterator
from typing import Any

import igraph
import networkx as nx
import numpy as np
import scipy.sparse

COLLECTION_NAMES = ("proteins", "films", "molecules")


def read_collection(name: str) -> list[np.ndarray]:
    """Return the edge arrays of a collection in `NETCONTRAST_DATA`, with vertices from 0."""
    with gzip.open(f"{os.environ['NETCONTRAST_DATA']}/collections/{name}.csv.gz") as file:
        rows = np.loadtxt(file, np.int64, delimiter=",", skiprows=1)
    graphs = np.split(rows[:, 1:], np.flatnonzero(np.diff(rows[:, 0])) + 1)
    return [np.unique(edges, return_inverse=True)[1] for edges in graphs]


def read_classes(name: str) -> list[list[np.ndarray]]:
    path = f"{os.environ['NETCONTRAST_DATA']}/collections/{name}-classes.csv"
    classes, graphs = np.loadtxt(path, delimiter=",", skiprows=1)[:, 1], read_collection(name)
    return [
        [graphs[index] for index in np.flatnonzero(classes == label)]
        for label in np.unique(classes)
    ]


def sample_block_graph(rng: np.random.Generator) -> np.ndarray:
    """Sample the model on which the generator of `generated-blocks` was trained."""
    sizes = rng.integers(20, 41, rng.integers(2, 6))
    blocks = np.repeat(np.arange(len(sizes)), sizes)
    probabilities = np.where(np.equal.outer(blocks, blocks), 0.3, 0.005)
    return np.argwhere(np.triu(rng.random(probabilities.shape) < probabilities, 1))


def _propose_rewiring(graph: nx.Graph, edges: list[Any], rng: random.Random) -> tuple[Any, Any]:
    edge = rng.choice(edges)
    return [edge], [(rng.choice(edge), rng.randrange(len(graph)))]


def _propose_swap(graph: nx.Graph, edges: list[Any], rng: random.Random) -> tuple[Any, Any]:
    first, second = rng.choice(edges), rng.sample(rng.choice(edges), 2)
    return [first, second], list(zip(first, second, strict=True))


def _propose_closure(graph: nx.Graph, edges: list[Any], rng: random.Random) -> tuple[Any, Any]:
    end, middle = rng.sample(rng.choice(edges), 2)
    return [], [(end, rng.choice(list(graph[middle])))]


PERTURBATIONS = {"rewired": _propose_rewiring, "swapped": _propose_swap, "closed": _propose_closure}


def perturb_graph(edges: np.ndarray, kind: str, fraction: float, rng: random.Random) -> np.ndarray:
    """Change `fraction` of the edges in expectation, or fewer if the graph leaves no choice."""
    graph = nx.Graph(edges.tolist())
    step_count = rng.binomialvariate(len(edges), fraction / (1 + (kind == "swapped")))
    for _ in range(20 * step_count):
        removed, added = PERTURBATIONS[kind](graph, list(graph.edges), rng)
        if step_count and not any(u == v or graph.has_edge(u, v) for u, v in added):
            graph.remove_edges_from(removed)
            graph.add_edges_from(added)
            step_count -= 1
        if not step_count:
            break
    return np.unique(graph.edges, return_inverse=True)[1]


def compute_igraph_metrics(graph: igraph.Graph) -> list[float]:
    """Return twelve common metrics, none of which costs more than the all-pairs distances."""
    degrees, cores = graph.degree(), graph.coreness()
    metrics = [
        graph.vcount(),
        graph.ecount(),
        graph.density(),
        max(degrees),
        np.std(degrees),
        graph.assortativity_degree(),
        graph.transitivity_undirected("zero"),
        graph.transitivity_avglocal_undirected("zero"),
        graph.average_path_length(),
        graph.diameter(),
        len(graph.connected_components()),
        max(cores),
    ]
    return [0.0 if value != value else value for value in metrics]


def compute_histograms(graph: nx.Graph) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return GraphRNN's descriptors: degree and clustering histograms, and mean orbit counts."""
    import orbit_count

    clustering = np.histogram(list(nx.clustering(graph).values()), 100, (0, 1))[0]
    return (
        np.array(nx.degree_histogram(graph)) / len(graph),
        clustering / len(graph),
        orbit_count.node_orbit_counts(graph, 4).mean(axis=0),
    )


def compute_heat_trace(edges: np.ndarray) -> np.ndarray:
    """Return the NetLSD signature, normalised by that of the empty graph."""
    adjacency = np.zeros((edges.max() + 1,) * 2)
    adjacency[*edges.T] = adjacency[*edges.T[::-1]] = 1
    scales = adjacency.sum(axis=0) ** -0.5
    eigenvalues = 1 - np.linalg.eigvalsh(adjacency * scales * scales[:, None])
    return np.exp(-np.outer(np.logspace(-2, 2, 250), eigenvalues)).mean(axis=1)


def compute_subtree_counts(graphs: list[igraph.Graph], round_count: int = 3) -> Any:
    """Return the Weisfeiler-Lehman features, which start from degrees, as sparse rows."""
    codes: dict[Any, int] = {}
    rows, columns = [], []
    for index, graph in enumerate(graphs):
        neighbors = graph.get_adjlist()
        get_colour: Callable[[int], int] = ([-1] * len(neighbors)).__getitem__
        for _ in range(round_count):
            colours = [
                codes.setdefault((get_colour(vertex), *sorted(map(get_colour, others))), len(codes))
                for vertex, others in enumerate(neighbors)
            ]
            get_colour = colours.__getitem__
            rows += [index] * len(colours)
            columns += colours
    return scipy.sparse.csr_array((np.ones(len(rows)), (rows, columns)))


def iterate_pairs(seed: int, pool_size: int = 150) -> Iterator[tuple[str, list[Any], list[Any]]]:
    """Yield a name and two pools of graphs: first the real classes, then the perturbations."""
    choices = random.Random(seed)
    for name in COLLECTION_NAMES:
        first, second = (choices.sample(graphs, 3 * pool_size) for graphs in read_classes(name))
        yield f"{name}, two classes", first, second
    populations = {name: read_collection(name) for name in COLLECTION_NAMES}
    for (name, graphs), kind, fraction in itertools.product(
        populations.items(), PERTURBATIONS, (0.02, 0.06)
    ):
        sample = choices.sample(graphs, 2 * pool_size)
        perturbed = [perturb_graph(edges, kind, fraction, choices) for edges in sample[pool_size:]]
        yield f"{name}, {fraction:.0%} {kind}", sample[:pool_size], perturbed
