"""Reads GraphML, GEXF and GML files: selects the vertex labels, the weights and the direction."""

import array
import collections
import itertools
import math
import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .. import _core
from .._errors import Hint, InputError
from . import graph_objects, markup_parsers
from .columns import to_labels
from .libraries import wrap_library_errors
from .markup_parsers import Attributes, Edge, Graph, Node, Record
from .memory import read_within_limit
from .options import ReadOptions
from .sources import EdgeListSource

#: The name and the parser of each format.
FORMATS = {
    "graphml": ("GraphML", markup_parsers.parse_graphml),
    "gexf": ("GEXF", markup_parsers.parse_gexf),
    "gml": ("GML", markup_parsers.parse_gml),
}
#: The memory that reading takes, as a multiple of the size of the text.
_MEMORY_FACTOR = 3
#: Ids that a program assigns on export: `7`, `n7`, or `n0::n7` in a nested graph.
_GENERATED_ID = re.compile(r"-?\d+|n\d+(::?n\d+)*")
#: In order of precedence. igraph keeps the ids of a file that it has read in the attribute `id`.
_LABEL_ATTRIBUTES = "label", "Label", "name", "Name", "id"
_EDGE_ID_ATTRIBUTES = "id", "key", "networkx_key"


def _parse_number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _parse_weight(edge: Edge, text: str | None) -> float | None:
    if text is None:
        return None
    if (weight := _parse_number(text)) is not None:
        return weight
    if text.lower() in ("true", "false"):
        return float(text.lower() == "true")
    if text in _core.MISSING_MARKERS:
        return math.nan
    raise InputError(
        f"the weight of the edge ({edge.source!r}, {edge.target!r}) must be one number; "
        f"got {text[:40]!r}",
        [Hint("weight", "False", "to ignore the weights")],
    )


class _GraphBuilder:
    """Collects records, and keeps only the attributes that may be used."""

    def __init__(self, records: Iterable[Record], options: ReadOptions) -> None:
        self._weight_attribute = graph_objects.get_weight_attribute(options)
        self.node_indices: dict[str, int] = collections.defaultdict(itertools.count().__next__)
        #: The values of each node attribute, by node index.
        self.node_attributes: dict[str, dict[int, str]] = collections.defaultdict(dict)
        self.graphs: list[Graph] = []
        #: The source and the target of each edge, interleaved.
        self.endpoints = array.array("q")
        self.directions: list[bool | None] = []
        self.weights: list[float | None] = []
        #: For each edge attribute other than the weight, whether all its values are numbers.
        self.is_numeric = dict.fromkeys(_EDGE_ID_ATTRIBUTES, False)
        kept_names = {*_LABEL_ATTRIBUTES, "bipartite", "type", *(options.columns or ())}
        for record in records:
            if isinstance(record, Edge):
                self._add_edge(record)
            elif isinstance(record, Node):
                self._add_node(record, kept_names)
            else:
                self.graphs.append(record)

    def _add_node(self, node: Node, kept_names: set[Any]) -> None:
        index = self.node_indices[node.id]
        for name in kept_names & node.attributes.keys():
            value = node.attributes[name]
            if (first_value := self.node_attributes[name].setdefault(index, value)) != value:
                raise InputError(
                    f"node ids must be unique; got {node.id!r} with the {name} {first_value!r} "
                    f"and {value!r}"
                )

    def _add_edge(self, edge: Edge) -> None:
        self.endpoints.extend((self.node_indices[edge.source], self.node_indices[edge.target]))
        self.directions.append(edge.directed)
        attributes: Attributes = edge.attributes
        if (name := self._weight_attribute) is not None:
            name = "Weight" if name == "weight" and name not in attributes else name
            self.weights.append(_parse_weight(edge, attributes.pop(name, None)))
        for name, text in attributes.items():
            if self.is_numeric.get(name, True):
                self.is_numeric[name] = _parse_number(text) is not None

    def get_node_values(self, name: str) -> list[str | None]:
        return list(map(self.node_attributes[name].get, range(len(self.node_indices))))


