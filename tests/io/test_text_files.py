"""Reading text files: dialects, labels, options, compression and error messages."""

import bz2
import gzip
import io
import json
import lzma
import os
import threading
import zipfile

import netcontrast as nc
import networkx as nx
import numpy as np
import pandas as pd
import pyarrow
import pytest
import scipy.io
import scipy.sparse

from tests.support.store import load_graph, read_edges

INTEGER_EDGES = {(1, 2), (2, 3), (3, 4)}
STRING_EDGES = {("ant", "bee"), ("bee", "cow"), ("cow", "dog")}


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n2 3\n3 4",
        "  1   2 \n\n2\t3\n \n3 4\t\n",
        "1,2\r\n2,3\r\n,\r\n3,4\r\n",
        "1;2\r2;3\r3;4\r",
        "Contacts in week 12\n1 2\n2 3\n3 4\n",
        "#Nodes #Edges\n1 2\n2 3\n3 4\n",
        "1|2\n2|3\n3|4\n",
        "\ufeff1, 2\n2, 3\n3, 4\n",
        "1,2,\n2,3,\n3,4,\n",
        ",1,2\n,2,3\n,3,4\n",
        "2 1\n1 2\n2 2\n3 2\n3 4 # last\n#4 1\n",
        "# Directed graph\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n3\t4\n",
        "% sym unweighted\n% 3 4 4\n1 2\n2 3 1\n3 4 1 1700000000\n",
        "1 2 {}\n2 3 {'weight': np.float64(2.5), 'note': 'a, b'}\n3 4 {}\n1 4 {'weight': 0}\n",
        "1.000e+00 2.0\n2 3e+00\n3. +4\n",
        "when,TARGET,Source\n9,2,1\n8,3,2\n7,4,3\n",
        "Week 12\n\nleft,right\n1,2\n2,3\n3,4\n",
        "sep=;\nFrom;To;Weight\n1;2;0,5\n2;3;1\n3;4;2,25\n1;4;0,0\n",
        "1 2 0,5\n2 3 1,5\n3 4 2,5\n1 2 1\n",
        ",x,y\n0,1,2\n1,2,3\n2,3,4\n",
        '"V1" "V2"\n"1" 1 2\n"2" 2 3\n"3" 3 4\n',
        "from,to\n1,2\nfrom,to\n2,3\n3,4\n",
        "# source target weight\n1 2 1\n2 3 1\n3 4 1\n1 4 0\n",
        "%%MatrixMarket matrix coordinate real general\n%\n4 4 4\n1 2 1\n2 3 .5\n3 4 2\n1 4 0\n",
        "%MatrixMarket matrix coordinate pattern symmetric\n4 4 3\n2 1\n3 2\n4 3\n",
        "%%MatrixMarket matrix array integer symmetric\n4 4\n0\n1\n0\n0\n0\n1\n0\n0\n1\n0\n",
        ",1,2,3,4\n1,0,1,0,0\n2,1,0,1,0\n3,0,1,0,1\n4,0,0,1,0\n",
    ],
)
def test_integer_edge_list_dialects(write_file, text):
    data = load_graph(write_file(text))
    assert (read_edges(data), data.n_vertices, data.directed) == (INTEGER_EDGES, 4, False)


