"""Schema inference for files and frames, and the options that its errors suggest."""

import ast
import io
import itertools
import string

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
from tests.support.store import load_graph, read_edges

RNG = np.random.default_rng(0)
EDGES = np.unique(np.sort([RNG.choice(60, 2, replace=False) for _ in range(400)]), axis=0)
EDGES = RNG.permutation(EDGES) + 1
RING = nx.to_numpy_array(nx.cycle_graph(6))
FRAME_CONVERTERS = {
    "csv": lambda frame: io.BytesIO(frame.to_csv(index=False).encode()),
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "arrow": pyarrow.Table.from_pandas,
    "parquet": lambda frame: io.BytesIO(frame.to_parquet()),
}


@pytest.fixture(params=FRAME_CONVERTERS)
def convert_frame(request):
    return FRAME_CONVERTERS[request.param]


def load_edge_set(source, **options):
    return set(map(frozenset, read_edges(load_graph(source, **options))))


def to_edge_set(rows):
    return set(map(frozenset, np.asarray(rows, object).tolist()))


def get_error_hints(source, **options):
    with pytest.raises(nc.InputError) as error:
        load_graph(source, **options)
    hints = error.value.remedies
    return [{name: ast.literal_eval(value) if value else None} for name, value, _ in hints]


@pytest.mark.parametrize("names", ["ROI_1 ROI_2 ROI_3 x y z", "source target weight x y z"])
def test_square_table_is_matrix_regardless_of_column_names(convert_frame, names):
    frame = pd.DataFrame(RING, columns=names.split())
    assert load_edge_set(convert_frame(frame)) == to_edge_set(nx.cycle_graph(names.split()).edges)


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ('"","V1","V2","V3"\n"1",0,1,0\n"2",1,0,1\n"3",0,1,0\n', ["V1", "V2", "V3"]),
        (",V1,V2,V3\nx,0,1,0\ny,1,0,1\nz,0,1,0\n", ["x", "y", "z"]),
        (",a.b,X4th,c\na-b,0,1,0\n4th,1,0,1\nc,0,1,0\n", ["a-b", "4th", "c"]),
        ("NaN,4,5,6\n4,0,1,0\n5,1,0,1\n6,0,1,0\n", [4, 5, 6]),
        ("# x,y,z\n0,1,0\n1,0,1\n0,1,0\n", ["x", "y", "z"]),
        ("x,y,z\nFALSE,TRUE,FALSE\nTRUE,FALSE,TRUE\nFALSE,TRUE,FALSE\n", ["x", "y", "z"]),
        (",x,% fat,z\nx,n/a,1,0\n% fat,1,n/a,1\nz,0,1,n/a\n", ["x", "% fat", "z"]),
        (",2,0,1\n0,0,1,0\n1,1,0,1\n2,0,1,0\n", [2, 0, 1]),
    ],
)
def test_matrix_row_and_column_labels_are_parsed(write_file, text, labels):
    assert load_edge_set(write_file(text)) == to_edge_set([labels[:2], labels[1:]])


def test_first_row_of_labels_or_distances_is_ambiguous(write_file):
    distances = abs(np.arange(6) - np.arange(6)[:, None])
    np.savetxt(path := write_file(""), distances, "%d")
    assert get_error_hints(path) == [{"header": True}, {"header": False}]
    assert [load_graph(path, header=has_header).n_vertices for has_header in (True, False)] == [
        5,
        6,
    ]


NON_ENDPOINT_COLUMNS = {
    "days": 1 + np.arange(len(EDGES)) // 30,
    "seconds": 1_700_000_000 + 20 * np.arange(len(EDGES)),
    "dates": pd.date_range("2020", periods=len(EDGES), freq="h").astype(str),
    "record numbers": np.arange(len(EDGES)),
    "hashes": [f"0x{number:x}" for number in RNG.integers(2**60, size=len(EDGES))],
}


@pytest.mark.parametrize("column_type", NON_ENDPOINT_COLUMNS)
@pytest.mark.parametrize("column_index", [0, 1])
def test_non_endpoint_column_is_detected(convert_frame, column_type, column_index):
    frame = pd.DataFrame(EDGES, columns=["one", "other"])
    frame.insert(column_index, "extra", NON_ENDPOINT_COLUMNS[column_type])
    (hint,) = get_error_hints(convert_frame(frame))
    assert load_edge_set(convert_frame(frame), **hint) == to_edge_set(EDGES)


