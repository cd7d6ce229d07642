"""The bitmap store, which holds dense unweighted graphs on few vertices if memory allows."""

import netcontrast as nc
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from netcontrast._io import ingestion
from netcontrast._io.groups import GraphSource
from netcontrast._io.options import ReadOptions
from netcontrast._resources import Resources

from tests.support.graphs import sample_stack
from tests.support.markers import parametrize_directed


def assert_store_matches(data, stack, directed):
    edge_matrix = (stack if directed else np.triu(stack)).reshape(len(stack), -1).astype(np.float32)
    assert np.array_equal(data._graphs.shared_edge_counts, edge_matrix @ edge_matrix.T)
    assert np.array_equal(nc.statistics(data).row_sums, stack.sum((0, 2)))
    assert data._graphs.non_isolated_count == np.count_nonzero(
        stack.sum((0, 1)) + stack.sum((0, 2))
    )


def load_as_two_groups(graphs, **options):
    return nc.load(graphs[: len(graphs) // 2], graphs[len(graphs) // 2 :], **options)


@parametrize_directed
@pytest.mark.parametrize("n", [5, 63, 64, 65, 128, 129, 300])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "i4", "i1", bool])
def test_binary_matrices_at_word_boundaries(dtype, n, directed):
    stack = sample_stack(np.random.default_rng(n), 18, n, 0.4, directed)
    stack[:, n // 2] = stack[:, :, n // 2] = 0
    matrices = stack.astype(dtype)
    matrices[1, n - 1, n - 1] = 1
    data = load_as_two_groups([*matrices[:-1], np.asfortranarray(matrices[-1])])
    assert_store_matches(data, stack, directed)
    assert data.report.loops[0] == (0, 1) + (0,) * 7
    assert not any(map(any, data.report.repeats))


@pytest.mark.parametrize("position", [(0, 1), (69, 68), (40, 69)])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "i4", "i1"])
def test_single_non_binary_entry_is_detected(dtype, position):
    matrix = (1 - np.eye(70)).astype(dtype)
    matrix[position] = -1
    data = nc.load(matrix)
    assert data.weighted
    assert data.directed


@pytest.mark.parametrize("triangle", [np.triu, np.tril])
def test_triangular_matrix_is_undirected(triangle):
    stack = sample_stack(np.random.default_rng(0), 4, 70, 0.4)
    assert_store_matches(load_as_two_groups(triangle(stack)), stack, False)


@parametrize_directed
@pytest.mark.parametrize(
    "densities",
    [(0.3, 0.3, 0.3, 0.001), (0.15, 0.001, 0.001, 0.001), (0.9, 0, 0.9, 0.3)],
    ids=["mostly bitmaps", "mostly sorted runs", "several bitmaps per graph"],
)
@pytest.mark.parametrize("make_label", [int, "v{:04}".format])
def test_mixed_densities_are_stored(densities, make_label, directed):
    rng, labels = np.random.default_rng(0), [make_label(index) for index in range(800)]
    stack = np.concatenate([sample_stack(rng, 1, 800, p, directed) for p in densities])
    stack[0, 500:] = stack[0, :, 500:] = 0
    graphs = list(map(scipy.sparse.csr_array, stack))
    assert_store_matches(load_as_two_groups(graphs, vertices=labels), stack, directed)


@pytest.mark.parametrize("separate_graphs", [False, True])
def test_integer_and_string_labels_do_not_collide(separate_graphs):
    integer_edges = [(i, j) for i in range(40) for j in range(i)]
    string_edges = [(f"v{i}", f"v{j}") for i, j in integer_edges]
    a, b = (
        ([integer_edges, string_edges], [string_edges, integer_edges])
        if separate_graphs
        else ([integer_edges + string_edges], [integer_edges + string_edges])
    )
    data = nc.load(a, b)
    assert data.n_vertices == 80
    assert set(nc.statistics(data).row_sums) == {78}
    assert data._graphs.shared_edge_counts[0].sum() == (2 if separate_graphs else 4) * len(
        integer_edges
    )


