"""The entry points that convert the user's arguments to loaded graphs."""

from typing import Any, Unpack

from .. import _validation
from .._errors import Hint, InputError
from .._io import groups, metadata_tables, path_keys, path_templates, urls
from .._io.metadata_tables import MetadataTable
from .._io.options import LoadOptions
from .._output.result import pluralize
from .._types import GraphInput
from . import partitions, validation
from .collection import GraphCollection
from .data import Data
from .reader import read_graphs


def load(a: GraphInput, b: GraphInput | None = None, **options: Unpack[LoadOptions]) -> Data:
    """Read graphs once, for use in several analyses.

    Parameters
    ----------
    a, b
        One graph, or a sequence of graphs. A graph is a path, an open binary file, a matrix, an
        edge array of shape (E, 2) or (2, E), a list of pairs, a data frame, a `pyarrow.dataset`, a
        networkx or igraph graph, or an iterator of chunks of edges. A path may be a glob pattern.
        Vertices are matched by label. Without `b`, the graphs form one ordered collection with no
        groups.
    table
        A data frame, a dict of columns, or a CSV or TSV file, with one row per graph. If `a` is a
        path template containing `{column}`, it is expanded to one path per row. Otherwise rows are
        matched to files by the values that the paths contain, or else by position. With
        `graph_id`, they are matched by the column of that name.
    aligned
        `False` declares that the graphs have different vertex sets, so that labels and matrix sizes
        need not match. Only `compare`, `compute_descriptors` and `plot` accept such graphs.
    directed
        By default, edge lists are undirected, and the direction of matrices and graph objects is
        inferred from the input.
    vertices
        The number of vertices, or all their labels, including isolated vertices. The labels also
        apply to the rows of an unlabelled matrix. `"shared"` keeps only the vertices that occur in
        both groups or, without groups, in every graph.
    bipartite
        Whether the two endpoint columns are separate vertex sets, so that 7 in one differs from 7
        in the other. The labels are then `"source:7"` and `"target:7"`.
    folders
        How to read a directory: as the `"parts"` of one edge list, or as `"graphs"`, one per file.
    format, header, columns
        Override the inferred layout of a table: `"edgelist"` or `"matrix"`, whether the first row
        is a header, and the names or zero-based indices of the two endpoint columns. In GraphML,
        GEXF and GML with generated node ids, a unique `label` or `name` attribute gives the vertex
        labels; `columns=("id", "id")` selects the ids instead.
    weight
        The column or edge attribute that holds the weights. `True` selects the column after the
        endpoints, and `False` ignores weights. A weight of zero means that the edge is absent.
    time, every, time_format
        Split an event log into time windows. Each window is a graph, even if it is empty. `time`
        is a column of dates, timestamps or numbers. `every` is the window length: a duration such
        as `"1d"` or `"6h"`, or a number if the times are numbers. `time_format` is a `strptime`
        format, such as `"%d/%m/%Y"`, for dates that neither start with the year nor name the
        month. All sources in a group are parts of one log.
    graph_id
        The column, or hive key, that splits a table into graphs, in sorted order. It becomes a
        column of the table of graphs. All sources in a group are parts of one table.
    unit
        The column of randomisation units, such as users, which may be an endpoint. Each arm is
        split into buckets with equal numbers of units, and each bucket is a graph whose weights
        are row counts, or sums of weights. The arms are the values of `graph_id`, or else `a` and
        `b`, or else the sources in `a`.
    missing
        `"drop"` skips rows with a missing endpoint, time, graph id or unit, and rows of `table`
        without a graph. It excludes a vertex pair from all graphs if its weight is missing in any.
        Analyses also drop a graph whose row of `table` lacks a value that the design uses.
    repeats
        `"max"` or `"sum"`: how to combine duplicate edges. Without weights, each row has weight 1.
    transform
        `"binary"`, `"log"` (`sign(w) log(1 + abs(w))`), `"fisher"` or `"abs"`. It is applied after
        `repeats`, and before `threshold` and `density`.
    threshold, density
        Keep the edges with a weight of at least `threshold`, or each graph's highest-weight edges
        up to the fraction `density` of all vertex pairs. The resulting graphs are unweighted.
    threads, memory_limit, spill_dir
        The defaults are all cores, most of the free memory, and the temporary directory. Edges
        that exceed `memory_limit` bytes spill to a private file in `spill_dir`.
    client
        A `dask.distributed.Client` whose workers read and merge the edges.
    progress
        `True` prints progress to stderr. A callable is called with the name of the stage, the
        number of completed tasks and the total number of tasks.

    Returns
    -------
    Data
        The loaded graphs, which every analysis accepts instead of `a` and `b`.

    Examples
    --------
    >>> import netcontrast as nc
    >>> data = nc.load([("x", "y"), ("y", "x"), ("y", "z")], [("x", "z")])
    >>> data.labels, data.n_edges
    (('x', 'y', 'z'), ((2,), (1,)))
    """
    return Data(as_collection(a, b, options, allows_unaligned=True))