def test_time_column_is_detected_among_many_vertices(write_file):
    endpoints = RNG.integers(10**6, size=(50_000, 2))
    np.savetxt(path := write_file(""), np.c_[np.arange(50_000) // 2000, endpoints], "%d")
    assert get_error_hints(path) == [{"columns": (1, 2)}]


@pytest.mark.parametrize("max_weight", [3, 300, 5000])
def test_sorted_edge_list_with_label_like_weights_is_read(write_file, max_weight):
    endpoints = np.argwhere(np.triu(np.ones((300, 300)), 1))[:-1]
    rows = np.c_[endpoints, RNG.integers(1, max_weight, len(endpoints))]
    np.savetxt(path := write_file(""), rows, "%d")
    assert nc.load(path, rows).n_edges == ((len(endpoints),), (len(endpoints),))


def test_vertex_attribute_columns_are_not_endpoints(convert_frame):
    endpoints = np.char.add("user", RNG.integers(10**5, size=(5000, 2)).astype(str))
    frame = pd.DataFrame(
        np.c_[endpoints, RNG.choice(["x", "y", "z"], (5000, 2))], columns=list("pqrs")
    )
    assert load_graph(convert_frame(frame), header=True).report.columns[0] == (
        'columns "p" and "q"',
    )


@pytest.mark.parametrize("shape", [(40, 6), (12, 30), (20, 45)])
def test_wide_integer_table_is_not_edge_list(convert_frame, shape):
    frame = pd.DataFrame(RNG.integers(1, 6, shape)).add_prefix("q")
    assert {"columns": None} in get_error_hints(convert_frame(frame))


def test_vectorised_connectomes_are_diagnosed(write_file):
    np.savetxt(path := write_file(""), RNG.random(45))
    for source in RNG.random((20, 45)), RNG.random(45), path:
        with pytest.raises(nc.InputError, match="vectorised"):
            load_graph(source)


def test_melted_matrix_requires_weight_column(convert_frame):
    frame = pd.DataFrame(RING).stack().reset_index().set_axis(["Var1", "Var2", "value"], axis=1)
    assert load_edge_set(
        convert_frame(frame), **get_error_hints(convert_frame(frame))[0]
    ) == to_edge_set(nx.cycle_graph(6).edges)


def test_column_positions_exclude_frame_index():
    frame = pd.DataFrame(EDGES, [f"e{index}" for index in range(len(EDGES))], ["p", "q"]).assign(
        n=2
    )
    assert (
        load_edge_set(frame) == load_edge_set(frame, columns=(0, 1), weight=2) == to_edge_set(EDGES)
    )


def test_two_endpoint_arrays_are_edge_list():
    for endpoints in tuple(EDGES.T), EDGES.T.tolist(), tuple(map(pd.Series, EDGES.T)):
        assert load_edge_set(endpoints) == to_edge_set(EDGES)
    assert load_edge_set(tuple(EDGES[:3].T)) == to_edge_set(EDGES[:3])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("#Interactor ID A\tInteractor ID B\tHow\nant\tbee\tx\nbee\tcow\ty\n", {}),
        ("#cause,effect\nant,bee\nbee,cow\n", {"header": True}),
        ("# cause,effect,score\nant,bee,1\nbee,cow,2\n", {}),
        ("#from,to\nant,bee\n#from,to\nbee,cow\n", {}),
        ("# Made on Monday, by me\nfrom,to\nant,bee\n# a remark\nbee,cow\n", {}),
    ],
)
def test_header_may_start_with_comment_character(write_file, text, options):
    assert load_edge_set(write_file(text), **options) == to_edge_set(
        [("ant", "bee"), ("bee", "cow")]
    )


def test_rows_starting_with_comment_character_are_retained(write_file):
    rows = [("% fat", "age"), ("age", "sex"), ("# of visits", "sex")]
    text = "".join(f"{source},{target}\n" for source, target in rows)
    assert load_edge_set(write_file("from,to\n" + text)) == to_edge_set(rows)
    assert load_edge_set(write_file(text), **get_error_hints(write_file(text))[1]) == to_edge_set(
        rows
    )


def test_labels_with_spaces_require_other_delimiter(write_file):
    rows = [("Ann Lee", "E1"), ("Bo Ma", "E1"), ("Ann Lee", "E2")]
    assert load_edge_set(write_file("".join(f"{a}|{b}\n" for a, b in rows))) == to_edge_set(rows)
    assert load_edge_set(write_file("sp|P1 sp|P2\nsp|P2 sp|P3\n")) == to_edge_set(
        [("sp|P1", "sp|P2"), ("sp|P2", "sp|P3")]
    )
    for suffix in "", " {}":
        with pytest.raises(nc.InputError):
            load_graph(write_file("".join(f"{a} {b}{suffix}\n" for a, b in rows)))


