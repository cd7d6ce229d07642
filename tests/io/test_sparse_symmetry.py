"""Sparse matrices that are symmetric except for a few entries, which a sample does not find."""

import netcontrast as nc
import numpy as np
import pytest
import scipy.sparse


def sample_symmetric_matrix(weighted):
    rng = np.random.default_rng(0)
    upper = np.triu(rng.random((200, 200)) < 0.2) * (
        rng.uniform(1, 2, (200, 200)) if weighted else 1.0
    )
    upper[:8, :8] = np.eye(8)
    return upper + np.triu(upper, 1).T


@pytest.mark.parametrize("convert", [scipy.sparse.csr_array, scipy.sparse.csc_array])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("entries", "directed"),
    [
        ({}, False),
        ({(5, 2): 1}, True),
        ({(2, 5): 1}, True),
        ({(2, 5): 1, (5, 2): 1.5}, True),
        ({(2, 5): 1.5, (5, 2): 1.5 + 1e-12}, False),
        ({(2, 5): 1, (5, 3): 1, (3, 6): 1, (6, 2): 1}, True),
        ({(2, 5): 2, (5, 2): 3, (3, 6): 3, (6, 3): 2}, True),
        ({(5, 2): np.nan}, False),
        ({(5, 2): np.nan, (6, 3): 1}, True),
    ],
)
def test_nearly_symmetric_sparse_matrix_loads_like_dense(entries, directed, weighted, convert):
    reference, matrix = sample_symmetric_matrix(weighted), sample_symmetric_matrix(weighted)
    for index, weight in entries.items():
        matrix[index] = weight
    actual, expected = (
        nc.load([graph], [reference[::-1, ::-1]], missing="drop")
        for graph in (convert(matrix), matrix)
    )
    assert actual.directed == directed
    assert str(actual) == str(expected)
    assert nc.operator_norm(actual) == pytest.approx(nc.operator_norm(expected))


@pytest.mark.parametrize("threads", [1, 3])
def test_asymmetry_is_found_in_a_matrix_that_is_read_by_several_tasks(threads):
    dimension = 600_000
    matrix = scipy.sparse.diags_array([1.0, 1.0], offsets=[-1, 1], shape=(dimension,) * 2).tocsr()
    assert nc.load([matrix], threads=threads).n_edges == ((dimension - 1,),)
    matrix.data[-1] = 0
    assert nc.load([matrix], threads=threads).n_edges == ((2 * dimension - 3,),)
