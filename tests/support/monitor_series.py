"""Graph series for the monitor's tests."""

import netcontrast as nc
import numpy as np

_MODEL = nc.models.chung_lu(np.linspace(1, 8, 200))


def sample_stationary_series(graph_count, seed=0):
    """Samples edge lists in which half of the edges come from a fixed, recurring set."""
    rng = np.random.default_rng(seed)
    recurring_edges = _MODEL.sample(rng=1)
    graphs = (np.vstack([recurring_edges, _MODEL.sample(rng=rng)]) for _ in range(graph_count))
    return [graph[rng.random(len(graph)) < 0.5] for graph in graphs]


def add_hub(graph, vertex=7, degree=60):
    return np.vstack([graph, [(vertex, 100 + offset) for offset in range(degree)]])


def train_monitor(graphs, **settings):
    monitor = nc.Monitor(**settings)
    for graph in graphs:
        monitor.update(graph)
    return monitor