@pytest.mark.parametrize("missing_marker", [None, "NA", "n/a", "-", "\\N", ""])
@pytest.mark.parametrize("row_index", [0, 300])
def test_missing_value_is_not_label(convert_frame, missing_marker, row_index):
    frame = pd.DataFrame(EDGES, columns=["source", "target"]).astype(str)
    frame.loc[row_index, "target"] = missing_marker
    assert get_error_hints(convert_frame(frame)) == [{"missing": "drop"}]
    assert load_edge_set(convert_frame(frame), missing="drop") == to_edge_set(
        np.delete(EDGES, row_index, 0)
    )
    assert load_graph(convert_frame(frame), missing="drop").report.missing_rows[0] == (1,)


def test_missing_weight_is_ignored_on_diagonal(convert_frame):
    frame = pd.DataFrame(
        {"source": [1, 1, 2, 3], "target": [1, 2, 3, 4], "weight": [np.nan, -2, 0.5, 1]}
    )
    assert load_edge_set(convert_frame(frame)) == to_edge_set([(1, 2), (2, 3), (3, 4)])
    frame.loc[2, "weight"] = np.nan
    assert get_error_hints(convert_frame(frame)) == [{"missing": "drop"}]
    assert load_edge_set(convert_frame(frame), missing="drop") == to_edge_set([(1, 2), (3, 4)])


def test_unused_columns_are_reported(convert_frame):
    frame = pd.DataFrame(EDGES, columns=["source", "target"]).assign(note="x", score=0.5)
    assert load_graph(convert_frame(frame)).report.unused_columns == ('"score"',)


@pytest.mark.parametrize(
    ("options", "weighted"),
    [
        ({}, False),
        ({"transform": "binary"}, False),
        ({"transform": "log"}, True),
        ({"repeats": "max"}, True),
        ({"weight": True}, True),
    ],
)
def test_unnamed_third_column_is_weight_on_request(write_file, options, weighted):
    rows = np.c_[EDGES, RNG.integers(2, 9, len(EDGES))]
    np.savetxt(path := write_file(""), rows, "%d")
    assert load_graph(path, **options).weighted == load_graph(rows, **options).weighted == weighted


@pytest.mark.parametrize("number_format", ["%d", "%.1f", "%.3f", "%.6f", "%r", "%.3e"])
def test_text_weights_are_parsed_exactly(write_file, number_format):
    formatted_weights = [
        number_format % value for value in (RNG.normal(size=len(EDGES)) * 50).tolist()
    ]
    path = write_file(
        "".join(f"{i} {j} {w}\n" for (i, j), w in zip(EDGES, formatted_weights, strict=True))
    )
    rows = np.c_[EDGES, list(map(float, formatted_weights))]
    assert nc.load(path, rows, weight=True).report.identical == 1


@pytest.mark.parametrize("shape", [(7, 5), (6, 6), (200, 4), (5, 40)])
def test_rectangular_matrix_is_bipartite(shape):
    matrix = (np.random.default_rng(1).random(shape) < 0.4).astype(int)
    matrix[0, 0], matrix[-1] = 1, 0
    expected = {frozenset((f"source:{i}", f"target:{j}")) for i, j in np.argwhere(matrix)}
    frame, sparse = pd.DataFrame(matrix), scipy.sparse.csr_array(matrix)
    for source in (
        matrix,
        sparse,
        frame,
        frame[::-1],
        write_to_buffer(frame.to_csv),
        write_to_buffer(np.savetxt, matrix),
    ):
        data = load_graph(source, bipartite=True)
        assert (set(map(frozenset, read_edges(data))), data.n_vertices) == (expected, sum(shape))
    assert load_graph(write_to_buffer(scipy.io.mmwrite, sparse), bipartite=True).n_edges[0] == (
        matrix.sum(),
    )
    graph = nx.bipartite.from_biadjacency_matrix(sparse)
    assert load_graph(graph, bipartite=True).n_edges[0] == (matrix.sum(),)


def test_crosstab_and_konect_errors_suggest_bipartite(write_file):
    frame = pd.crosstab(
        pd.Series([1, 2, 3, 3, 4], name="user"), pd.Series([2, 3, 4, 5, 6], name="item")
    )
    for make_source in (
        lambda: frame,
        lambda: write_to_buffer(frame.to_csv),
        lambda: write_file("% bip unweighted\n1 2\n2 3\n3 4\n3 5\n4 6\n"),
    ):
        assert {"bipartite": True} in get_error_hints(make_source())
        data = load_graph(make_source(), bipartite=True)
        assert (data.n_vertices, data.n_edges[0]) == (9, (5,))


