"""Random graphs exported by other libraries are either read back exactly or rejected."""

import contextlib
import dataclasses

import igraph
import netcontrast as nc
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.io
import scipy.sparse

from tests.support.buffers import write_to_buffer
from tests.support.store import read_edges

LABEL_FORMATS = {
    "V": lambda index: f"V{index + 1}",
    "ROI": lambda index: f"ROI_{index + 1}",
    "node": lambda index: f"node{index + 1}",
    "from 0": lambda index: index,
    "from 1": lambda index: index + 1,
    "ids": lambda index: 1000 + 37 * index,
    "spaces": lambda index: f"{('left', 'right')[index % 2]} {chr(97 + index // 2)}x",
}


@dataclasses.dataclass
class ExampleGraph:
    matrix: np.ndarray
    names: list
    directed: bool
    weighted: bool
    order: np.ndarray

    @property
    def frame(self):
        return pd.DataFrame(self.matrix, self.names, self.names)

    @property
    def edge_indices(self):
        return np.argwhere(self.matrix if self.directed else np.triu(self.matrix))

    @property
    def edges(self):
        rows = [(self.names[i], self.names[j], self.matrix[i, j]) for i, j in self.edge_indices]
        table = pd.DataFrame(rows, columns=["source", "target", "weight"])
        return table.iloc[self.order[self.order < len(table)], : 2 + self.weighted]

    @property
    def graph(self):
        graph_class = nx.DiGraph if self.directed else nx.Graph
        return nx.from_pandas_edgelist(
            self.edges, edge_attr=self.weighted or None, create_using=graph_class
        )

    @property
    def igraph(self):
        return igraph.Graph.TupleList(
            self.edges.astype({"source": str, "target": str}).to_numpy().tolist(),
            self.directed,
            weights=self.weighted,
        )


def sample_example(seed):
    rng = np.random.default_rng(seed)
    n, directed = rng.choice([3, 4, 5, 6, 9, 14, 30]), rng.random() < 0.3
    weight_type = rng.choice(["none", "counts", "fractions"])
    weights = {
        "none": 1,
        "counts": rng.integers(1, 9, (n, n)),
        "fractions": rng.integers(1, 100, (n, n)) / 100,
    }[weight_type]
    matrix = (rng.random((n, n)) < rng.choice([0.15, 0.5])) | np.eye(n, k=1, dtype=bool)
    matrix[-1, 0], matrix[0, -1] = directed, not directed
    matrix = matrix * weights * (1 - np.eye(n, dtype=int))
    matrix = matrix if directed else np.triu(matrix) + np.triu(matrix).T
    make_label = LABEL_FORMATS[list(LABEL_FORMATS)[seed % len(LABEL_FORMATS)]]
    is_sorted = rng.random() < 0.5
    names = [
        make_label(index) for index in (range(n) if is_sorted else rng.permutation(n).tolist())
    ]
    return ExampleGraph(
        matrix,
        names,
        directed,
        weight_type != "none",
        np.arange(n * n) if is_sorted else rng.permutation(n * n),
    )


def write_with_networkx(writer, graph, **options):
    return write_to_buffer(lambda buffer: writer(graph, buffer, **options))


def write_with_igraph(graph, file_format, directory):
    graph.write(str(directory / f"graph.{file_format}"), file_format)
    return directory / f"graph.{file_format}"


def to_polars(frame):
    return pl.from_pandas(frame.rename(columns=str))


def rename_columns(table, *names):
    return table.set_axis(names[: table.shape[1]], axis=1)


def melt_matrix(frame):
    return frame.rename_axis(index="source", columns="target").stack().rename("weight")


