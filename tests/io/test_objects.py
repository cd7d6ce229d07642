"""In-memory inputs: arrays, sparse matrices, data frames, and networkx and igraph graphs."""

import io
import itertools

import igraph
import netcontrast as nc
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow
import pytest
import scipy.io
import scipy.sparse

from tests.support.buffers import write_to_buffer
from tests.support.graphs import sample_stack
from tests.support.results import to_comparable_dict
from tests.support.store import read_edges

VERTEX_COUNT = 25


def to_labelled_edges(matrix, names):
    return [(names[i], names[j]) for i, j in np.argwhere(matrix)]


def to_columns(matrix, names):
    source, target = zip(*to_labelled_edges(matrix, names), strict=True)
    return {"note": ["x"] * len(source), "target": list(target), "source": list(source)}


def to_shuffled_frame(matrix, names):
    row_order, column_order = (
        np.random.default_rng(1).permutation(VERTEX_COUNT),
        np.random.default_rng(2).permutation(VERTEX_COUNT),
    )
    return pd.DataFrame(matrix, names, names).iloc[row_order, column_order]


def to_igraph(matrix, names, directed):
    graph = igraph.Graph.Adjacency(matrix[::-1, ::-1].tolist(), "directed" if directed else "upper")
    graph.vs["name"] = names[::-1]
    return graph


LABELLED_CONVERTERS = {
    "pairs": to_labelled_edges,
    "set": lambda *graph: set(to_labelled_edges(*graph)),
    "array": lambda *graph: np.array(to_labelled_edges(*graph)),
    "rows one by one": lambda *graph: iter(to_labelled_edges(*graph)),
    "chunks": lambda *graph: iter(np.array_split(np.array(to_labelled_edges(*graph)), 70)),
    "pandas": lambda *graph: pd.DataFrame(to_columns(*graph)),
    "pandas objects": lambda *graph: pd.DataFrame(to_columns(*graph), dtype=object),
    "pandas categories": lambda *graph: pd.DataFrame(to_columns(*graph), dtype="category"),
    "polars": lambda *graph: pl.DataFrame(to_columns(*graph)),
    "polars chunks": lambda *graph: pl.concat([pl.DataFrame(to_columns(*graph))] * 2).slice(1),
    "arrow": lambda *graph: pyarrow.concat_tables([pyarrow.table(to_columns(*graph))] * 2).slice(1),
    "parquet": lambda *graph: write_to_buffer(pl.DataFrame(to_columns(*graph)).write_parquet),
    "csv": lambda *graph: write_to_buffer(pd.DataFrame(to_columns(*graph)).to_csv),
    "adjacency frame": to_shuffled_frame,
    "adjacency csv": lambda *graph: write_to_buffer(to_shuffled_frame(*graph).to_csv),
    "polars adjacency": lambda *graph: pl.read_csv(
        write_to_buffer(to_shuffled_frame(*graph).to_csv)
    ),
}
POSITIONAL_CONVERTERS = {
    **{
        name: lambda matrix, name=name: scipy.sparse.csr_array(matrix).asformat(name)
        for name in ("csr", "csc", "coo", "lil", "dok", "bsr", "dia")
    },
    **{
        str(dtype): lambda matrix, dtype=dtype: matrix.astype(dtype)
        for dtype in (bool, "i1", "u2", "f2", "f4", ">f8")
    },
    **{
        f"edges {dtype}": lambda matrix, dtype=dtype: np.argwhere(matrix).astype(dtype, order="C")
        for dtype in ("u1", "i2", "i4", "u4", "u8", ">i8", "f8")
    },
    "csr_matrix": scipy.sparse.csr_matrix,
    "fortran": np.asfortranarray,
    "strided": lambda matrix: matrix.repeat(2, axis=1)[:, ::2],
    "nested lists": np.ndarray.tolist,
    "edges backwards": lambda matrix: np.argwhere(matrix)[::-1],
    "edges as two rows": lambda matrix: np.array(np.nonzero(matrix)),
}


@pytest.fixture(params=[False, True], ids=["undirected", "directed"])
def directed(request):
    return request.param


@pytest.fixture
def stack(directed):
    return sample_stack(np.random.default_rng(0), 4, VERTEX_COUNT, 0.3, directed)


