"""Edge weights: every input format and every store yields the expected values."""

from fractions import Fraction
from typing import Any

import netcontrast as nc
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from tests.support.markers import parametrize_directed
from tests.support.store import read_weights

TRANSFORMS = {
    None: lambda w: w,
    "binary": lambda w: 1.0 * (w != 0),
    "log": lambda w: np.sign(w) * np.log(1 + abs(w)),
    "fisher": np.arctanh,
    "abs": abs,
}


def assert_store_matches(data: nc.Data, stack: Any, labels: Any = None, rel: float = 1e-12) -> None:
    """Compares the store with `stack`, which has a zero diagonal.

    For undirected graphs, only the upper triangle is compared.
    """
    stack = stack.astype(float)
    stack, labels = stack if data.directed else np.triu(stack), labels or range(stack.shape[1])
    expected = {
        (k, labels[i], labels[j]): stack[k, i, j] for k, i, j in np.argwhere(stack).tolist()
    }
    assert read_weights(data) == pytest.approx(expected, rel=rel)
    graphs, edge_matrix = data._graphs, stack.reshape(len(stack), -1)
    assert data.weighted == (not np.isin(stack, [0, 1]).all())
    assert np.array_equal(graphs.edge_counts, np.count_nonzero(edge_matrix, axis=1))
    assert np.array_equal(graphs.shared_edge_counts, (edge_matrix != 0) * 1 @ (edge_matrix != 0).T)
    assert data.report.identical == len(edge_matrix) - len(np.unique(edge_matrix, axis=0))
    if data.weighted:
        assert graphs.max_abs_weight == pytest.approx(abs(edge_matrix).max(), rel=rel)
        edge_matrix /= abs(edge_matrix).max()
    products, centring = graphs.inner_products, np.eye(len(edge_matrix)) - 1 / len(edge_matrix)
    tolerance = {"atol": 10 * rel * max(np.square(edge_matrix).sum(), 1)}
    np.testing.assert_allclose(products.raw, edge_matrix @ edge_matrix.T, **tolerance)
    np.testing.assert_allclose(
        centring @ products.centred @ centring,
        centring @ edge_matrix @ edge_matrix.T @ centring,
        **tolerance,
    )
    np.testing.assert_allclose(
        centring @ products.totals, centring @ edge_matrix.sum(1), **tolerance
    )


def sample_weights(seed: int, graph_count: int, n: int, density: float, directed: bool) -> Any:
    rng, shape = np.random.default_rng(seed), (graph_count, n, n)
    stack = rng.uniform(-0.99, 0.99, shape) * (rng.random(shape) < density) * (1 - np.eye(n))
    return stack if directed else np.triu(stack) + np.triu(stack).transpose(0, 2, 1)


def to_weighted_edges(matrix: Any, labels: Any) -> list[tuple[Any, Any, float]]:
    """Lists both triangles, so that each undirected edge has a duplicate of equal weight."""
    return [(labels[i], labels[j], matrix[i, j]) for i, j in np.argwhere(matrix)[::-1]]


CONVERTERS = {
    "dense": lambda matrix, _: matrix,
    "transposed": lambda matrix, _: np.asfortranarray(matrix),
    "csr": lambda matrix, _: scipy.sparse.csr_array(matrix),
    "csc": lambda matrix, _: scipy.sparse.csc_array(matrix),
    "rows": to_weighted_edges,
}


@given(
    st.integers(0, 10**6),
    st.sampled_from([1, 3, 33, 70]),
    st.integers(5, 14),
    st.sampled_from([0.1, 0.6, 1]),
    st.booleans(),
    st.lists(st.sampled_from(list(CONVERTERS)), min_size=1, max_size=2),
    st.sampled_from(list(TRANSFORMS)),
    st.sampled_from([None, None, 0.3]),
    st.sampled_from([None, "max"]),
    st.sampled_from([None, 1]),
)
@pytest.mark.parametrize("string_labels", [False, True])
def test_every_format_and_store_yields_expected_weights(
    string_labels,
    seed,
    graph_count,
    n,
    density,
    directed,
    input_formats,
    transform,
    threshold,
    repeats,
    limit,
):
    stack = sample_weights(seed, graph_count, n, density, directed)
    # With string labels, the matrix rows are not in sorted label order.
    order = np.random.default_rng(seed).permutation(n) if string_labels else np.arange(n)
    labels = [f"v{index:02}" for index in range(n)] if string_labels else list(range(n))
    shuffled = [labels[index] for index in order]
    sources = [
        CONVERTERS[input_formats[index % len(input_formats)]](
            np.ascontiguousarray(matrix[order][:, order]), shuffled
        )
        for index, matrix in enumerate(stack)
    ]
    data = nc.load(
        sources,
        directed=directed,
        vertices=shuffled,
        weight=True if "rows" in input_formats else None,
        transform=transform,
        threshold=threshold,
        repeats=repeats,
        memory_limit=limit,
    )
    values = TRANSFORMS[transform](stack)
    assert_store_matches(
        data, values if threshold is None else values >= threshold, labels, rel=1e-9
    )