def _select_labels(graph: _GraphBuilder, options: ReadOptions) -> tuple[str, list[Any]]:
    """Returns the name of the attribute that identifies the vertices, and its values."""
    ids = list(graph.node_indices)
    if options.columns and options.columns[0] == options.columns[1]:
        name = options.columns[0]
        labels: list[Any] = ids if name == "id" else graph.get_node_values(name)
        if missing_count := labels.count(None):
            raise InputError(
                f"columns must name an attribute of every node; {missing_count:,} nodes have no "
                f"attribute {name!r}"
            )
        return name, labels
    if not all(map(_GENERATED_ID.fullmatch, ids)):
        return "id", ids
    counts = {name: len(set(graph.node_attributes[name].values())) for name in _LABEL_ATTRIBUTES}
    name = max(counts, key=counts.__getitem__)
    labels = graph.get_node_values(name)
    if counts[name] == len(ids):
        return name, labels
    # An attribute with few distinct values is a class, such as a community, and not a name.
    if counts[name] <= (len(ids) + 1) // 2:
        return "id", ids
    hints = [Hint("columns", '("id", "id")', "if the ids identify the vertices in every file")]
    if None in labels:
        problem = f"the node {ids[labels.index(None)]!r} has none"
    else:
        problem = f"several nodes have {collections.Counter(labels).most_common(1)[0][0]!r}"
        hints.append(Hint("columns", f'("{name}", "{name}")', "to merge such nodes"))
    raise InputError(
        f"the node ids are numbers that may differ between exports, so each node must have a "
        f"unique {name}; {problem}",
        hints,
        "ambiguous",
    )


def _get_vertex_sets(graph: _GraphBuilder) -> list[bool | None]:
    """Returns whether each node is in the second set of a bipartite graph, if that is declared."""
    name = "bipartite" if graph.node_attributes["bipartite"] else "type"
    flags = {"0": False, "0.0": False, "false": False, "1": True, "1.0": True, "true": True}
    return [flags.get(str(value).lower()) for value in graph.get_node_values(name)]


def read_markup(
    file_format: str, read: Callable[[int], bytes], options: ReadOptions
) -> EdgeListSource:
    format_name, parse = FORMATS[file_format]
    with wrap_library_errors(f"the {format_name} file"):
        graph = _GraphBuilder(parse(read_within_limit(read, options, _MEMORY_FACTOR)), options)
    if len(graph.graphs) != 1:
        raise InputError(
            f"a {format_name} file must contain one top-level graph; got {len(graph.graphs)} "
            "(save each graph to a separate file)",
            kind="unsupported",
        )
    label_name, labels = _select_labels(graph, options)
    values = graph.weights
    weight_attribute = graph_objects.get_weight_attribute(options)
    if file_format == "gexf" and weight_attribute == "weight" and values.count(None) < len(values):
        # GEXF's default weight is 1, which Gephi omits.
        values = [1 if value is None else value for value in values]
    weights = graph_objects.convert_weights(values, weight_attribute, options)

    endpoints = np.array(graph.endpoints, np.int64).reshape(-1, 2)
    default = graph.graphs[0].directed
    is_arc = np.array([default if flag is None else flag for flag in graph.directions], bool)
    directed = bool(is_arc.any()) if len(is_arc) else default
    if directed:
        # In a mixed graph, each undirected edge becomes two arcs.
        is_reversed = ~is_arc & (endpoints[:, 0] != endpoints[:, 1])
        endpoints = np.concatenate([endpoints, endpoints[is_reversed, ::-1]])
        weights = None if weights is None else np.concatenate([weights, weights[is_reversed]])
    edges = EdgeListSource(
        (endpoints[:, 0], endpoints[:, 1]),
        weights,
        f"{format_name}, vertices by {label_name}",
        to_labels(labels),
        directed,
        unused_columns=tuple(
            name for name, is_numeric in graph.is_numeric.items() if is_numeric and weight_attribute
        ),
    )
    if options.bipartite:
        return graph_objects.orient_bipartite_edges(edges, labels, _get_vertex_sets(graph))
    return edges