def test_large_label_after_many_small_labels():
    edges = np.argwhere(np.triu(np.ones((150, 150)), 1))
    data = nc.load(np.vstack([edges, [[0, 10**6]]]), edges)
    assert data.n_edges == ((len(edges) + 1,), (len(edges),))
    assert data._graphs.shared_edge_counts[0, 1] == len(edges)


@parametrize_directed
@pytest.mark.parametrize("graph_count", [4, 150])
def test_sparse_store_matches_bitmap_store(graph_count, directed):
    rng = np.random.default_rng(0)
    # Pairs range from rare to nearly universal, and the frequent ones fill several batches.
    stack = sample_stack(rng, graph_count, 130, rng.random((130, 130)) ** 5, directed)
    for limit in (None, 1):
        assert_store_matches(load_as_two_groups(stack, memory_limit=limit), stack, directed)


def compute_density_threshold(matrix, density, directed, vertex_count):
    weights = matrix[
        ~np.eye(len(matrix), dtype=bool) if directed else np.triu_indices(len(matrix), 1)
    ]
    edge_count = int(density * vertex_count * (vertex_count - 1) / (1 if directed else 2) + 0.5)
    return min(sorted(weights[weights != 0], reverse=True)[:edge_count])


@parametrize_directed
@pytest.mark.parametrize("vertices", [None, 100, [f"v{index:02}" for index in range(70)]])
@pytest.mark.parametrize("option", [{"threshold": 0.5}, {"threshold": -1}, {"density": 0.1}])
def test_thresholding_handles_ties_zeros_and_nan_diagonal(option, vertices, directed):
    weights = np.random.default_rng(0).normal(size=(4, 70, 70)).round(1)
    weights = weights if directed else weights + weights.transpose(0, 2, 1)
    weights[:, range(70), range(70)] = 0
    n = 100 if vertices == 100 else 70
    thresholds = [
        option.get("threshold") or compute_density_threshold(matrix, 0.1, directed, n)
        for matrix in weights
    ]
    stack, nonzero = (weights != 0) & (weights >= np.reshape(thresholds, (4, 1, 1))), weights != 0
    weights[:, range(70), range(70)] = np.nan
    data = load_as_two_groups(
        [*weights[:3], np.asfortranarray(weights[3])], vertices=vertices, **option
    )
    assert_store_matches(data, np.pad(stack, [(0, 0), (0, n - 70), (0, n - 70)]), directed)
    below_threshold_counts = (nonzero & ~stack).sum((1, 2)) // (1 if directed else 2)
    assert np.array_equal(np.ravel(data.report.below_threshold), below_threshold_counts)


def test_matrices_are_aligned_by_label():
    stack = sample_stack(np.random.default_rng(0), 4, 70, 0.4)
    frames = [
        pd.DataFrame(matrix, *[[f"v{index:02}" for index in range(70)]] * 2) for matrix in stack
    ]
    assert_store_matches(
        load_as_two_groups([*frames[:3], frames[3].iloc[::-1, ::-1]]), stack, False
    )


def test_density_uses_vertices_of_both_groups():
    weights = np.add.outer(2.0 ** np.arange(6), 2.0 ** np.arange(6))
    edges_b = [(index, index + 1, 1.0) for index in range(10)]
    assert nc.load(weights, edges_b, density=0.2).n_edges == ((11,), (10,))


def test_bitmap_is_exported_as_several_sorted_runs():
    loader = nc._core.Loader(Resources().create_context(), ReadOptions(), 2, None)
    graphs = [GraphSource(index, "", 1 - np.eye(n)) for index, n in enumerate([800, 5])]
    loader.require_runs()
    ingestion.ingest_graphs(loader, graphs, ReadOptions())
    runs = sorted(
        (run["graph"], index, run["words"]) for index, run in enumerate(loader.take_runs())
    )
    assert [graph for graph, *_ in runs] == [0, 0, 1]
    edge_keys = np.sort(np.concatenate([edge_keys for *_, edge_keys in runs[:2]]))
    low, high = np.triu_indices(800, 1)
    assert np.array_equal(edge_keys, (2 * low << 32 | 2 * high) << 1)