@parametrize_directed
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_dense_store_is_triangular_in_input_precision(dtype, directed):
    stack = sample_weights(0, 3, 70, 1, directed).astype(dtype)
    stack[:, range(70), range(70)] = 1
    data = nc.load(stack, transform="fisher", memory_limit=1 << 30)
    stack[:, range(70), range(70)] = 0
    assert_store_matches(
        data, np.arctanh(stack.astype(float)), rel=1e-12 if dtype == "f8" else 1e-7
    )
    used_bytes = (1 << 30) - data._graphs.store.available_memory
    assert used_bytes == pytest.approx(
        3 * (1 + directed) * 70 * 69 // 2 * (8 if dtype == "f8" else 4), abs=1000
    )
    assert read_weights(data) == read_weights(nc.load(stack, transform="fisher", memory_limit=1))


@pytest.mark.parametrize("limit", [None, 1], ids=["dense", "sparse"])
def test_nearly_constant_weights_keep_precision(limit):
    noise = np.triu(np.random.default_rng(0).integers(-1, 2, (4, 30, 30)), 1)
    graphs = nc.load(np.triu(1e9 + noise, 1), memory_limit=limit)._graphs
    contrast, products = np.array([1, 1, -1, -1]), graphs.inner_products
    difference = np.tensordot(contrast, noise, 1) / graphs.max_abs_weight
    expected = np.square(difference).sum(), difference.sum()
    actual = contrast @ products.centred @ contrast, contrast @ products.totals
    assert actual == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("density", [0.1, 1])
@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_gram_matrix_is_independent_of_threads_and_scale(density, scale):
    stack = sample_weights(0, 200, 90, density, False)
    serial, parallel = (nc.load(stack, threads=k)._graphs.inner_products for k in (1, 2))
    assert all(map(np.array_equal, serial, parallel, strict=True))
    for original, scaled in zip(serial, nc.load(stack * scale)._graphs.inner_products, strict=True):
        np.testing.assert_allclose(scaled, original, atol=1e-9)


def test_duplicate_edges_with_unequal_weights_are_ambiguous():
    for graph, options in [
        ([("x", "y", 2.0), ("y", "x", 3.0)], {"weight": True}),
        (iter([[("x", "y", 1.0)], [("x", "y", 3.0)]]), {"weight": True}),
        (sample_weights(0, 1, 9, 1, True)[0], {"directed": False}),
    ]:
        with pytest.raises(nc.InputError, match="unequal weights") as error:
            nc.load(graph, **options)
        assert (error.value.kind, error.value.options[0]) == ("ambiguous", "repeats")


WEIGHTED_EDGE_LISTS = st.lists(
    st.tuples(st.integers(0, 4), st.integers(0, 4), st.sampled_from([-2, -0.1, 0, 0.1, 0.7, 1, 2])),
    min_size=6,
    max_size=40,
)


@given(
    WEIGHTED_EDGE_LISTS,
    st.booleans(),
    st.sampled_from(["sum", "max"]),
    st.sampled_from([None, "log"]),
)
def test_duplicate_edges_are_combined_before_transform(edges, directed, repeats, transform):
    options = {"directed": directed, "repeats": repeats, "transform": transform, "weight": True}
    duplicates: dict[tuple[int, ...], list[Fraction]] = {}
    for i, j, weight in (edge for edge in edges if edge[0] != edge[1]):
        duplicates.setdefault((0, *((i, j) if directed else sorted((i, j)))), []).append(
            Fraction(weight)
        )
    actual = read_weights(nc.load([edges], **options))
    assert actual == read_weights(nc.load([edges[::-1]], **options))
    assert actual.keys() <= duplicates.keys()
    assert 0 not in actual.values()
    for key, edge_weights in duplicates.items():
        expected = TRANSFORMS[transform](
            float(sum(edge_weights) if repeats == "sum" else max(edge_weights))
        )
        assert actual.get(key, 0) == pytest.approx(expected, abs=1e-12)