def load_and_analyze(graphs, **options):
    data = nc.load(graphs[:2], graphs[2:], **options)
    return (
        data.n_edges,
        data.directed,
        to_comparable_dict(nc.compare(data)),
        to_comparable_dict(nc.statistics(data)),
    )


@pytest.mark.parametrize(
    "names",
    [
        [f"région {i:02} of the brain" for i in range(VERTEX_COUNT)],
        [7**20 * i - 5 for i in range(VERTEX_COUNT)],
    ],
)
@pytest.mark.parametrize("input_format", [*LABELLED_CONVERTERS, "networkx", "multigraph", "igraph"])
def test_labelled_formats_give_equal_results(stack, directed, input_format, names):
    converters = LABELLED_CONVERTERS | {
        "networkx": lambda *graph: (nx.DiGraph if directed else nx.Graph)(
            to_labelled_edges(*graph)[::-1]
        ),
        "multigraph": lambda *graph: (nx.MultiDiGraph if directed else nx.MultiGraph)(
            to_labelled_edges(*graph) * 2
        ),
        "igraph": lambda *graph: to_igraph(*graph, directed),
    }
    graphs = [converters[input_format](matrix, names) for matrix in stack]
    directed_option = (
        directed
        if input_format in LABELLED_CONVERTERS and "adjacency" not in input_format
        else None
    )
    assert load_and_analyze(graphs, directed=directed_option) == load_and_analyze(stack)
    assert nc.load(converters[input_format](stack[0], names), [[]]).labels == tuple(names)


@pytest.mark.parametrize("input_format", POSITIONAL_CONVERTERS)
def test_positional_formats_give_equal_results(stack, directed, input_format):
    graphs = [POSITIONAL_CONVERTERS[input_format](matrix) for matrix in stack]
    assert load_and_analyze(
        graphs, directed=directed if "edges" in input_format else None
    ) == load_and_analyze(stack)


def test_matrix_market_and_npy_stack_give_equal_results(stack, tmp_path):
    graphs = [
        write_to_buffer(lambda file, m=matrix: scipy.io.mmwrite(file, scipy.sparse.coo_array(m)))
        for matrix in stack
    ]
    assert load_and_analyze(graphs) == load_and_analyze(stack)
    np.save(tmp_path / "a.npy", stack[:2])
    assert nc.load(tmp_path / "a.npy", stack[2:]).n_edges == load_and_analyze(stack)[0]


def test_non_canonical_csr_is_read_without_mutation():
    data, indices = np.array([1.0, 0, 1, 2, -2]), np.array([3, 1, 3, 2, 2])
    matrix = scipy.sparse.csr_array((data, indices, [0, 3, 5, 5, 5]), (4, 4))
    assert read_edges(nc.load(matrix, [[]], threshold=2)) == {(0, 3)}
    assert matrix.indices.tolist() == [3, 1, 3, 2, 2]


def test_symmetry_check_tolerates_rounding():
    weights = np.random.default_rng(0).random((50, 50))
    weights = (weights + weights.T) * (1 + 1e-9 * weights)
    assert not nc.load(weights, weights, threshold=1).directed
    weights[3, 7], weights[7, 3] = 1.005, 0.995
    assert nc.load(weights, weights, threshold=1).directed


def test_undirected_graph_among_directed_has_both_directions():
    data = nc.load(nx.path_graph(3), nx.DiGraph([(1, 0)]))
    assert read_edges(data) == {(0, 1), (1, 0), (1, 2), (2, 1)}
    assert data.report.repeats == ((0,), (0,))


def test_threshold_and_density_select_largest_weights():
    correlations = np.corrcoef(np.random.default_rng(0).normal(size=(20, 30)))
    upper = np.triu(correlations, 1)
    for options, min_weight in (
        ({"threshold": 0.2}, 0.2),
        ({"density": 0.1}, np.sort(upper, None)[-19]),
    ):
        expected = set(map(tuple, np.argwhere(upper >= min_weight).tolist()))
        for graph in (
            correlations,
            nx.from_numpy_array(correlations),
            igraph.Graph.Weighted_Adjacency(correlations.tolist(), "upper"),
        ):
            assert read_edges(nc.load(graph, graph, **options)) == expected