def test_equal_labels_are_one_vertex():
    grid = nx.grid_2d_graph(4, 4)
    relabelled = nx.relabel_nodes(grid, {(i, j): (np.int8(i), float(j)) for i, j in grid})
    assert nc.load(grid, relabelled).report.identical == 1
    with pytest.raises(nc.InputError, match="tuples"):
        load_graph(list(grid.edges))


def test_matrix_with_only_comment_rows_is_rejected(write_file):
    with pytest.raises(nc.InputError, match="0 rows"):
        load_graph(write_file("#rust #go\n#go%#c\n"), format="matrix", bipartite=True)


def format_csv(rows, header=""):
    return header + "".join(",".join(map(str, row)) + "\n" for row in rows)


SORTED_EDGES = np.argwhere(np.triu(np.random.default_rng(2).random((20, 20)) < 0.3, 2))


@pytest.mark.parametrize(
    ("rows", "header"),
    [
        (EDGES, "0,1\n"),
        (np.r_[[[0, 1]], SORTED_EDGES], "0,1\n"),
        ([(*pair, 0.5) for pair in SORTED_EDGES], "0,1,2\n"),
        ([("TP53", "MDM2"), ("MDM2", "ATM"), ("ATM", "TP53")], "cause,effect\n"),
        ([("ant", "bee"), ("bee", "cow"), ("cow", "ant")], "column_0,column_1\n"),
        (
            list(itertools.combinations(["ant", "bee", "cow", "doe", "elk", "fox"], 2)),
            "left,right\n",
        ),
    ],
)
def test_atypical_first_row_is_ambiguous(write_file, rows, header):
    path = write_file(format_csv(rows, header))
    assert get_error_hints(path) == [{"header": True}, {"header": False}]
    assert load_edge_set(path, header=True) == to_edge_set([row[:2] for row in rows])
    assert len(load_edge_set(path, header=False)) == len(rows) + (tuple(rows[0]) != (0, 1))


@pytest.mark.parametrize(
    "rows",
    [
        np.r_[[[0, 1]], SORTED_EDGES],
        list(nx.karate_club_graph().edges),
        pd.factorize(EDGES.ravel())[0].reshape(-1, 2),
        [(f"{letter}x", f"{letter}y") for letter in string.ascii_lowercase],
        [("al@x.org", "bo@y.org"), *itertools.combinations([f"{c}@z.org" for c in "cdefgh"], 2)],
    ],
)
def test_typical_first_row_is_edge(write_file, rows):
    assert load_edge_set(write_file(format_csv(rows))) == to_edge_set(rows)


@pytest.mark.parametrize("row_count", [4, 5, 9])
@pytest.mark.parametrize("endpoints", [EDGES, SORTED_EDGES])
def test_index_column_is_detected_in_few_rows(write_file, endpoints, row_count):
    path = write_file(pd.DataFrame(endpoints[:row_count]).to_csv(header=False))
    assert get_error_hints(path) == [{"columns": (1, 2)}]
    assert load_edge_set(path, columns=(1, 2)) == to_edge_set(endpoints[:row_count])


def test_cycle_with_third_column_is_not_index(write_file):
    rows = [(index, (index + 1) % 5, 7 - index) for index in range(5)]
    assert load_edge_set(write_file(format_csv(rows))) == to_edge_set([row[:2] for row in rows])


@pytest.mark.parametrize(
    "formatted", ["1 200", "1\u202f200", "1,200", "1'200", "１２００", "01200"]
)
def test_inconsistent_number_formats_are_rejected(write_file, formatted):
    with pytest.raises(nc.InputError, match="1200 both appear"):
        load_graph(write_file(f"from;to\n1200;5\n{formatted};6\n5;6\n6;7\n"))
    assert load_graph(write_file(f"from;to\n{formatted};5\n5;6\n6;5\n")).n_vertices == 3


def test_full_width_lookalike_labels_are_rejected(write_file):
    with pytest.raises(nc.InputError, match="look alike"):
        load_graph(write_file("from,to\npons,a\nｐｏｎｓ,b\n"))


@pytest.mark.parametrize("missing_marker", ["NaN", "", "-"])
def test_missing_first_entry_is_not_header_corner(write_file, missing_marker):
    text = format_csv(RING.astype(int).tolist())
    assert load_edge_set(write_file(missing_marker + text[1:])) == to_edge_set(
        nx.cycle_graph(6).edges
    )