#: Formats that must be read, unless the graph is too small to infer the schema.
COMMON_FORMATS = {
    "edge frame": lambda example: example.edges,
    "edge csv": lambda example: write_to_buffer(example.edges.to_csv),
    "edge tsv": lambda example: write_to_buffer(example.edges.to_csv, sep="\t", index=False),
    "edge semicolons": lambda example: write_to_buffer(
        example.edges.to_csv, sep=";", decimal=",", index=False
    ),
    "edge quoted": lambda example: write_to_buffer(example.edges.to_csv, quoting=1),
    "edge parquet": lambda example: write_to_buffer(example.edges.to_parquet),
    "edges backwards": lambda example: write_to_buffer(
        example.edges.iloc[:, ::-1].to_csv, index=False
    ),
    "edges in the index": lambda example: example.edges.set_index(["source", "target"]),
    "edges in parquet's index": lambda example: write_to_buffer(
        example.edges.set_index("source").to_parquet
    ),
    "edge records": lambda example: example.edges.to_records(index=False),
    "polars edges": lambda example: to_polars(example.edges),
    "polars lazy": lambda example: to_polars(example.edges).lazy(),
    "polars csv": lambda example: write_to_buffer(to_polars(example.edges).write_csv),
    "polars parquet": lambda example: write_to_buffer(to_polars(example.edges).write_parquet),
    "frame": lambda example: example.frame,
    "frame sorted": lambda example: example.frame.sort_index(),
    "frame sorted across": lambda example: example.frame.sort_index(axis=1),
    "frame with a label column": lambda example: example.frame.reset_index(names="region"),
    "frame melted": lambda example: melt_matrix(example.frame),
    "frame melted csv": lambda example: write_to_buffer(melt_matrix(example.frame).to_csv),
    "frame csv": lambda example: write_to_buffer(example.frame.to_csv),
    "frame csv sorted": lambda example: write_to_buffer(example.frame.sort_index().to_csv),
    "frame csv named corner": lambda example: write_to_buffer(
        example.frame.to_csv, sep="\t", index_label="node"
    ),
    "frame csv no corner": lambda example: write_to_buffer(example.frame.to_csv, index_label=False),
    "frame csv no index": lambda example: write_to_buffer(example.frame.to_csv, index=False),
    "frame csv no header": lambda example: write_to_buffer(example.frame.to_csv, header=False),
    "frame csv read again": lambda example: pd.read_csv(write_to_buffer(example.frame.to_csv)),
    "frame parquet": lambda example: write_to_buffer(example.frame.sort_index().to_parquet),
    "polars matrix": lambda example: to_polars(example.frame),
    "polars matrix csv": lambda example: write_to_buffer(to_polars(example.frame).write_csv),
    "networkx": lambda example: example.graph,
    "networkx view": lambda example: example.graph.edges(data=True),
    "networkx commas": lambda example: write_with_networkx(
        nx.write_edgelist, example.graph, delimiter=","
    ),
    "networkx bars": lambda example: write_with_networkx(
        nx.write_edgelist, example.graph, delimiter="|"
    ),
    "networkx graphml": lambda example: write_with_networkx(nx.write_graphml, example.graph),
    "networkx gexf": lambda example: write_with_networkx(nx.write_gexf, example.graph),
    "networkx gml": lambda example: write_with_networkx(nx.write_gml, example.graph),
    "igraph": lambda example: example.igraph,
}
#: Formats that may be rejected, but must not be misread.
UNUSUAL_FORMATS = {
    "edges bare": lambda example: write_to_buffer(example.edges.to_csv, index=False, header=False),
    "edges bare, with spaces": lambda example: write_to_buffer(
        example.edges.to_csv, sep=" ", index=False, header=False
    ),
    "edges bare, with an index": lambda example: write_to_buffer(
        example.edges.reset_index(drop=True).to_csv, header=False
    ),
    "edges of other names in a file": lambda example: write_to_buffer(
        rename_columns(example.edges, "One", "Other", "weight").to_csv, index=False
    ),
    "edges of other names": lambda example: rename_columns(example.edges, "one", "other", "weight"),
    "edges numbered, with an index": lambda example: write_to_buffer(
        rename_columns(example.edges, 0, 1, 2).to_csv
    ),
    "edges as tuples": lambda example: list(example.edges.itertuples(index=False)),
    "edges as lists": lambda example: example.edges.astype(object).to_numpy().tolist(),
    "edges as columns": lambda example: tuple(
        column.to_numpy() for _, column in example.edges.items()
    ),
    "frame without labels down": lambda example: example.frame.rename(columns=str).reset_index(
        drop=True
    ),
    "frame csv indexed again": lambda example: pd.read_csv(
        write_to_buffer(example.frame.sort_index().to_csv), index_col=0
    ),
    "frame stacked": lambda example: example.frame.stack(),
    "frame stacked csv": lambda example: write_to_buffer(example.frame.stack().to_csv),
    "frame crossed": lambda example: pd.crosstab(
        example.edges.source,
        example.edges.target,
        example.edges.get("weight", [1] * len(example.edges)),
        aggfunc="sum",
    ).fillna(0),
    "networkx spaces": lambda example: write_with_networkx(nx.write_edgelist, example.graph),
    "networkx weighted": lambda example: write_with_networkx(
        nx.write_weighted_edgelist, example.graph
    ),
    "networkx pajek": lambda example: write_with_networkx(nx.write_pajek, example.graph),
    "networkx adjacency list": lambda example: write_with_networkx(nx.write_adjlist, example.graph),
}
#: Formats that identify vertices by index. They must be read like the common formats.
UNLABELLED_FORMATS = {
    "array": lambda example: example.matrix,
    "lists": lambda example: example.matrix.tolist(),
    "savetxt": lambda example: write_to_buffer(np.savetxt, example.matrix),
    "savetxt commas": lambda example: write_to_buffer(
        np.savetxt, example.matrix, "%g", ",", header="simulated"
    ),
    "npy": lambda example: write_to_buffer(np.save, np.asfortranarray(example.matrix)),
    "npz": lambda example: write_to_buffer(np.savez_compressed, example.matrix),
    "sparse npz": lambda example: write_to_buffer(
        scipy.sparse.save_npz, scipy.sparse.csc_array(example.matrix)
    ),
    "mat": lambda example: write_to_buffer(
        scipy.io.savemat, {"W": example.matrix, "n": len(example.matrix)}
    ),
    "sparse mat": lambda example: write_to_buffer(
        scipy.io.savemat, {"W": scipy.sparse.csc_array(example.matrix * 1.0)}
    ),
    "bare frame": lambda example: pd.DataFrame(example.matrix),
    "bare frame csv": lambda example: write_to_buffer(pd.DataFrame(example.matrix).to_csv),
    "bare frame parquet": lambda example: write_to_buffer(pd.DataFrame(example.matrix).to_parquet),
}


