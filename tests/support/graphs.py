"""Random graph generators.

A stack is an array of adjacency matrices with shape (graph_count, n, n). In a two-group stack,
the first `size_a` graphs are group a.
"""

import netcontrast as nc
import numpy as np
from hypothesis import strategies as st


def sample_stack(rng, graph_count, n, density, directed=False):
    """Samples Erdős–Rényi graphs as a stack of 0/1 matrices."""
    stack = rng.random((graph_count, n, n)) < density
    stack[:, range(n), range(n)] = False
    return (stack if directed else np.triu(stack) | np.triu(stack).transpose(0, 2, 1)).astype(int)


def sample_gaussian_stack(graph_count, n=8, seed=0):
    """Samples complete undirected graphs with normally distributed weights."""
    stack = np.random.default_rng(seed).normal(size=(graph_count, n, n))
    return stack + stack.transpose(0, 2, 1)


@st.composite
def two_group_samples(draw, group_sizes, max_vertices=12):
    """A Hypothesis strategy for tuples `(stack, size_a, directed)`."""
    size_a, size_b = draw(st.sampled_from(group_sizes))
    rng, directed = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.booleans())
    n, density = draw(st.integers(2, max_vertices)), draw(st.sampled_from([0.03, 0.3, 0.8]))
    return sample_stack(rng, size_a + size_b, n, density, directed), size_a, directed


def load_stack(stack, size_a, directed=False, **options):
    """Loads a two-group stack as edge lists."""
    edges = [np.argwhere(graph) for graph in stack]
    options |= {"directed": directed, "vertices": stack.shape[1], "format": "edgelist"}
    return nc.load(edges[:size_a], edges[size_a:], **options)


def select_null(graph_count):
    """Returns the default `null`, or the edge null that two graphs in total require."""
    return "edges" if graph_count == 2 else "auto"
