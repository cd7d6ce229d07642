"""Describes the graphs into which `time=`, `graph_id=` or `unit=` split the input tables."""

import contextlib
import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from .. import _core
from .._errors import Hint, InputError
from .._io import columns, ids, metadata_columns, metadata_tables, windows
from .._io.directories import natural_sort_key
from .._io.groups import GraphSource
from .._io.metadata_tables import MetadataTable
from .._io.options import ReadOptions
from .._output.result import escape_unprintable, pluralize
from .._types import Label


class Arm(NamedTuple):
    """A graph of the input that `unit=` split into buckets."""

    #: The position among all arms.
    position: int
    name: str
    #: The numbers of units that are in no bucket, and of their rows.
    excluded_unit_count: int
    excluded_row_count: int


class GraphKey(NamedTuple):
    """Identifies the rows of a table that form one graph. Fields that do not apply are `None`."""

    time: windows.WindowStart | None = None
    graph_id: Label | None = None
    arm: Arm | None = None


def check_supported(options: ReadOptions, client: Any, shared_only: bool) -> None:
    """Raises if the option that splits tables conflicts with another."""
    option = "unit" if options.unit is not None else options.partition_option
    conflicts = {
        "client": client is not None and option != "graph_id",
        "vertices='shared'": shared_only and (option != "graph_id" or options.density is not None),
        "a monitored series": options.series and option == "unit",
    }
    for other in filter(conflicts.get, conflicts):
        subject = "time windows (time and every)" if option == "time" else option
        if option == "graph_id":
            subject = "graph_id with density"
        raise InputError(f"{subject} cannot be combined with {other}", kind="unsupported")


def list_tables(
    source_groups: list[list[GraphSource]], options: ReadOptions
) -> list[list[GraphSource]]:
    """Returns the parts of each table, whose `graph_index` is the index of the table.

    Each group is one table. Only if nothing else defines the arms is each source a table.
    """
    if options.partition_option == "unit" and len(source_groups) == 1:
        return [[source] for source in source_groups[0]]
    return [
        [source._replace(graph_index=index) for source in sources]
        for index, sources in enumerate(source_groups)
    ]


def _parse_ids(texts: Sequence[str]) -> tuple[Label, ...]:
    return _core.parse_labels(columns.to_labels(texts))


def list_graphs(
    tables: list[list[GraphSource]], metadata: _core.LoadMetadata, options: ReadOptions
) -> tuple[list[list[GraphSource]], list[GraphKey]]:
    """Returns the sources of each table's graphs, and the key of every graph."""
    table_sources: list[list[GraphSource]] = []
    keys: list[GraphKey] = []
    arm_counts = enumerate(metadata.arm_counts)
    for parts, texts in zip(tables, metadata.partition_keys, strict=True):
        table_sources.append([])
        for text, label in zip(texts, _parse_ids(texts), strict=True):
            source, key, graph_count = parts[0]._replace(value=None), GraphKey(), 1
            if options.time is not None:
                key = GraphKey(time=windows.parse_window_start(text))
            elif options.graph_id is not None:
                key = GraphKey(graph_id=label)
                source = source._replace(name=f"{source.name}[{escape_unprintable(text)}]")
            if options.unit is not None:
                position, (unit_count, graph_count, row_count) = next(arm_counts)
                name = text if options.graph_id is not None and len(tables) == 1 else source.name
                excluded_count = unit_count - graph_count * metadata.bucket_size
                key = key._replace(arm=Arm(position, name, excluded_count, row_count))
            table_sources[-1] += [source] * graph_count
            keys += [key] * graph_count
    return table_sources, keys


def create_no_rows_error(name: str) -> InputError:
    return InputError(
        f"{name}: the table has no rows with a graph_id value; graph_id requires at least one"
    )


def get_id_column_name(options: ReadOptions) -> str:
    """Returns the name that the graph ids have in the table of graphs."""
    return options.graph_id if isinstance(options.graph_id, str) else "graph_id"


def build_id_table(name: str, graph_ids: list[Any], are_arms: bool) -> MetadataTable:
    """Returns a table with the one column `name`. Arms are categories, even if they are numbers."""
    if any(isinstance(graph_id, str) and "." in graph_id for graph_id in graph_ids):
        with contextlib.suppress(ValueError):
            numbers = list(map(float, graph_ids))
            if len(set(numbers)) == len(set(graph_ids)) and all(map(math.isfinite, numbers)):
                graph_ids = numbers
    column: Any = graph_ids
    if are_arms and not any(isinstance(graph_id, str) for graph_id in graph_ids):
        values = metadata_columns.get_values(metadata_columns.copy_column(graph_ids))
        column = metadata_columns.Categorical(values, tuple(dict.fromkeys(graph_ids)))
    return metadata_tables.read_table({name: column})


def select_rows(table: MetadataTable, row_indices: Sequence[int]) -> MetadataTable:
    return dataclasses.replace(table.reorder_rows(row_indices, ""), reordered_by=table.reordered_by)


def join_on_ids(
    table: MetadataTable, name: str, graph_ids: list[Any], drops_missing: bool
) -> tuple[MetadataTable, list[str]]:
    """Returns the row of `table` for each graph id, and the ids of the rows without a graph."""
    matches = [column for column in table.raw_columns if column.casefold() == name.casefold()]
    if not matches:
        raise InputError(
            f"table must have one column named {name!r}, which matches its rows to the values of "
            f"graph_id; its columns are {', '.join(map(repr, table.names))}"
        )
    name = name if name in matches else matches[0]
    items = metadata_columns.get_values(table.raw_columns[name])
    row_ids = _parse_ids(["" if item is None else ids.format_id(item) for item in items])
    row_by_id: dict[Label, int] = {}
    for row, row_id in enumerate(row_ids):
        if row_by_id.setdefault(row_id, row) != row:
            raise InputError(
                f"table must have one row per graph id; got {name}={row_id!r} in rows "
                f"{row_by_id[row_id] + 1} and {row + 1}"
            )
    if unknown_ids := [each for each in dict.fromkeys(graph_ids) if each not in row_by_id]:
        raise InputError(
            f"table must have a row for every graph id; got none for {name}={unknown_ids[0]!r} "
            f"({pluralize(len(unknown_ids), 'id')} in total)",
            kind="missing",
        )
    row_indices = [row_by_id[graph_id] for graph_id in graph_ids]
    unused_ids = [row_ids[row] for row in sorted(set(row_by_id.values()).difference(row_indices))]
    if unused_ids and not drops_missing:
        raise InputError(
            f"every row of table must have a graph; got no edges for {name}={unused_ids[0]!r} "
            f"({pluralize(len(unused_ids), 'id')} in total); to include a graph with no edges, "
            "give it a self-loop, which is dropped",
            [Hint("missing", '"drop"', "to skip those rows of table")],
            "missing",
        )
    is_in_order = row_indices == sorted(row_indices)
    joined = (
        select_rows(table, row_indices) if is_in_order else table.reorder_rows(row_indices, name)
    )
    return joined, [f"{name}={unused_id}" for unused_id in unused_ids]


def check_series_order(graph_ids: list[Any]) -> None:
    """Raises if numbered text ids, such as day10 and day2, are not in the order of the numbers."""
    for earlier, later in itertools.pairwise(graph_ids):
        are_text = isinstance(earlier, str) and isinstance(later, str) and "." not in earlier
        if are_text and natural_sort_key(earlier) > natural_sort_key(later):
            raise InputError(
                f"the graphs of a series must be in time order, but graph_id sorts {earlier!r} "
                f"before {later!r}; use numbers, ISO 8601 dates or zero padding",
                kind="ambiguous",
            )