@pytest.mark.parametrize("duplicate_count", [1, 2, 7])
def test_density_uses_max_weight_of_duplicate_edges(duplicate_count):
    rng = np.random.default_rng(0)
    pairs = list(itertools.combinations(range(20), 2))
    weights = rng.random((len(pairs), duplicate_count)) / 20 + rng.random((len(pairs), 1))
    rows = [
        (*pair, weight)
        for pair, pair_weights in zip(pairs, weights, strict=True)
        for weight in pair_weights
    ]
    expected = {pairs[index] for index in np.argsort(weights.max(1))[-19:]}
    assert read_edges(nc.load(rows, rows, density=0.1)) == expected


def test_networkx_labels_of_mixed_types():
    edges = [(3, 0), (0, -1), (2**63, 3), (np.int64(3), "x"), (1, 10**6)]
    assert read_edges(nc.load(nx.DiGraph(edges), nx.DiGraph(edges))) == set(edges)


def test_frame_with_column_named_read_is_not_file():
    frame = pd.DataFrame({"source": [0], "target": [1], "read": [True]})
    assert read_edges(nc.load(frame, frame)) == {(0, 1)}
    assert nc.load(iter([frame, frame + 1]), frame).n_edges == ((2,), (1,))


def test_vertices_option_adds_isolated_vertices_and_labels_rows():
    assert nc.load([(1, 2)], [(3, 4)], vertices=4).labels == (1, 2, 3, 4)
    assert nc.load([("a", "b")], [("a", "b")], vertices=3).labels == ("a", "b", None)
    matrix = np.eye(5, k=4)
    assert read_edges(nc.load(matrix, matrix, vertices=list("edcba"))) == {("a", "e")}


def test_chunk_iterator_may_reuse_buffer():
    def generate_chunks():
        buffer = np.zeros((2, 2), int)
        for start in (0, 2):
            buffer[:] = [[start, start + 1], [start + 1, start + 2]]
            yield buffer

    assert read_edges(nc.load(generate_chunks(), [[]])) == {(0, 1), (1, 2), (2, 3), (3, 4)}


PATH_MATRIX = np.eye(6, k=1)


@pytest.mark.parametrize(
    ("a", "b", "options", "message"),
    [
        ([], [(0, 1)], {}, "no graphs"),
        ([(0, 1)], [("0x", "1x")], {}, "share no vertex label"),
        ([(0, 1), (2,)], PATH_MATRIX, {}, "row 1"),
        ([(0, None)], PATH_MATRIX, {}, "missing"),
        (pd.DataFrame({"u": [1, None], "v": [2, 3]}), PATH_MATRIX, {}, "missing"),
        (np.array([[0.5, 1]] * 3), PATH_MATRIX, {}, "fraction"),
        (np.ones((6, 7)), PATH_MATRIX, {}, "not a square"),
        (np.array([[1, 2, 5], [2, 3, 7], [3, 4, 1]]), PATH_MATRIX, {}, "format="),
        (np.array([[1, 2, 0]] * 4), PATH_MATRIX, {}, "weight="),
        (np.where(PATH_MATRIX, np.nan, 0), PATH_MATRIX, {}, r"entry \[0, 1\].*NaN"),
        (1j * PATH_MATRIX, PATH_MATRIX, {}, "complex"),
        (np.eye(7, k=1), PATH_MATRIX, {}, "no labels to match"),
        (nx.DiGraph([(0, 1)]), [(0, 1)], {}, "directed="),
        (nx.Graph([(1, "1")]), PATH_MATRIX, {}, "names two vertices"),
        ([(0, 1)], PATH_MATRIX, {"threshold": 1}, "weight="),
        (PATH_MATRIX, PATH_MATRIX, {"vertices": 3}, "must be at least 6, the number of vertices"),
        ([(0, 1)], [(0, 9)], {"vertices": [0, 1]}, "9 is not in the declared.*vertices="),
        (PATH_MATRIX, PATH_MATRIX, {"threshold": 1, "density": 0.5}, "not both"),
        ({"a": 1}, PATH_MATRIX, {}, "dict"),
        (io.StringIO("1 2"), PATH_MATRIX, {}, "'rb'"),
    ],
)
def test_invalid_objects_report_cause(a, b, options, message):
    with pytest.raises(nc.InputError, match=message):
        nc.load(a, b, **options)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Binary])