@pytest.mark.parametrize(
    "text",
    [
        "ant bee\nbee cow\ncow dog\n",
        '"ant","bee"\n"bee", cow\ncow ,"dog"\n',
        "ant\u00a0,bee\nbee,cow\ncow,dog\n",
        'Source,Target,Type,Label\nant,bee,Mixed,"x, y"\nbee,cow,Mixed\ncow,dog,Mixed,z\n',
        "Contacts, by week\n\nsource\ttarget\nant\tbee\nbee\tcow\ncow\tdog\n",
        "protein1 protein2 combined_score\nant bee 900\nbee cow 0\ncow dog 7\n",
        "gene_a,gene_b\nant,bee\nbee,cow\ncow,dog\n",
        "one,other,score\nant,bee,1\nbee,cow,2\ncow,dog,3\n",
        '"","from","to"\n"1","ant","bee"\n"2","bee","cow"\n"3","cow","dog"\n',
        "0,1\nant,bee\nbee,cow\ncow,dog\n",
        "from\tnote\tto\nant\tx\tbee\nbee\t\tcow\ncow\t\tdog\n",
        "ant\t\tbee\nbee\t\tcow\ncow\t\tdog\n",
        ",dog,cow,bee,ant\nant,0,0,1,0\nbee,0,1,0,1\ncow,1,0,1,0\ndog,0,1,0,0\n",
        "ant bee cow dog\nant NA 1 0 0\nbee 1 NA 1 0\ncow 0 1 NA 1\ndog 0 0 1 NA\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_string_edge_list_dialects(write_file, text, encoding):
    data = load_graph(write_file(text.encode(encoding)))
    assert (read_edges(data), data.n_vertices) == (STRING_EDGES, 4)


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("C# F#\nF# Go\n", ("C#", "F#", "Go")),
        ("#rust #go\n#go #c\n", ("#c", "#go", "#rust")),
        ("left pons\tinsula\ninsula\tright pons\n", ("insula", "left pons", "right pons")),
        ('"a, ""b""",c\nc,李\n', ('a, "b"', "c", "李")),
        ("NA null\nnan NA\nNone NA\n", ("NA", "None", "nan", "null")),
        ("007 010\n010 011\n011 007\n", ("007", "010", "011")),
        ("node1 node2\nnode3 node4\n", ("node1", "node2", "node3", "node4")),
        (f"{2**53} -1\n{2**53 + 1} -1\n{2**64 - 1} -1\n", (-1, 2**53, 2**53 + 1, 2**64 - 1)),
        ("a b\nb c\nc d\nparent child\n", ("a", "b", "c", "child", "d", "parent")),
        ("# no edges\n", ()),
        ("PAR1 F2\nF2 F5\n", ("F2", "F5", "PAR1")),
        ("source,target\n", ()),
    ],
)
def test_labels_are_parsed_verbatim(write_file, text, labels):
    assert load_graph(write_file(text)).labels == labels


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2\n2 3\n4\n4 5\n", r"graph.txt, line 3: expected 2 fields"),
        ("1 2\r2 3\r4\r", "line 3"),
        ("a,b\r\nb,\r\nc,d\r\n", "line 2"),
        ("a b\nb c\nleft pons c\nc d\n", "line 3.*more"),
        ("1 2 5\n2 3 5\n3 4 5\n4 5 5\n1 3\n", "line 5"),
        ('a,b\n"b,c\nc,d\n', "line 2.*quote"),
        ("a b\nb c\n#tag c\n", "line 3.*comment or an edge"),
        ("Zo\u00eb,a\nZoe\u0308,b\n", "look alike"),
        ("left pons,a\nleft\u00a0pons,b\n", "look alike"),
        (",2\n2,3\n3,4\n", "line 1.*empty"),
        ("a,b,c,\n0,1,0,a\n1,0,1,b\n0,1,0,c\n", "must come first"),
        (",a,b,c\na,0,1,0\nb,1,0,#REF!\nc,0,1,0\n", "line 3.*not a number"),
        ("Contacts in week 12\na b\nb c\nc d\n", "line 1.*title"),
        ("007 8\n7 9\n8 9\n", "007"),
        ("1 2 1\n2 3 0\n3 4 1\n4 5 1\n", "line 2.*weight="),
        ("1600000000 1 2\n1600000020 2 3\n1600000040 3 4\n1600000040 1 4\n", "columns="),
        ("2020-01-01,a,b\n2020-01-02,b,c\n", "columns="),
        ("1 17 40\n2 40 33\n3 33 17\n4 17 52\n5 52 40\n", "columns="),
        ("time,x,y\n1,1,2\n2,2,3\n", "columns="),
        ("1 2 5\n2 3 7\n3 4 1\n", "format="),
        ("", "empty"),
        ('" " {}\n" " {}\n', "line 1"),
        ("from;to;weight\na;b;0,5\nb;c;1.200\n", "line 3.*decimal comma"),
        (".5 .1 .2 .3 .4\n" * 4, "not a square matrix"),
        ("from,to,weight\na,b,nan\n", "line 2.*NaN"),
        ("from,to,weight\na,b,inf\n", "line 2.*missing="),
        ("from,to,weight\na,b,heavy\n", "line 2.*not a number"),
        ("a b\nb Zo\xeb\n".encode("latin-1"), "line 2.*UTF-8"),
        ("1 2\n".encode("utf-16-le"), "UTF-16"),
        ("%%MatrixMarket matrix coordinate pattern general\n3 3 2\n1 2\n", "truncated"),
        ("%%MatrixMarket matrix coordinate pattern general\n3 3 1\n1 4\n", "line 3"),
        ("%%MatrixMarket matrix coordinate pattern general\n3 4 0\n", "3 x 4"),
        (gzip.compress(b"1 2\n" * 9000, mtime=0)[:-12], "graph.txt.*truncated"),
        ('<?xml version="1.0"?><graphml>', "GraphML"),
        ('<?xml version="1.0"?><gexf>', "GEXF"),
        ("% bip unweighted\n1 1\n", "bipartite"),
        ("% sym dynamic\n1 2 -1 5\n", "dynamic"),
        (b"\x93NUMPY\x01\x00", "NumPy"),
        (b"PAR1\x15 and no more", "Parquet"),
        (b"PK\x03\x04 and no more", "archive"),
    ],
)
def test_malformed_files_report_cause(write_file, text, message):
    with pytest.raises(nc.InputError, match=message):
        load_graph(write_file(text))