def test_unicode_minus_sign_is_reported(write_file):
    names = ["pons", "insula", "cuneus", "vermis", "putamen"]
    frame = pd.DataFrame(np.eye(5) * 1.5 - 0.5, names, names)
    with pytest.raises(nc.InputError, match=r'"\u22120\.5" in column'):
        nc.load(write_file(frame.to_csv().replace("-", "\u2212")))


@pytest.mark.parametrize("start", [1_700_000_000, 1.7e9 + 0.5, 17 * 10**11, 17 * 10**17, 20240101])
def test_unnamed_times_are_not_implicit_weights(write_file, start):
    rows = [(*pair, start + index) for index, pair in enumerate([(5, 9), (9, 2), (9, 5), (2, 7)])]
    options = {"repeats": "sum", "threshold": 2}
    for source in rows, write_file(format_csv(rows)):
        assert get_error_hints(source, **options) == [{"weight": False}, {"weight": True}]
        assert load_edge_set(source, **options, weight=False) == to_edge_set([(5, 9)])
        assert len(load_edge_set(source, **options, weight=True)) == 3
        assert get_error_hints(source, repeats="max") == [{"weight": True}]


@pytest.mark.parametrize(
    "header",
    ["src_ip,dst_ip", "SourceCity,TargetCity", "station_from,station_to", "origin code,dest code"],
)
def test_names_with_directions_are_header(write_file, header):
    rows = [("ant", "bee"), ("bee", "cow")]
    assert load_edge_set(write_file(format_csv(rows, header + "\n"))) == to_edge_set(rows)
    assert nc.Monitor().update(write_file(header + "\n")).n_edges == 0


@pytest.mark.parametrize(
    "rows",
    [[("src_a", "dst_a"), ("src_b", "dst_c")], [("pre_central", "post_central"), ("pons", "v1")]],
)
def test_labels_with_directions_are_edges(write_file, rows):
    assert load_edge_set(write_file(format_csv(rows))) == to_edge_set(rows)


def test_counts_after_text_endpoints_are_not_endpoints(convert_frame):
    frame = pd.DataFrame({"buyer": [f"c{index}" for index in range(60)], "shop": ["s1", "s2"] * 30})
    frame[["from_hour", "to_hour"]] = np.random.default_rng(0).integers(1, 12, (60, 2))
    assert load_edge_set(convert_frame(frame)) == to_edge_set(frame[["buyer", "shop"]])
    frame["shop"] = ["sale", "refund"] * 30
    assert get_error_hints(convert_frame(frame)) == [{"columns": ("from_hour", "to_hour")}]


@pytest.mark.parametrize("names", ["source target p q r s", "p q r src dst s", "i j p q r s"])
def test_square_table_with_named_integer_endpoints_is_edge_list(convert_frame, names):
    frame = pd.DataFrame(np.random.default_rng(0).permutation(36).reshape(6, 6) + 1)
    frame.columns = names.split()
    expected = to_edge_set(frame.drop(columns=list("pqrs")))
    assert load_edge_set(convert_frame(frame)) == expected


@pytest.mark.parametrize("extra_columns", [{}, {"stars": 3}, {"stars": 3, "price": 7}])
def test_row_selection_does_not_change_format(extra_columns):
    frame = pd.DataFrame(EDGES, columns=["reader", "book"]).assign(**extra_columns)
    for subset in frame[frame["book"] > 30], frame.sort_values("book"):
        assert nc.load(subset, subset.reset_index(drop=True), bipartite=True).report.identical == 1


def test_edge_index_is_transposed_unless_options_select_columns():
    for source in EDGES.T, EDGES.T.tolist(), tuple(EDGES.T):
        assert load_edge_set(source, format="edgelist") == to_edge_set(EDGES)
    rows = np.array([[1, 2, 7, 8, 9], [2, 3, 7, 8, 9]])
    for options in {"format": "edgelist", "weight": 4}, {"time": 4, "every": 10}:
        assert nc.load(rows, **options).labels == (1, 2, 3)
    with pytest.raises(nc.InputError, match="transposed"):
        nc.load(iter([EDGES[:20].T, EDGES[20:].T]))
    assert nc.Monitor().update(EDGES[:3].T).n_edges == 3
    assert nc.Monitor().update(rows[:, :3], weight=True).n_edges == 2


def test_error_for_missing_entry_suggests_only_dropping(write_file):
    matrix = np.where(RING, np.nan, 0.5)
    for source in matrix, write_file(format_csv(matrix.tolist())):
        assert get_error_hints(source) == [{"missing": "drop"}]
        with pytest.raises(nc.InputError) as error:
            load_graph(source)
        assert "use 0" not in str(error.value)