def as_collection(
    a: GraphInput | Data,
    b: GraphInput | None,
    options: LoadOptions,
    series: bool = False,
    *,
    allows_unaligned: bool = False,
) -> GraphCollection:
    """Loads `a` and `b`, or unwraps `a` if it is already loaded.

    With `series=True`, an empty file is a graph with no edges, and a very small square table is an
    edge list.
    """
    aligned = options.get("aligned")
    if aligned is None:
        aligned = not isinstance(a, Data) or a._graphs.aligned
    aligned = _validation.check_boolean("aligned", aligned)
    validation.check_aligned(aligned or allows_unaligned)
    table = _read_table(options.get("table"))
    if isinstance(a, Data):
        graphs = _get_loaded_graphs(a, b, options)
        if aligned and not graphs.aligned:
            raise InputError("aligned=True requires graphs that were not loaded with aligned=False")
        graphs = graphs if aligned == graphs.aligned else graphs.to_unaligned()
    elif path_templates.is_path_template(a):
        return _load_template(a, b, table, options, series)
    else:
        graphs = _read_collection(a, b, options, series)
    result = graphs._load_result
    if result.options.graph_id is not None:
        name, graph_ids = partitions.get_id_column_name(result.options), result.graph_ids
        if series:
            partitions.check_series_order(graph_ids)
        if table is not None:
            joined = partitions.join_on_ids(table, name, graph_ids, graphs.drops_missing)
            return graphs.attach_table(*joined)
        if graphs.table is None:
            are_arms = graphs.arm_indices is not None
            return graphs.attach_table(partitions.build_id_table(name, graph_ids, are_arms))
        return graphs
    graph_names = [source.name for source in result.sources]
    if table is not None:
        graphs = _join_on_paths(graphs, table, graph_names)
    # A table whose rows are in the order of the files confirms that order.
    if series and (graphs.table is None or graphs.table.reordered_by):
        path_keys.check_series_order(graph_names)
    return graphs


def _read_table(table: Any) -> MetadataTable | None:
    if table is None:
        return None
    return metadata_tables.read_table(urls.decode_path(table) if groups.is_path(table) else table)


def _read_collection(
    a: GraphInput, b: GraphInput | None, options: LoadOptions, series: bool
) -> GraphCollection:
    result = read_graphs(a, b, options, series)
    for name, group in zip("ab", result.group_ranges, strict=False):
        if not group:
            raise partitions.create_no_rows_error(name)
    return validate_collection(GraphCollection(result))


def validate_collection[T: GraphCollection](graphs: T) -> T:
    """Returns `graphs`, which were just read, unless their input seems to be misinterpreted."""
    result = graphs._load_result
    validation.check_no_header_read_as_edge(
        graphs.store,
        result.metadata,
        result.sources,
        graphs.non_isolated_count,
        lambda: graphs.non_isolated_labels,
    )
    # The report takes a pass over the edges, which the monitor otherwise avoids.
    if any(result.metadata.read_statistics.unused_columns):
        validation.check_complete_graphs_weighted(
            graphs.report, result.vertex_counts, result.options
        )
    return graphs