@pytest.mark.parametrize(
    "text",
    [
        pd.DataFrame(sorted(STRING_EDGES)).to_json(orient="records", lines=True),
        pd.DataFrame(sorted(STRING_EDGES)).to_json(orient="records", indent=1),
        pd.DataFrame(sorted(STRING_EDGES)).to_json() + "\n",
        json.dumps(nx.node_link_data(nx.Graph(STRING_EDGES), edges="links")),
        json.dumps(nx.node_link_data(nx.Graph(STRING_EDGES), edges="edges"), indent=1),
    ],
    ids=["lines", "records", "columns", "links", "edges"],
)
def test_expression_in_json_error_reads_file(write_file, text):
    path = write_file(text)
    with pytest.raises(nc.InputError, match="JSON") as error:
        load_graph(path)
    names = {"path": path, "pandas": pd, "networkx": nx, "json": json}
    names["open"] = lambda _: io.StringIO(text)
    assert read_edges(load_graph(eval(str(error.value).split("`")[1], names))) == STRING_EDGES


def test_unsupported_formats_are_named(write_file):

    with pytest.raises(nc.InputError, match="SIF"):
        load_graph(write_file("a pp b\n", "graph.sif"))
    workbook = io.BytesIO()
    with zipfile.ZipFile(workbook, "w") as archive:
        archive.writestr("[Content_Types].xml", "")
    with pytest.raises(nc.InputError, match=r"xlsx.*read_excel"):
        load_graph(write_file(workbook.getvalue(), "graph.xlsx"))
    with pytest.raises(FileNotFoundError, match="absent"):
        load_graph("absent.txt")


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("1600000000 1 2\n1600000020 2 3\n", {"columns": (1, 2)}, {(1, 2), (2, 3)}),
        ("p,q,r\n1,2,3\n", {"columns": ("r", "P")}, {(1, 3)}),
        ("1 2 1\n2 3 0\n", {"weight": True}, {(1, 2)}),
        ("1 2 1\n2 3 0\n", {"weight": False}, {(1, 2), (2, 3)}),
        ("1 2 -1\n2 3 5\n", {"threshold": 5}, {(2, 3)}),
        ("from to score\na b 7\nb c 6\n", {"weight": "score", "threshold": 7}, {("a", "b")}),
        ("1 2 5\n2 1 1\n2 3 4\n3 4 3\n1 4 2\n", {"density": 0.5}, INTEGER_EDGES),
        ("1 2 5\n2 3 3\n3 4 3\n1 4 2\n", {"density": 0.33}, INTEGER_EDGES),
        ("0 1 1\n1 0 0\n1 0 0\n", {"format": "matrix"}, {(0, 1), (0, 2)}),
        ("1 2 1\n2 3 1\n3 4 1\n", {"format": "edgelist"}, INTEGER_EDGES),
        ("cause effect\nant bee\n", {"header": True}, {("ant", "bee")}),
        ("from to\nto via\n", {"header": False}, {("from", "to"), ("to", "via")}),
        ("2 1\n2 3\n", {"directed": True}, {(2, 1), (2, 3)}),
    ],
)
def test_read_options_select_edges(write_file, text, options, expected):
    assert read_edges(load_graph(write_file(text), **options)) == expected


