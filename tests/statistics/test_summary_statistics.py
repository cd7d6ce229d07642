"""`statistics` and `operator_norm` against dense and SciPy computations."""

import math

import netcontrast as nc
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from netcontrast._api.statistics import compute_split_half_sums as compute_sums_from_gram

from tests.support.edge_null import build_edge_null_distribution
from tests.support.graphs import load_stack, sample_stack, two_group_samples
from tests.support.two_group_oracle import compute_difference_norm, compute_split_half_sums

EQUAL_GROUP_SIZES = [(1, 1), (2, 2), (3, 3), (4, 4), (7, 7), (16, 16), (33, 33), (70, 70)]


@given(two_group_samples(EQUAL_GROUP_SIZES))
def test_statistics_match_dense_formulas(sample):
    stack, size_a, directed = sample
    data = load_stack(*sample)
    result, stack_sum = nc.statistics(data), stack.sum(0)
    assert [result.mu_hat, result.sigma_hat_squared] == compute_split_half_sums(stack, directed)
    assert type(result.mu_hat) is int
    assert result.sigma_hat == math.sqrt(result.sigma_hat_squared)
    assert result.row_sums.tolist() == stack_sum.sum(1).tolist()
    assert result.row_norm == max(stack_sum.sum(0).max(), stack_sum.sum(1).max())
    assert data.n_edges[0] == tuple(stack[:size_a].sum((1, 2)) // (1 if directed else 2))
    assert nc.operator_norm(data) == pytest.approx(compute_difference_norm(stack), rel=1e-6)


@given(two_group_samples([(1, 3), (3, 2), (9, 8), (40, 30)], max_vertices=40))
def test_gram_matrix_and_pattern_counts_match_dense_formulas(sample):
    stack, size_a, directed = sample
    graphs = load_stack(*sample)._graphs
    edge_matrix = (stack if directed else np.triu(stack)).reshape(len(stack), -1)
    assert np.array_equal(graphs.shared_edge_counts, edge_matrix @ edge_matrix.T)
    expected, actual = np.zeros((2, size_a + 1, len(stack) - size_a + 1), int)
    np.add.at(expected, (edge_matrix[:size_a].sum(0), edge_matrix[size_a:].sum(0)), 1)
    patterns = build_edge_null_distribution(*sample).patterns
    np.add.at(actual, (patterns.counts_in_a, patterns.counts_in_b), patterns.pair_counts[:, None])
    assert np.array_equal(actual.ravel()[1:], expected.ravel()[1:])


def test_split_half_sums_do_not_overflow():
    gram = np.full((8, 8), 2**61)
    assert compute_sums_from_gram(gram) == (0, 16 * 2**61)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("memory_limit", [None, 1])
def test_large_sparse_graphs_match_scipy(directed, memory_limit):
    n, rng = 70_000, np.random.default_rng(0)
    graphs = [(rng.random((300_000, 2)) ** 3 * n).astype(np.int64) for _ in range(4)]
    matrices = []
    for edges in graphs:
        edges = edges[edges[:, 0] != edges[:, 1]]
        matrix = scipy.sparse.csr_array((np.ones(len(edges)), edges.T), (n, n))
        matrices.append(((matrix if directed else matrix + matrix.T) > 0).astype(float))
    a1, a2, b1, b2 = matrices
    data = nc.load(graphs[:2], graphs[2:], directed=directed, vertices=n, memory_limit=memory_limit)
    result = nc.statistics(data)
    assert result.mu_hat == (a1 - b1).multiply(a2 - b2).sum() / (1 if directed else 2)
    assert np.array_equal(result.row_sums, sum(matrices).sum(1))
    if not (directed and memory_limit):
        expected = scipy.sparse.linalg.svds(a1 + a2 - b1 - b2, k=1, rng=0)[1][0]
        assert nc.operator_norm(data) == pytest.approx(expected, rel=1e-6)


def make_path_graph(n):
    return np.column_stack([np.arange(n - 1), np.arange(1, n)])


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        pytest.param([(0, i) for i in range(1, 10_001)], [], 100, id="star"),
        pytest.param(make_path_graph(20_000), [], 2 * math.cos(math.pi / 20_001), id="long path"),
        pytest.param([(0, 1)], [], 1, id="one edge"),
        pytest.param([(0, 1), (2, 3)], [(0, 2), (1, 3)], 2, id="degree-preserving swap"),
        pytest.param(make_path_graph(50), make_path_graph(50), 0, id="zero matrix"),
        pytest.param([], [], 0, id="no edges"),
    ],
)
def test_operator_norm_of_special_graphs(a, b, expected):
    assert nc.operator_norm([a], [b]) == pytest.approx(expected, rel=1e-6)
    assert nc.operator_norm([b], [a]) == pytest.approx(expected, rel=1e-6)


def test_operator_norm_with_nearly_tied_extreme_eigenvalues():
    stack = sample_stack(np.random.default_rng(0), 40, 300, 0.05)
    for graph_pair in stack.reshape(20, 2, 300, 300):
        assert nc.operator_norm(*graph_pair) == pytest.approx(
            compute_difference_norm(graph_pair), rel=1e-6
        )


def test_row_sums_align_with_labels_including_isolated_vertices():
    data = nc.load([("b", 5), (-1, 5)], [("b", 5), ("a", "a")], vertices=["c", 5, "b", 2, "a", -1])
    assert dict(zip(data.labels, nc.statistics(data).row_sums, strict=True)) == {
        -1: 1,
        2: 0,
        5: 3,
        "a": 0,
        "b": 2,
        "c": 0,
    }


def test_operator_norm_with_start_vector_nearly_orthogonal_to_eigenvector():
    # This happens for about one matrix in 300.
    rng = np.random.default_rng(0)
    for _ in range(1500):
        a, b = np.triu(rng.random((2, 50, 50)) < rng.uniform(0.02, 0.5), 1)
        difference = a.astype(float) - b
        expected = np.abs(np.linalg.eigvalsh(difference + difference.T)).max()
        assert nc.operator_norm(a, b) == pytest.approx(expected, rel=1e-6)
