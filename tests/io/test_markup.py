"""GraphML, GEXF and GML files, as programs other than networkx write them."""

import bz2
import gzip
import io
import tracemalloc

import igraph
import netcontrast as nc
import networkx as nx
import pytest


def make_graphml(body, keys="", direction="undirected"):
    text = f'{keys}<graph edgedefault="{direction}">{body}</graph>'
    return io.BytesIO(
        f'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{text}</graphml>'.encode()
    )


def make_gexf(body, namespace="http://gexf.net/1.3"):
    return io.BytesIO(f'<gexf xmlns="{namespace}"><graph>{body}</graph></gexf>'.encode())


def make_gml(body, encoding="utf-8"):
    return io.BytesIO(f'Creator "test"\ngraph [\n{body}\n]'.encode(encoding))


def make_gml_path(labels):
    nodes = "".join(f'node [ id {index} label "{label}" ]' for index, label in enumerate(labels))
    edges = (f"edge [ source {index} target {index + 1} ]" for index in range(len(labels) - 1))
    return make_gml(nodes + "".join(edges))


def assert_loads_as(source, edges, graph_class=nx.Graph, **options):
    expected = graph_class()
    expected.add_weighted_edges_from(edges)
    report = nc.load(source, expected, **options).report
    assert (report.identical, report.directed) == (1, expected.is_directed())


@pytest.mark.parametrize("text", ["3e-05", "1E3", "-2e+2", "+.5", "7.", '"0.25"'])
def test_gml_number_is_read_exactly(text):
    source = make_gml(f"edge [ source 1 target 2 weight {text}] edge [source 2 target 3 weight 9]")
    assert_loads_as(source, [(1, 2, float(text.strip('"'))), (2, 3, 9)])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1"])
def test_gml_comments_nested_lists_and_late_direction(encoding):
    body = """# node [ id 9 ]
        node [ id 1 label "é ] #" graphics [ label "x" ] ] node [ id 2 label "a&amp;b&copy" ]
        edge [ source 2 target 1 weight 2 graphics [ weight 5 ] ] directed 1"""
    assert_loads_as(make_gml(body, encoding), [("a&b&copy", "é ] #", 2)], nx.DiGraph)


def test_gml_duplicate_edges_are_counted():
    report = nc.load(make_gml("edge [ source 1 target 2 ] edge [ source 2 target 1 ]")).report
    assert (report.n_edges, report.repeats) == (((1,),), ((1,),))


def test_unused_numeric_attributes_are_reported():
    graph = nx.MultiGraph([(1, 2, {"score": 4, "kind": "x"}), (2, 3, {"score": 5, "kind": "y"})])
    sources = [graph, igraph.Graph([(1, 2)], edge_attrs={"score": [4], "kind": ["x"]})]
    for write in nx.write_gml, nx.write_graphml, nx.write_gexf:
        write(graph, file := io.BytesIO())
        sources.append(io.BytesIO(file.getvalue()))
        assert_loads_as(io.BytesIO(file.getvalue()), [(1, 2, 1), (2, 3, 1)], weight=False)
        assert not nc.load(io.BytesIO(file.getvalue()), weight="score").report.unused_columns
    assert [nc.load(source).report.unused_columns for source in sources] == [("score",)] * 5


@pytest.mark.parametrize("domain", ['for="edge"', 'for="all"', ""])
def test_graphml_default_applies_to_edges_without_data(domain):
    keys = f'<key id="k" {domain} attr.name="Weight"><default>0.5</default></key>'
    body = '<edge source="a" target="b"/><edge source="b" target="c"><data key="k">4</data></edge>'
    assert_loads_as(make_graphml(body, keys), [("a", "b", 0.5), ("b", "c", 4)])


def test_graphml_nested_graph_keeps_its_edges_and_direction():
    inner = '<graph edgedefault="undirected"><edge source="b" target="c"/></graph>'
    body = f'<node id="a">{inner}</node><edge source="a" target="b"/>'
    expected = [("a", "b", 1), ("b", "c", 1), ("c", "b", 1)]
    assert_loads_as(make_graphml(body, direction="directed"), expected, nx.DiGraph, weight=False)


def test_graphml_labels_are_read_from_yed_graphics():
    shape = '<y:ShapeNode xmlns:y="urn:y"><y:NodeLabel>{}<y:Model/></y:NodeLabel></y:ShapeNode>'
    nodes = "".join(
        f'<node id="{node_id}"><data key="d6">{shape.format(label)}</data></node>'
        for node_id, label in [("n0", "x"), ("n1::n0", "y")]
    )
    assert nc.load(make_graphml(nodes + '<edge source="n0" target="n1::n0"/>')).labels == ("x", "y")


