"""The descriptors of each graph: summaries of its structure that ignore vertex labels."""

from collections.abc import Callable, Iterable

import numpy as np

from ... import _core
from ..._data import GraphCollection
from ..._errors import Hint, InputError
from ..._types import FloatArray

type Transform = Callable[[FloatArray], FloatArray]

#: The client memory per edge and per mask word of edges that are fetched from a cluster.
_GATHERED_BYTES_PER_WORD = 16


def _take_log(values: FloatArray) -> FloatArray:
    """A zero, as of an empty graph, counts as half the smallest positive value."""
    return np.log(np.maximum(values, values.min(where=values > 0, initial=values.max() or 1) / 2))


def _assign_transform(transform: Transform, *names: str) -> dict[str, Transform]:
    return dict.fromkeys(names, transform)


#: The descriptors of each family, with the transform that stabilises each one's variance.
DESCRIPTOR_FAMILIES: dict[str, dict[str, Transform]] = {
    "size": _assign_transform(_take_log, "vertex_count", "mean_degree"),
    "degree": _assign_transform(
        np.asarray, "log_degree_mean", "log_degree_sd", "log_degree_assortativity"
    )
    | _assign_transform(np.log1p, "max_degree")
    | _assign_transform(np.asarray, "leaf_fraction"),
    "triangle": _assign_transform(
        np.asarray, "transitivity", "mean_clustering", "mean_edge_clustering"
    )
    | _assign_transform(np.sqrt, *(f"triangles_{count}_fraction" for count in (1, 2, 3)))
    | _assign_transform(np.sqrt, "simplicial_fraction")
    | _assign_transform(np.sqrt, *(f"{kind}_edge_fraction" for kind in ("nested", "twin", "weak"))),
    "cycle": _assign_transform(
        np.sqrt, *(f"cycle_{size}_fraction" for size in (4, 5, 6, "7_plus", "4_plus"))
    )
    | _assign_transform(np.sqrt, "bridge_fraction"),
    "distance": _assign_transform(
        _take_log, "mean_distance", "diameter", "global_efficiency", "component_count"
    )
    | _assign_transform(np.asarray, "distance_cv"),
    "core": _assign_transform(np.log1p, "max_core", "mean_core")
    | _assign_transform(np.asarray, "log_core_sd"),
    "walk": _assign_transform(np.asarray, *(f"return_probability_{steps}" for steps in (2, 3, 4))),
}
FAMILY_BY_DESCRIPTOR = {
    name: family for family, names in DESCRIPTOR_FAMILIES.items() for name in names
}


def _check_labels_unused(graphs: GraphCollection) -> None:
    """Raise if a load option matched the vertices of unaligned graphs by label."""
    report, prefix = graphs.report, "aligned=False ignores vertex labels, but"
    if report.unshared_vertices:
        raise InputError(f'{prefix} vertices="shared" selects by label', [Hint("vertices", "None")])
    if report.missing_pairs:
        raise InputError(
            f'{prefix} missing="drop" excluded {report.missing_pairs:,} vertex pairs from all '
            "graphs by label; remove the rows that have a missing weight"
        )
    if graphs.options.density and min(graphs.count_vertices_by_graph()) < graphs.n_vertices:
        raise InputError(
            f"{prefix} density is a fraction of the pairs of all {graphs.n_vertices:,} labels",
            [Hint("threshold", when="instead")],
        )


def gather_graphs(graphs: GraphCollection) -> tuple[_core.EdgeStore, list[tuple[int, int]]]:
    """Return a store of all edges in this process, and each graph's vertex and edge counts."""
    vertex_counts = [graphs.n_vertices] * graphs.graph_count
    if not graphs.aligned:
        _check_labels_unused(graphs)
        vertex_counts = graphs.count_vertices_by_graph()
    store = graphs.store
    if store.store_size:
        word_count = 2 + (1 + graphs.directed) * graphs.graph_count // 64
        byte_count = _GATHERED_BYTES_PER_WORD * word_count * store.store_size.max_pair_count
        store.check_memory("fetching the edges for descriptors", byte_count)
    sizes = list(zip(vertex_counts, graphs.edge_counts.tolist(), strict=True))
    return store.gather().local, sizes


def compute_descriptor_columns(
    graphs: GraphCollection, families: Iterable[str]
) -> dict[str, FloatArray]:
    """Return each descriptor in `families`, untransformed, with one value per graph."""
    columns = _core.compute_descriptors(*gather_graphs(graphs), list(families))
    return {name: columns[name] for name in FAMILY_BY_DESCRIPTOR if name in columns}
