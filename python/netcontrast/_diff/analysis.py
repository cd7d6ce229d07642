"""The public `diff` function."""

from typing import Unpack

from .._data import Data, as_collection
from .._data.load import validate_collection
from .._data.reader import read_graphs
from .._data.validation import check_aligned
from .._errors import InputError
from .._io.options import ColumnSelector, LoadOptions
from .._resources import log_phase
from .._types import GraphInput
from . import columns, tables
from .graph_pair import GraphPair
from .result import Diff


@log_phase("diff")
def diff(
    old: GraphInput | Data,
    new: GraphInput | Data | None = None,
    edge_type: ColumnSelector | None = None,
    **options: Unpack[LoadOptions],
) -> Diff:
    """Count and list the edges that differ between two graphs. This is not a statistical test.

    As in `load`, edge lists are undirected unless `directed=True`, duplicate edges are merged and
    self-loops are dropped. Weights are compared exactly, as float64.

    Parameters
    ----------
    old, new
        One graph each, in any form that `load` accepts. Without `new`, `old` must hold exactly two
        graphs, and may be the result of `load`.
    edge_type : str or int, optional
        The column of edge types, by name or zero-based index. The type is part of an edge's
        identity, so an edge whose type differs is one removed edge and one added edge.
    **options
        The options of `load`, except `table`, `unit` and `aligned`.

    Returns
    -------
    Diff
        The counts, with methods that list the edges and the vertices that changed most.

    Examples
    --------
    >>> import netcontrast as nc
    >>> result = nc.diff([(1, 2), (2, 3), (3, 4)], [(2, 1), (2, 3), (4, 5)])
    >>> result.n_added, result.n_removed, result.n_common, result.jaccard
    (1, 1, 2, 0.5)
    >>> result.table("removed")
    {'source': [3], 'target': [4]}
    """
    _check_arguments(old, new, edge_type, options)
    try:
        graphs = _load_pair(old, new, edge_type, options)
    except InputError as error:
        raise _translate_error(error, is_typed=edge_type is not None) from None
    totals = graphs.counts.sum(axis=0, keepdims=True)
    removed_count, added_count, changed_count, unchanged_count = totals[0].tolist()
    common_count = changed_count + unchanged_count
    return Diff(
        n_old=common_count + removed_count,
        n_new=common_count + added_count,
        n_added=added_count,
        n_removed=removed_count,
        n_changed=changed_count,
        n_common=common_count,
        jaccard=float(tables.compute_jaccard(totals)[0]),
        edge_type_table=None
        if edge_type is None
        else columns.convert_to_lists(tables.iterate_batches(graphs, "edge_types", None)),
        report=graphs.report,
        _graphs=graphs,
    )


def _check_arguments(old: object, new: object, edge_type: object, options: LoadOptions) -> None:
    check_aligned(options.get("aligned") is not False)
    for name in ("table", "unit"):
        if options.get(name) is not None:
            raise InputError(f"{name} must be None, because diff has no groups of graphs")
    if edge_type is None:
        return
    if new is None or isinstance(old, Data):
        raise InputError(
            f"edge_type={edge_type!r} requires old and new to be two tables that are not yet loaded"
        )
    if options.get("graph_id") is not None:
        raise InputError(
            f"pass edge_type or graph_id, not both; got edge_type={edge_type!r} and "
            f"graph_id={options['graph_id']!r}"
        )


def _load_pair(
    old: GraphInput | Data,
    new: GraphInput | Data | None,
    edge_type: ColumnSelector | None,
    options: LoadOptions,
) -> GraphPair:
    if isinstance(old, Data):
        return GraphPair(as_collection(old, new, options)._load_result)
    # To `load`, an empty list is a group with no graphs.
    old, new = ([[]] if isinstance(graph, list) and not graph else graph for graph in (old, new))
    if edge_type is not None:
        options = {**options, "graph_id": edge_type}
    load_result = read_graphs(old, new, options, allows_disjoint=True)
    return validate_collection(GraphPair(load_result, is_typed=edge_type is not None))


def _translate_error(error: InputError, is_typed: bool) -> InputError:
    """Rewrites an error of `load` in terms of the options that `diff` has."""
    id_option = "edge_type" if is_typed else "graph_id"
    hints = [
        hint._replace(option=hint.option.replace("graph_id", id_option))
        for hint in error.remedies
        if hint.option not in ("aligned", "by", "table", "unit")
    ]
    return InputError(error.message.replace("graph_id", id_option), hints, error.kind)