def test_duplicate_edges_are_summed_before_thresholding():
    edges = [(1, 2)] * 3 + [(2, 1), (2, 3), (3, 2), (3, 4)]
    assert read_weights(nc.load(edges, repeats="sum")) == {(0, 1, 2): 4, (0, 2, 3): 2, (0, 3, 4): 1}
    for options in {"threshold": 2}, {"density": 1 / 3}:
        data = nc.load(edges, repeats="sum", **options)
        assert read_weights(data) == {(0, 1, 2): 1, (0, 2, 3): 1}
        assert (data.report.repeats, data.report.below_threshold) == (((4,),), ((1,),))
        assert (data.weighted, data.labels) == (False, (1, 2, 3, 4))
    assert not nc.load(edges[4:5], repeats="sum").weighted


def test_transposed_entries_are_not_duplicates():
    stack = sample_weights(0, 2, 9, 0.5, False)
    assert_store_matches(
        nc.load([stack[0], scipy.sparse.csr_array(stack[1])], repeats="sum"), stack
    )


@pytest.mark.parametrize("input_format", CONVERTERS)
@pytest.mark.parametrize(
    ("weight", "options", "message"),
    [
        (1, {"transform": "fisher"}, "Fisher"),
        (-1.5, {"transform": "fisher", "threshold": 0.1}, "Fisher"),
        (1, {"transform": "fisher", "repeats": "max"}, "Fisher"),
        (np.inf, {}, "must be finite"),
        (np.nan, {}, "missing="),
        (np.nan, {"density": 0.5}, "missing="),
    ],
)
def test_undefined_weights_are_rejected(input_format, weight, options, message):
    matrix = sample_weights(0, 1, 9, 1, False)[0]
    matrix[2, 5] = matrix[5, 2] = weight
    with pytest.raises(nc.InputError, match=message):
        nc.load(
            CONVERTERS[input_format](matrix, range(9)),
            weight=input_format == "rows" or None,
            **options,
        )


@pytest.mark.parametrize("input_format", CONVERTERS)
@parametrize_directed
def test_pair_with_missing_weight_is_dropped_from_every_graph(input_format, directed):
    stack = sample_weights(0, 3, 9, 1, directed)
    incomplete = stack.copy()
    incomplete[0, 5, 2] = incomplete[1, 8] = incomplete[1, :, 8] = np.nan
    stack[:, [2, 5], [5, 2]] = stack[:, 8] = stack[:, :, 8] = 0
    sources = [CONVERTERS[input_format](matrix, range(9)) for matrix in incomplete]
    options = {"missing": "drop", "directed": directed, "weight": input_format == "rows" or None}
    data = nc.load(sources, **options)
    assert_store_matches(data, stack)
    assert (data.n_vertices, data.report.missing_pairs) == (9, 9)
    assert data.report.left_out[0][2] == 9 * (1 + directed)
    assert nc.load(sources, density=0.25, **options).n_edges == ((9 * (1 + directed),) * 3,)


@pytest.mark.parametrize("input_format", ["dense", "transposed", "csr", "csc"])
@pytest.mark.parametrize("n", [30, 300])
def test_symmetry_is_checked_up_to_rounding_after_thresholding(input_format, n):
    matrix = np.corrcoef(np.random.default_rng(0).normal(size=(n, 20)))
    assert not np.array_equal(matrix, matrix.T)

    def is_directed(matrix, **options):
        return nc.load(CONVERTERS[input_format](matrix, None), **options).directed

    assert not is_directed(matrix)
    assert not is_directed(matrix.astype("f4"), density=0.1)
    matrix[3, n - 2], matrix[n - 2, 3] = 0.5, 0.5005
    assert is_directed(matrix)
    assert is_directed(matrix, threshold=0.5001)
    assert not is_directed(matrix, threshold=0.4)
    matrix[n - 2, 3] = np.nextafter(0.5, 0)
    assert not is_directed(matrix, threshold=0.5)
    counts = np.full((n, n), 1e9)
    counts[3, 1] += 1
    assert is_directed(counts)