@pytest.mark.parametrize(
    "compress",
    [
        gzip.compress,
        bz2.compress,
        lzma.compress,
        lambda data: pyarrow.compress(data, "zstd", asbytes=True),
    ],
)
def test_compressed_streams_may_be_concatenated_but_not_truncated(write_file, compress):
    compressed = compress(b"1 2\n2 3\n") + compress(b"3 4\n")
    assert (
        read_edges(load_graph(write_file(compressed)))
        == read_edges(load_graph(io.BytesIO(compressed)))
        == INTEGER_EDGES
    )
    with pytest.raises(nc.InputError, match="truncated"):
        load_graph(write_file(compressed[:-5]))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_named_pipe_is_read(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(target=(tmp_path / "pipe").write_text, args=["1 2\n2 3\n3 4\n"])
    writer.start()
    assert read_edges(load_graph(tmp_path / "pipe")) == INTEGER_EDGES
    writer.join()


@pytest.mark.parametrize("line_ending", ["\n", "\r\n", "\r"])
def test_large_file_with_late_string_label_or_error(write_file, line_ending):
    rows = [f"{i} {i + 1}" for i in range(400_000)]
    rows[-5] = "7 late"
    data = load_graph(write_file(line_ending.join(rows)))
    assert (data.n_edges[0], data.labels[-1]) == ((400_000,), "late")
    rows[350_000] = "5"
    with pytest.raises(nc.InputError, match="line 350001:"):
        load_graph(write_file(line_ending.join(rows)))


@pytest.mark.parametrize("n", [6, 40, 300])
def test_matrices_from_common_writers_are_read(tmp_path, n):
    upper = np.triu(np.random.default_rng(0).random((n, n)).round(1) * 10 // 7 * 1.5, 1)
    expected, matrix = set(map(tuple, np.argwhere(upper).tolist())), upper + upper.T
    writers = {
        "savetxt": lambda path: np.savetxt(path, matrix),
        "triangle": lambda path: np.savetxt(path, upper.T, "%g", ","),
        "pandas": pd.DataFrame(matrix).to_csv,
        "no index": lambda path: pd.DataFrame(matrix).to_csv(path, index=False),
        "decimal comma": lambda path: pd.DataFrame(matrix).to_csv(path, sep=";", decimal=","),
        "a.npy": lambda path: np.save(path, matrix),
        "a.npz": lambda path: scipy.sparse.save_npz(path, scipy.sparse.coo_array(matrix)),
    }
    for name, writer in writers.items():
        writer(tmp_path / name)
        data = load_graph(tmp_path / name)
        assert (read_edges(data), data.n_vertices, data.directed) == (expected, n, False), name


def test_directory_of_parts_is_one_graph_unless_matrices(tmp_path, write_file):
    (
        write_file("1 2\n2 3\n", "part-0.txt"),
        write_file("3 4\n", "part-1.txt"),
        write_file("", "_SUCCESS"),
    )
    assert read_edges(load_graph(tmp_path)) == INTEGER_EDGES
    for name in ("part-0.txt", "part-1.txt"):
        np.savetxt(tmp_path / name, np.eye(6, k=1))
    with pytest.raises(nc.InputError, match="folders="):
        load_graph(tmp_path)


def test_report_counts_duplicates_loops_and_zero_weights(write_file):
    path = write_file("from,to,weight\na,b,1\nb,a,2\nc,c,1\nb,d,0\nb,e,3\n")
    report = nc.load(path, [("a", "b"), ("a", "z")], transform="binary").report
    assert (report.n_vertices, report.n_edges, report.only_in) == (6, ((2,), (2,)), (3, 1))
    assert (report.repeats[0], report.loops[0], report.below_threshold[0]) == ((1,), (1,), (1,))
    assert report.columns[0] == ('columns "from" and "to", weight "weight"',)


@pytest.mark.parametrize("directed", [False, True])
def test_unrecognized_header_is_ambiguous(write_file, directed):
    genes = [f"gene{first}{second}" for first in "abcdef" for second in "uvwxyz"]
    rows = "".join(f"{genes[index]},{genes[index + 1]}\n" for index in range(30))
    a, b = (write_file("cause,effect\n" + rows, name) for name in "ab")
    with pytest.raises(nc.InputError, match=r"'cause' and 'effect'.*header=True.*header=False"):
        nc.load(a, b, directed=directed)
    assert nc.load(a, b, header=True).n_edges == ((30,), (30,))
    assert nc.load(a, b, header=False).n_edges == ((31,), (31,))

    connected_header_path = write_file("cause,effect\n" + rows * 4 + "geneau,effect\n", "linked")
    assert nc.load(a, connected_header_path, directed=directed).n_edges == ((31,), (32,))
    similar_header_path = write_file("geneau1,geneau2\n" + rows + "g1,geneau\n", "alike")
    assert nc.load(similar_header_path, similar_header_path, directed=directed).n_edges == (
        (32,),
        (32,),
    )


@pytest.mark.parametrize(
    ("text", "line"),
    [("1,2\n#N/A,3\n3,4\n", 2), ("#REF!\t2\n2\t3\n", 1), ("from,to\r\n#DIV/0!,2\r\n2,3\r\n", 2)],
)
def test_spreadsheet_error_value_is_not_comment(write_file, text, line):
    with pytest.raises(nc.InputError, match=f"line {line}: .*spreadsheet error value"):
        load_graph(write_file(text))


@pytest.mark.parametrize("row", ["0,1", '"0","1"', "10000000000,20000000000"])
@pytest.mark.parametrize("index", [0, 3])
def test_edge_equal_to_numeric_header_is_retained(write_file, row, index):
    rows = ["5,6", "7,8", "9,10"]
    path = write_file("\n".join([row, *rows[:index], row, *rows[index:]]))
    assert nc.load(path, path, header=True).n_edges == ((4,), (4,))


def test_irregular_files_match_expected_cases(data_directory):
    cases_path = data_directory.parent / "inputs/cases.json"
    if not cases_path.exists():
        pytest.skip("inputs/cases.json does not exist beside NETCONTRAST_DATA")
    for case in json.loads(cases_path.read_text(encoding="utf-8")):
        path, options = cases_path.with_name(case["file"]), case.get("options", {})
        if "error_mentions" in case:
            with pytest.raises(nc.InputError) as error:
                nc.load(path, path, **options)
            assert all(word in str(error.value) for word in case["error_mentions"]), case
            continue
        try:
            data, error_message = nc.load(path, path, **options), None
        except nc.InputError as error:
            error_message = str(error)
        if error_message:
            assert case.get("or_refused", "no error is allowed") in error_message, case
            continue
        edges = {frozenset(map(str, edge)) for edge in read_edges(data)}
        assert len(edges) == len(case["edges"]), case
        assert case.get("any_labels") or edges == set(map(frozenset, case["edges"])), case
        assert data.n_vertices == case["vertices"], case