@pytest.mark.parametrize(
    "namespace", ["", "http://www.gexf.net/1.1draft", "http://www.gexf.net/1.3", "urn:future"]
)
def test_gexf_is_read_in_any_namespace(namespace):
    body = """<nodes><node id="5" label="a"><nodes><node id="3" label="b"/></nodes></node>
        <node id="4" label="c"/></nodes>
        <edges><edge source="5" target="3" weight="2e1"/><edge source="3" target="4"/></edges>"""
    assert_loads_as(make_gexf(body, namespace), [("a", "b", 20), ("b", "c", 1)], weight=True)


def test_gexf_attribute_default_and_edge_types():
    body = """<attributes class="edge"><attribute id="0" title="w"><default>3</default></attribute>
        </attributes><edges><edge source="a" target="b" type="mutual"/>
        <edge source="b" target="c" type="directed">
        <attvalues><attvalue for="0" value="5"/></attvalues></edge></edges>"""
    expected = nx.DiGraph([("a", "b", {"w": 3}), ("b", "a", {"w": 3}), ("b", "c", {"w": 5})])
    assert nc.load(make_gexf(body), expected, weight="w").report.identical == 1


def test_text_ids_take_precedence_over_labels():
    body = '<node id="a" label="x"/><node id="b" label="y"/><edge source="a" target="b"/>'
    assert nc.load(make_gexf(body)).labels == ("a", "b")
    assert nc.load(make_gexf(body), columns=("label", "label")).labels == ("x", "y")


def test_class_labels_do_not_replace_ids():
    assert nc.load(make_gml_path("ababa")).labels == (0, 1, 2, 3, 4)


@pytest.mark.parametrize(
    ("labels", "message"), [("abcda", "several nodes have 'a'"), ([*"abcd", ""], "'4' has none")]
)
def test_incomplete_labels_are_ambiguous(labels, message):
    with pytest.raises(nc.InputError, match=message + r'.*columns=\("id", "id"\)'):
        nc.load(make_gml_path(labels))
    assert nc.load(make_gml_path(labels), columns=("id", "id")).labels == (0, 1, 2, 3, 4)


@pytest.mark.parametrize("write", [nx.write_gml, nx.write_graphml, nx.write_gexf])
def test_bipartite_attribute_is_read(write):
    graph = nx.davis_southern_women_graph()
    graph.graph.clear()
    write(graph, file := io.BytesIO())
    assert nc.load(io.BytesIO(file.getvalue()), graph, bipartite=True).report.identical == 1


INVALID_FILES = {
    "one top-level graph; got 2": lambda: make_graphml("</graph><graph>"),
    "GML file must contain one top-level": lambda: make_gml("] graph ["),
    "hyperedge": lambda: make_graphml("<hyperedge/>"),
    "cannot read the GraphML file": lambda: make_graphml("<node>"),
    "every edge must have 'target'": lambda: make_gexf('<edge source="a"/>'),
    "truncated": lambda: make_gml("node [ id 1"),
    "line 3: expected a GML key": lambda: make_gml("node [ id ]"),
    "must be one number": lambda: make_gml("edge [ source 1 target 2 weight 1 weight 2 ]"),
    "must be unique": lambda: make_gml('node [ id 1 label "a" ] node [ id 1 label "b" ]'),
    "entity": lambda: io.BytesIO(b'<!DOCTYPE gexf [<!ENTITY a "b">]><gexf/>'),
}


@pytest.mark.parametrize("message", INVALID_FILES)
def test_invalid_file_is_rejected(message):
    with pytest.raises(nc.InputError, match=message):
        nc.load(INVALID_FILES[message]())


@pytest.mark.parametrize(("extension", "module"), [("gz", gzip), ("bz2", bz2)])
def test_compressed_markup_is_subject_to_memory_limit(extension, module, tmp_path):
    content = make_graphml('<edge source="a" target="b"/>').read() + b"\n" * (20 << 20)
    (path := tmp_path / f"g.graphml.{extension}").write_bytes(module.compress(content, 1))
    tracemalloc.start()
    try:
        with pytest.raises(nc.InputError, match="memory_limit") as error:
            nc.load(path, memory_limit=16 << 20)
        assert tracemalloc.get_traced_memory()[1] < 16 << 20
    finally:
        tracemalloc.stop()
    assert nc.load(path, memory_limit=int(error.value.remedies[0].value)).n_edges == ((1,),)
