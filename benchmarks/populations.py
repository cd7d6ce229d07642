"""Distributions over graphs on 64 vertices. Most have dependent edges."""

import functools
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

VERTEX_COUNT = 64
type RandomGenerator = np.random.Generator
#: Samples `graph_count` independent graphs, as a stack of symmetric matrices.
type PopulationSampler = Callable[[RandomGenerator, int], np.ndarray]


def symmetrize(stack: np.ndarray) -> np.ndarray:
    upper = np.triu(stack, 1)
    return upper + upper.swapaxes(-1, -2)


def sample_bernoulli_graphs(
    rng: RandomGenerator, graph_count: int, probabilities: np.ndarray | float
) -> np.ndarray:
    return symmetrize(rng.random((graph_count, VERTEX_COUNT, VERTEX_COUNT)) < probabilities)


def sample_erdos_renyi(rng: RandomGenerator, graph_count: int) -> np.ndarray:
    return sample_bernoulli_graphs(rng, graph_count, 0.15)


def sample_geometric(rng: RandomGenerator, graph_count: int) -> np.ndarray:
    """Sample geometric graphs on a torus, with independent positions for each graph."""
    positions = rng.random((graph_count, VERTEX_COUNT, 2))
    offsets = np.abs(positions[:, :, None] - positions[:, None])
    return symmetrize(np.square(np.minimum(offsets, 1 - offsets)).sum(axis=-1) < 0.22**2)


def _sample_block_model(rng: RandomGenerator, communities: np.ndarray) -> np.ndarray:
    is_same_community = communities[:, :, None] == communities[:, None]
    return sample_bernoulli_graphs(rng, len(communities), np.where(is_same_community, 0.45, 0.05))


def sample_shifting_communities(rng: RandomGenerator, graph_count: int) -> np.ndarray:
    """Sample four-block graphs, with a fifth of the vertices reassigned at random in each."""
    is_reassigned = rng.random((graph_count, VERTEX_COUNT)) < 0.2
    return _sample_block_model(
        rng,
        np.where(
            is_reassigned,
            rng.integers(4, size=(graph_count, VERTEX_COUNT)),
            np.arange(VERTEX_COUNT) % 4,
        ),
    )


def sample_preferential_attachment(rng: RandomGenerator, graph_count: int) -> np.ndarray:
    """Sample graphs in which each vertex attaches to three earlier ones, weighted by degree."""
    stack = np.zeros((graph_count, VERTEX_COUNT, VERTEX_COUNT), bool)
    degrees, graph_indices = np.ones((graph_count, VERTEX_COUNT)), np.arange(graph_count)
    for vertex in range(3, VERTEX_COUNT):
        keys = rng.exponential(size=(graph_count, vertex)) / degrees[:, :vertex]
        targets = np.argsort(keys, axis=1)[:, :3]
        stack[graph_indices[:, None], targets, vertex] = True
        degrees[graph_indices[:, None], targets] += 1
        degrees[:, vertex] = 3
    return symmetrize(stack)


def sample_varying_density(
    relative_range: float, rng: RandomGenerator, graph_count: int
) -> np.ndarray:
    return sample_bernoulli_graphs(
        rng, graph_count, 0.2 * (1 + relative_range * rng.uniform(-1, 1, (graph_count, 1, 1)))
    )


def sample_thresholded_correlations(rng: RandomGenerator, graph_count: int) -> np.ndarray:
    """Keep the top 15% of the correlations between 60-sample series from four modules."""
    noise = rng.normal(size=(graph_count, VERTEX_COUNT, 60))
    module_signals = rng.normal(size=(graph_count, 4, 60)).repeat(16, 1)
    stack = np.array([np.corrcoef(series) for series in noise + 0.5 * module_signals])
    thresholds = np.quantile(stack[:, *np.triu_indices(VERTEX_COUNT, 1)], 0.85, axis=1)
    return symmetrize(stack > thresholds[:, None, None])


def sample_block_mixture(rng: RandomGenerator, graph_count: int) -> np.ndarray:
    """Sample from an equal-weight mixture of two block models."""
    partitions = np.array([np.arange(VERTEX_COUNT) % 4, np.arange(VERTEX_COUNT) // 16])
    return _sample_block_model(rng, partitions[rng.integers(2, size=graph_count)])


def sample_varying_activity(rng: RandomGenerator, graph_count: int) -> np.ndarray:
    """Sample graphs with an independent log-normal activity factor per vertex and graph."""
    activity = rng.lognormal(0, 0.5, (graph_count, VERTEX_COUNT))
    return sample_bernoulli_graphs(rng, graph_count, 0.1 * activity[:, :, None] * activity[:, None])


def sample_intersection_graphs(rng: RandomGenerator, graph_count: int) -> np.ndarray:
    """Sample random intersection graphs: each is a union of 25 random cliques."""
    membership = (rng.random((graph_count, VERTEX_COUNT, 25)) < 0.07).astype(float)
    return symmetrize(membership @ membership.swapaxes(1, 2) > 0)


def find_data_directory() -> Path | None:
    data_directory = Path(os.environ.get("NETCONTRAST_DATA", ""), "")
    return data_directory if (data_directory / "retest").is_dir() else None


@functools.cache
def load_real_stack(name: str) -> np.ndarray:
    """Load weighted graphs: the retest study's first scans, or the B6 mice (every fifth region)."""
    data_directory = find_data_directory()
    assert data_directory is not None
    if name == "retest":
        scans = np.load(data_directory / "retest/streamlines.npy")
        return symmetrize(scans[::2, :VERTEX_COUNT, :VERTEX_COUNT].astype(float))
    stack = np.zeros((8, 332, 332))
    for matrix, path in zip(stack, sorted(data_directory.glob("mice/B6-*")), strict=True):
        sources, targets, weights = np.loadtxt(path, unpack=True)
        matrix[sources.astype(int), targets.astype(int)] = weights
    return symmetrize(
        np.maximum(stack, stack.swapaxes(1, 2))[:, : 5 * VERTEX_COUNT : 5, : 5 * VERTEX_COUNT : 5]
    )


def sample_real_graphs(name: str, rng: RandomGenerator, graph_count: int) -> np.ndarray:
    """Sample without replacement. Returns fewer than `graph_count` if the study is smaller."""
    return rng.permutation(load_real_stack(name))[:graph_count] > 0


def sample_weighted_graphs(
    population: PopulationSampler, rng: RandomGenerator, graph_count: int
) -> np.ndarray:
    """Sample from `population` and add log-normal weights, with one scale factor per graph."""
    weights = symmetrize(rng.lognormal(0, 1, (graph_count, VERTEX_COUNT, VERTEX_COUNT)))
    weights *= rng.lognormal(0, 0.2, (graph_count, 1, 1))
    stack = population(rng, graph_count)
    return stack * weights[: len(stack)]


SIMULATED_POPULATIONS: dict[str, PopulationSampler] = {
    "independent edges": sample_erdos_renyi,
    "geometric": sample_geometric,
    "shifting communities": sample_shifting_communities,
    "preferential attachment": sample_preferential_attachment,
    "density varies by 12%": functools.partial(sample_varying_density, 0.12),
    "density varies by 50%": functools.partial(sample_varying_density, 0.5),
    "top correlations": sample_thresholded_correlations,
    "mixture of two kinds": sample_block_mixture,
    "varying sociability": sample_varying_activity,
    "meetings": sample_intersection_graphs,
}
REAL_POPULATIONS: dict[str, PopulationSampler] = {
    name: functools.partial(sample_real_graphs, name) for name in ("mice", "retest")
}