@given(st.integers(0, 10**6), st.sampled_from([[1], [0, 1], [1, 2], [0.2, 1]]), st.integers(0, 2))
def test_sparse_matrix_symmetry_matches_dense_check(seed, values, change_count):
    rng = np.random.default_rng(seed)
    dense = np.triu(rng.random((7, 7)) < 0.3) * 1.0
    dense += np.triu(dense, 1).T
    dense[tuple(rng.integers(7, size=(2, change_count)))] = rng.integers(2, size=change_count)
    matrix = scipy.sparse.csr_array(dense)
    matrix.data[:] = rng.choice(values, matrix.nnz, p=[0.1, 0.9] if values[1:] else None)
    retained = (matrix.toarray() >= 0.5) & ~np.eye(7, dtype=bool)
    has_both_triangles = np.triu(matrix.toarray(), 1).any() and np.tril(matrix.toarray(), -1).any()
    data = nc.load(matrix, threshold=0.5)
    assert data.directed == (has_both_triangles and not np.array_equal(retained, retained.T))
    assert_store_matches(data, (retained if data.directed else retained | retained.T)[None])


@pytest.mark.parametrize("dtype", ["f2", "f4"])
@pytest.mark.parametrize("repeats", [None, "max"])
def test_threshold_is_rounded_to_input_precision(dtype, repeats):
    for weight in 0.1, 0.7:
        matrix = (weight * np.eye(8, k=1)).astype(dtype)
        assert nc.load(matrix, threshold=weight, repeats=repeats).n_edges == ((7,),)


@parametrize_directed
@pytest.mark.parametrize("limit", [None, 1], ids=["dense", "sparse"])
def test_report_counts_zero_rows_of_dense_weighted_graphs(directed, limit):
    stack = sample_weights(0, 5, 40, 1, directed)
    for graph_index, vertices in (1, [3]), (4, [3, 7]), (slice(None), [9]):
        for vertex in vertices:
            stack[graph_index, vertex] = stack[graph_index, :, vertex] = 0
    report = nc.load(stack[:2], stack[2:], memory_limit=limit).report
    assert report.zero_rows == ((0, 1), (0, 0, 2))
    assert str(report).count("1 graph with an all-zero row") == 2
    is_retained = sample_weights(1, 5, 40, 0.3, directed) != 0
    for other in stack != 0, stack * is_retained:
        assert nc.load(other, memory_limit=limit).report.zero_rows == ((0,) * 5,)


def test_report_describes_weight_handling():
    stack = sample_weights(0, 2, 9, 1, False)
    assert "weights: Fisher's z, used as values" in str(nc.load(stack, transform="fisher"))
    assert nc.load(stack, threshold=0.25).report.weights == "thresholded at 0.25"
    assert nc.load(stack != 0).report.weights == ""


@parametrize_directed
@pytest.mark.parametrize("repeats", [None, "sum"])
def test_oversized_bucket_is_split(repeats, directed):
    stack = 1.0 * (sample_weights(0, 3, 60, 0.5, directed) != 0)
    stack[:, 0, 1] = stack[:, 1, 0] = 1
    stack[1] *= 3
    # All duplicates of an edge go to one bucket. Labels this far apart rule out the bitmap store.
    graphs = []
    for matrix in stack if directed else np.triu(stack):
        endpoints = np.vstack([np.argwhere(matrix), np.tile([0, 1], (100_000, 1))])
        graphs.append(np.c_[10**5 * endpoints, matrix[*endpoints.T]])
    data = nc.load(graphs, weight=True, repeats=repeats, directed=directed)
    stack[:, 0, 1] *= 100_001 if repeats else 1
    assert_store_matches(data, stack, range(0, 60 * 10**5, 10**5))


@pytest.mark.parametrize("triangle", [np.triu, np.tril])
def test_triangular_matrix_padded_with_nan_is_read(triangle):
    stack = sample_weights(0, 2, 9, 0.8, False)
    padded = np.where(triangle(np.ones((9, 9))), stack, np.nan)
    assert_store_matches(nc.load([padded[0], np.asfortranarray(padded[1])], missing="drop"), stack)


def test_report_counts_abide_scans_with_zero_rows(data_directory):
    [zero_rows] = nc.load(data_directory / "abide/correlations.npy").report.zero_rows
    assert (np.count_nonzero(zero_rows), len(zero_rows)) == (48, 389)


@pytest.mark.parametrize("convert", [np.asarray, scipy.sparse.csr_array])
def test_empty_matrix_does_not_set_the_weight_scale(convert):
    weights = 1e-30 * (1 - np.eye(5))
    assert nc.load([convert(weights), convert(0 * weights)])._graphs.max_abs_weight == 1e-30