def test_polars_strings_of_every_length(dtype):
    names = ["é" * (byte_count // 2) + "x" * (byte_count % 2) for byte_count in range(1, 40)]
    frame = pl.DataFrame({"source": names[:-1], "target": names[1:]}).cast(dtype)
    data = nc.load(frame.slice(3), frame.clear(), vertices=pl.Series(names))
    assert set(data.labels) == set(names)
    assert read_edges(data) == {tuple(sorted(pair)) for pair in itertools.pairwise(names[3:])}


@pytest.mark.parametrize("prefix", ["", "9606.ENSP0000"])
def test_label_order_matches_python_sort(prefix):
    rng = np.random.default_rng(0)
    numbers = rng.choice(2**40, 50_000, replace=False) - 2**39 >> rng.integers(20, size=50_000)
    numbers = sorted(set(numbers.tolist()))
    strings = sorted(f"{prefix}{'x' * (1 + index % 20)}{index}" for index in range(100_000))
    labels = numbers + strings
    order = rng.permutation(len(labels))
    non_isolated = order[: 2 * (len(labels) // 3)]
    edges = [(labels[i], labels[j]) for i, j in non_isolated.reshape(-1, 2)]
    data = nc.load(edges, [[]], vertices=[labels[index] for index in order])
    assert data.labels == tuple(labels)
    assert np.array_equal(np.flatnonzero(nc.statistics(data).row_sums), np.sort(non_isolated))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("limit", [None, 1 << 24])
def test_one_asymmetric_entry_makes_large_matrix_directed(weighted, limit):
    rng, n = np.random.default_rng(0), 70_001
    endpoints = rng.integers(n, size=(2, 400_000))
    endpoints[0, :30_000] = n - 1
    asymmetric = scipy.sparse.csr_array((rng.random(endpoints.shape[1]) + 1, endpoints), (n, n))
    matrix = asymmetric + asymmetric.T if weighted else (asymmetric + asymmetric.T).sign()
    assert not nc.load(matrix, memory_limit=limit).directed
    rows = np.repeat(np.arange(n), np.diff(matrix.indptr))
    for index in [0, matrix.nnz - 2, *rng.integers(matrix.nnz, size=4)]:
        changed = matrix.copy()
        changed.data[index] *= 1.001 * weighted
        changed.eliminate_zeros()
        is_loop = rows[index] == matrix.indices[index]
        assert nc.load(changed, memory_limit=limit).directed == (not is_loop)


@pytest.mark.parametrize("seed", range(40))
def test_sparse_matrix_is_undirected_iff_symmetric(seed):
    rng = np.random.default_rng(seed)
    matrix = np.triu(rng.random((9, 9)) < 0.5) * rng.integers(1, 2 + seed % 2, (9, 9))
    matrix = matrix + np.triu(matrix, 1).T
    if seed % 4 > 1:
        row = rng.integers(9)
        matrix[row] = rng.permutation(matrix[row])
    assert nc.load(scipy.sparse.csr_array(matrix)).directed == (matrix != matrix.T).any()


@pytest.mark.parametrize("graph_class", [nx.DiGraph, nx.MultiDiGraph])
def test_edge_views_of_directed_graph_are_directed(graph_class):
    graph = graph_class([("a", "b"), ("b", "a"), ("b", "c")])
    for view in graph.edges(), graph.in_edges(), graph.edges(data=True):
        assert nc.load(view).n_edges == ((3,),)


def test_single_use_input_cannot_be_listed_twice():
    chunks = iter([np.array([[0, 1]]), np.array([[1, 2]])])
    file = io.BytesIO(b"source,target\n0,1\n")
    reader = pyarrow.table({"source": [0], "target": [1]}).to_reader()
    for a, b in (chunks, chunks), (file, file), ([reader, reader], None):
        with pytest.raises(nc.InputError, match=r"twice|both groups"):
            nc.load(a, b)
