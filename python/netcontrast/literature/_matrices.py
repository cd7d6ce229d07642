"""SciPy adjacency matrices for the tests that take one graph per group."""

from typing import Any

import numpy as np

from .. import _core
from .._api.statistics import get_common_group_size
from .._data.collection import GraphCollection
from .._errors import InputError
from .._resources import single_threaded_blas
from .._types import FloatArray

#: Memory estimate that covers the matrices and the sums and scaled copies that a test derives.
_BYTES_PER_EDGE = 200


def build_adjacency_matrices(
    data: GraphCollection, test_name: str, working_bytes: int
) -> tuple[Any, Any]:
    """Return both graphs as symmetric CSR arrays, with isolated vertices last.

    Raises `InputError` if the matrices plus `working_bytes` exceed the memory limit.
    """
    import scipy.sparse

    if data.directed or get_common_group_size(data) != 1 or data.n_vertices < 4:
        directedness = "directed" if data.directed else "undirected"
        raise InputError(
            f"{test_name} requires one undirected graph per group and at least 4 vertices; got "
            f"{directedness} graphs, group sizes {tuple(data.group_sizes)} and "
            f"{data.n_vertices:,} vertices; use compare"
        )
    required_bytes = _BYTES_PER_EDGE * int(data.edge_counts.sum()) + working_bytes
    data.store.local.context.check_memory(test_name, required_bytes)
    keys, masks = np.concatenate(data.store.map(_core.EdgeStore.export_records)).reshape(-1, 2).T
    shape = data.n_vertices, data.n_vertices
    keys_by_graph = (np.sort(keys[masks & bit > 0]) for bit in (1, 2))
    first, second = (
        scipy.sparse.csr_array(
            (np.ones(len(graph_keys)), np.divmod(graph_keys.astype(np.int64), 2**32)), shape
        )
        for graph_keys in keys_by_graph
    )
    return first + first.T, second + second.T


def compute_leading_eigenpairs(matrix: Any, count: int) -> tuple[FloatArray, FloatArray]:
    """Return the `count` eigenpairs of largest magnitude, in descending order of magnitude."""
    from scipy.sparse.linalg import eigsh

    if matrix.count_nonzero() == 0:
        return np.zeros(count), np.zeros((matrix.shape[0], count))
    with single_threaded_blas:
        values, vectors = eigsh(matrix, k=count, tol=1e-6, rng=0)
    order = np.argsort(-np.abs(values))
    return values[order], vectors[:, order]