def get_expected_edges(example, names, min_weight):
    edges = [
        (names[i], names[j]) for i, j in example.edge_indices if example.matrix[i, j] >= min_weight
    ]
    return set(edges) if example.directed else set(map(frozenset, edges))


def load_edges(source, example, **options):
    edges = read_edges(nc.load(source, [[]], directed=example.directed, **options))
    return edges if example.directed else set(map(frozenset, edges))


def assert_round_trip(export, example, names, must_read):
    for min_weight in (None, np.median(example.matrix[example.matrix > 0]))[: 1 + example.weighted]:
        options = {} if min_weight is None else {"threshold": min_weight}
        with contextlib.suppress(*([] if must_read else [nc.InputError])):
            assert load_edges(export(example), example, **options) == get_expected_edges(
                example, names, min_weight or 0
            )


SEEDS = range(14)


@pytest.mark.parametrize("export_format", [*COMMON_FORMATS, *UNUSUAL_FORMATS, *UNLABELLED_FORMATS])
def test_exported_graph_is_read_back_or_rejected(export_format):
    export = (COMMON_FORMATS | UNUSUAL_FORMATS | UNLABELLED_FORMATS)[export_format]
    for example in map(sample_example, SEEDS):
        names = range(len(example.names)) if export_format in UNLABELLED_FORMATS else example.names
        assert_round_trip(
            export,
            example,
            names,
            must_read=export_format not in UNUSUAL_FORMATS and len(example.names) > 6,
        )


@pytest.mark.parametrize("file_format", ["graphml", "gml", "ncol", "lgl", "pajek", "dot"])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_igraph_file_is_read_back_or_rejected(file_format, tmp_path):
    for example in map(sample_example, SEEDS):
        if file_format not in ("ncol", "lgl") or " " not in str(example.names[0]):
            assert_round_trip(
                lambda example: write_with_igraph(example.igraph, file_format, tmp_path),
                example,
                example.names,
                file_format in ("graphml", "gml"),
            )


MARKUP_LABELS = [
    "TP53",
    "a b",
    "R&D",
    "&amp;",
    "<x>",
    'say "x"',
    "Zoë",
    "東京",
    "#1",
    "[a]",
    "a'b",
]
MARKUP_WEIGHTS = [3e-05, 1e-05, 2.5e-07, -4e-06, 0.25, 1.0, 2.0, -3.0, 1e3]
MARKUP_WRITERS = [
    *(f"networkx {name}" for name in ("graphml", "gexf", "gml")),
    *(f"networkx {name} with numeric ids" for name in ("graphml", "gexf")),
    *(f"igraph {name}" for name in ("graphml", "gml")),
]


def sample_multigraph(rng):
    """Returns a graph with shuffled nodes, parallel edges, self-loops and isolated vertices."""
    graph = nx.MultiDiGraph() if rng.random() < 0.5 else nx.MultiGraph()
    graph.add_nodes_from(rng.permutation(MARKUP_LABELS).tolist())
    for source, target in rng.choice(MARKUP_LABELS[1:], (30, 2)).tolist():
        graph.add_edge(source, target, weight=float(rng.choice(MARKUP_WEIGHTS)))
    return graph


def write_markup(graph, writer, directory):
    library, file_format, *numeric_ids = writer.split()
    if library == "igraph":
        converted = igraph.Graph.from_networkx(graph, vertex_attr_hashable="name")
        del converted.es["_nx_multiedge_key"]
        return write_with_igraph(converted, file_format, directory)
    if numeric_ids:
        graph = nx.convert_node_labels_to_integers(graph, 80, label_attribute="label")
    return write_with_networkx(getattr(nx, f"write_{file_format}"), graph)


@pytest.mark.parametrize("writer", MARKUP_WRITERS)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_markup_preserves_labels_weights_and_direction(writer, tmp_path):
    for seed in SEEDS:
        graph = sample_multigraph(np.random.default_rng(seed))
        report = nc.load(write_markup(graph, writer, tmp_path), graph, repeats="max").report
        assert (report.identical, report.only_in) == (1, (0, 0))
        assert (report.n_vertices, report.directed) == (len(MARKUP_LABELS), graph.is_directed())
        assert (report.repeats[0], report.loops[0]) == (report.repeats[1], report.loops[1])