def _expand_to_graphs(table: MetadataTable, graphs: GraphCollection) -> MetadataTable:
    """Checks the number of rows. With `unit=`, repeats the row of each arm for its buckets."""
    arms = graphs.arm_indices
    count, noun = (graphs.graph_count, "graph") if arms is None else (int(arms.max()) + 1, "arm")
    if table.row_count not in (None, count):
        raise InputError(
            f"table must have one row per {noun}; got {pluralize(table.row_count or 0, 'row')} "
            f"for {pluralize(count, noun)}"
        )
    return table if arms is None else partitions.select_rows(table, arms.tolist())


def _join_on_paths(
    graphs: GraphCollection, table: MetadataTable, graph_names: list[str]
) -> GraphCollection:
    if graphs.arm_indices is not None:
        graph_names = list(graphs.report.arms)
    dropped_rows: dict[int, str] = {}
    if (row_count := table.row_count or 0) > len(graph_names):
        dropped_rows = path_keys.find_rows_without_files(table, graph_names)
        if dropped_rows and not graphs.drops_missing:
            raise InputError(
                f"table must have one row per graph; got {pluralize(row_count, 'row')} for "
                f"{pluralize(len(graph_names), 'graph')}, and no file for "
                f"{next(iter(dropped_rows.values()))}",
                [Hint("missing", '"drop"', "to skip such rows")],
                "missing",
            )
        rows = [row for row in range(row_count) if row not in dropped_rows]
        table = partitions.select_rows(table, rows)
    if table.row_count == len(graph_names):
        table = path_keys.join_table(table, graph_names)
    return graphs.attach_table(_expand_to_graphs(table, graphs), list(dropped_rows.values()))


def _load_template(
    template: Any,
    b: GraphInput | None,
    table: MetadataTable | None,
    options: LoadOptions,
    series: bool,
) -> GraphCollection:
    with groups.prefix_errors(urls.redact(urls.decode_path(template))):
        if b is not None:
            raise InputError(
                "b must be None when a is a path template, which expands to the graphs of all "
                "rows of table",
                [Hint("by", when="to specify the groups")],
            )
        if options.get("graph_id") is not None:
            raise InputError(
                "graph_id cannot be combined with a path template, whose rows of table are the "
                "graphs; use a glob pattern instead",
                kind="unsupported",
            )
        drops_missing = options.get("missing") == "drop"
        paths, missing_paths = path_templates.expand_path_template(template, table, drops_missing)
    assert table is not None
    graphs = _read_collection(list(paths.values()), None, options, series)
    table = partitions.select_rows(table, list(paths))
    return graphs.attach_table(_expand_to_graphs(table, graphs), missing_paths)


def _get_loaded_graphs(a: Data, b: object, options: LoadOptions) -> GraphCollection:
    """Unwraps `a`. Two selections from the same loaded graphs become two groups."""
    for name in options.keys() - LoadOptions.__annotations__.keys():
        raise TypeError(f"got an unexpected keyword argument {name!r}")
    if names := [name for name in options if name not in ("table", "aligned")]:
        raise InputError(
            f"{', '.join(names)} cannot be applied to graphs that are already loaded",
            [Hint(name, when="to load() instead") for name in names],
        )
    if b is None:
        return a._graphs
    origin_a, origin_b = a._graphs.origin, b._graphs.origin if isinstance(b, Data) else None
    if not (origin_a and origin_b and origin_a[0] is origin_b[0]):
        raise InputError(
            f"b must be None when a is already loaded, unless both are selections from one Data; "
            f"got {type(b).__name__}; pass both groups to load()"
        )
    (root, indices_a), (_, indices_b) = origin_a, origin_b
    if common := set(indices_a) & set(indices_b):
        raise InputError(
            f"graph {min(common)} is in both groups, but each graph must be a separate observation"
        )
    return root.select(indices_a + indices_b, [len(indices_a), len(indices_b)])
