"""Reads networkx and igraph graphs."""

import itertools
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import _core
from .._errors import Hint, InputError
from .._types import BoolArray, FloatArray, IntArray
from .columns import to_labels, to_weights
from .options import ReadOptions
from .sources import EdgeListSource


def get_weight_attribute(options: ReadOptions) -> str | None:
    if options.weight is False:
        return None
    if options.weight is None or options.weight is True:
        return "weight"
    if not isinstance(options.weight, str):
        raise InputError(
            f"weight must be an edge attribute name for a graph object; got {options.weight!r}"
        )
    return options.weight


def convert_weights(
    values: list[Any], attribute: str | None, options: ReadOptions
) -> FloatArray | None:
    """Converts attribute values to weights. `None` becomes 1 unless an option requires weights."""
    missing_count = sum(value is None for value in values) if attribute else 0
    requires_weights = options.weight is not None or (
        options.filters_by_weight and options.repeats != "sum"
    )
    if missing_count and requires_weights:
        if missing_count == len(values) or not options.missing:
            raise InputError(
                f"every edge must have the weight attribute; {missing_count:,} edges have no "
                f"attribute {attribute!r}",
                [Hint("weight", when="to select another attribute")]
                + [Hint("missing", '"drop"', "to exclude their vertex pairs")]
                * (missing_count < len(values)),
                "missing",
            )
        return to_weights(values)
    if attribute is None or missing_count == len(values):
        return None
    return to_weights(
        [1 if value is None else value for value in values] if missing_count else values
    )


def extract_weights(
    attributes: Sequence[Mapping[str, Any]], options: ReadOptions
) -> FloatArray | None:
    attribute = get_weight_attribute(options)
    return convert_weights(
        [edge_attributes.get(attribute) for edge_attributes in attributes] if attribute else [],
        attribute,
        options,
    )


def orient_bipartite_edges(
    edges: EdgeListSource, nodes: Any, vertex_sets: Sequence[Any]
) -> EdgeListSource:
    """Orients each edge from the first vertex set to the second, according to `vertex_sets`."""
    endpoints: IntArray = np.array(edges.endpoints)
    in_second_set: BoolArray = np.array(vertex_sets, bool)
    if None not in vertex_sets:
        is_reversed: BoolArray = in_second_set[endpoints[0]]
        endpoints[:, is_reversed] = endpoints[::-1, is_reversed]
    if not edges.directed:
        attribute = "vertex attribute 'bipartite' (networkx) or 'type' (igraph)"
        if None in vertex_sets:
            missing_count = sum(vertex_set is None for vertex_set in vertex_sets)
            raise InputError(
                f"bipartite=True requires the {attribute} to define the two vertex sets; "
                f"got {missing_count:,} vertices without it"
            )
        if invalid_count := (in_second_set[endpoints[0]] | ~in_second_set[endpoints[1]]).sum():
            raise InputError(
                "bipartite=True requires every edge to join the two vertex sets given by the "
                f"{attribute}; got {invalid_count:,} edges within one set"
            )
    labels = np.fromiter(nodes, object, len(nodes))
    return EdgeListSource(
        (to_labels(labels[endpoints[0]]), to_labels(labels[endpoints[1]])),
        edges.weights,
        edges.layout,
        unused_columns=edges.unused_columns,
    )


def _list_unused_attributes(
    first_edge: Mapping[Any, Any], attribute: str | None
) -> tuple[str, ...]:
    """Returns the unused numeric attributes of one edge. Scanning all edges would be slow."""
    return tuple(
        str(name)
        for name, value in (first_edge.items() if attribute else ())
        if isinstance(value, numbers.Real) and name != attribute
    )


def read_networkx(graph: Any, options: ReadOptions) -> EdgeListSource:
    attribute = get_weight_attribute(options)
    # A list with one tuple per vertex would trigger garbage collections that scan the whole graph.
    adjacency, directed = dict(graph.adjacency()), graph.is_directed()
    sources, targets, values = _core.extract_adjacency_edges(
        adjacency, directed, graph.is_multigraph(), attribute
    )
    weights = None
    if values or options.filters_by_weight or options.weight:
        weights = convert_weights(values or [None] * len(sources), attribute, options)
    first_edge: Any = next(
        (data for neighbors in adjacency.values() for data in neighbors.values()), {}
    )
    if graph.is_multigraph():
        first_edge = next(iter(first_edge.values()), {})
    edges = EdgeListSource(
        (sources, targets),
        weights,
        "networkx",
        to_labels(list(adjacency)),
        directed,
        unused_columns=_list_unused_attributes(first_edge, attribute),
    )
    if options.bipartite:
        return orient_bipartite_edges(
            edges, list(adjacency), [graph.nodes[node].get("bipartite") for node in adjacency]
        )
    return edges


def read_igraph(graph: Any, options: ReadOptions) -> EdgeListSource:
    attribute = get_weight_attribute(options)
    edge_count, vertex_attributes = graph.ecount(), graph.vs.attributes()
    endpoints = np.fromiter(
        itertools.chain.from_iterable(graph.get_edgelist()), np.int64, 2 * edge_count
    )
    nodes = graph.vs["name"] if "name" in vertex_attributes else np.arange(graph.vcount())
    weights = None
    if attribute in graph.es.attributes():
        weights = convert_weights(graph.es[attribute], attribute, options)
    elif options.filters_by_weight or options.weight:
        weights = convert_weights([None] * edge_count, attribute, options)
    first_edge = graph.es[0].attributes() if edge_count else {}
    edges = EdgeListSource(
        (endpoints[::2], endpoints[1::2]),
        weights,
        "igraph",
        to_labels(nodes),
        graph.is_directed(),
        unused_columns=_list_unused_attributes(first_edge, attribute),
    )
    if options.bipartite:
        return orient_bipartite_edges(
            edges, nodes, graph.vs["type"] if "type" in vertex_attributes else [None] * len(nodes)
        )
    return edges
