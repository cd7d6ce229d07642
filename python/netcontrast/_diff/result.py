"""The result class of `diff`."""

import dataclasses
import os
from collections.abc import Iterator, Sequence
from typing import IO, Any

from .. import _validation
from .._data import LoadReport
from .._errors import Hint, InputError
from .._output.result import OutputBlock, Result, pluralize
from .._resources import log_phase
from . import columns, tables
from .graph_pair import GraphPair
from .tables import EDGE_TABLE_KINDS, TABLE_KINDS, TableKind

_MAX_PRINTED_TYPES = 10
#: The memory of one row of Python objects, apart from long labels.
_LIST_ROW_BYTES = 128


@dataclasses.dataclass(frozen=True, eq=False)
class Diff(Result):
    """The result of `diff`. It keeps both graphs loaded, because tables are computed on request.

    Attributes
    ----------
    n_old, n_new : int
        The number of distinct edges in each graph.
    n_added, n_removed : int
        The number of edges that are only in the new graph, and only in the old graph.
    n_changed : int
        The number of common edges whose weight differs.
    n_common : int
        The number of edges in both graphs, whatever their weights.
    jaccard : float
        `n_common` divided by the number of edges in either graph, or 1 if both are empty.
    edge_type_table : dict of str to list, or None
        With `edge_type=`, the same as `table("edge_types")`.
    report : LoadReport
        A summary of the input, whose first group is the old graph.

    Examples
    --------
    >>> import netcontrast as nc
    >>> result = nc.diff([("x", "y", 1), ("y", "z", 2)], [("x", "y", 5)], weight=True)
    >>> result.table("changed")
    {'source': ['x'], 'target': ['y'], 'old_weight': [1.0], 'new_weight': [5.0]}
    """

    _decision_attributes = ("n_added", "n_removed", "n_changed")

    n_old: int
    n_new: int
    n_added: int
    n_removed: int
    n_changed: int
    n_common: int
    jaccard: float
    edge_type_table: dict[str, list[Any]] | None = dataclasses.field(repr=False)
    report: LoadReport = dataclasses.field(repr=False)
    _graphs: GraphPair = dataclasses.field(repr=False)

    def table(self, kind: TableKind, limit: int | None = None) -> dict[str, list[Any]]:
        """Return one table in memory. `write_table` streams it to a file instead.

        Parameters
        ----------
        kind : {"added", "removed", "changed", "vertices", "edge_types"}
            The first three list edges, sorted by `source`, `target` and any `edge_type`. Weighted
            graphs add `weight`, or `old_weight` and `new_weight`.
            `"vertices"` lists each vertex with a change: `vertex`, `old_degree`, `new_degree`,
            `added`, `removed`, `changed` and `score`, with the highest score first. The score is
            `(c - r * d) / sqrt(d)`, where `c` of the vertex's `d` edges in either graph differ, and
            `r` is the fraction of all edges that differ.
            `"edge_types"` has the counts and the Jaccard index of each type.
        limit : int, optional
            The maximum number of rows.

        Returns
        -------
        dict of str to list
            Columns for `pandas.DataFrame` or `polars.DataFrame`.
        """
        batches = self._iterate_batches(kind, limit)
        if kind in EDGE_TABLE_KINDS:
            row_count = getattr(self, f"n_{kind}")
            row_count = row_count if limit is None else min(row_count, limit)
            self._graphs.context.check_memory(
                f"unlike write_table, listing {row_count:,} edges", _LIST_ROW_BYTES * row_count
            )
        with log_phase(f"table {kind}"):
            return columns.convert_to_lists(batches)

    def write_table(self, kind: TableKind, path: str | os.PathLike[str] | IO[bytes]) -> None:
        """Write one table to a file. An edge table of any size stays within `memory_limit`.

        Parameters
        ----------
        kind : {"added", "removed", "changed", "vertices", "edge_types"}
            As in `table`.
        path : path-like or file
            A path that ends with `.csv` or `.parquet`, or an open binary file for CSV. Parquet
            requires the `parquet` extra, and keeps labels unchanged. In CSV, a label that a
            spreadsheet would evaluate is prefixed with an apostrophe, and control characters are
            escaped.
        """
        with log_phase(f"table {kind}"):
            columns.write_batches(self._iterate_batches(kind, None), path, self._graphs.context)

    def _iterate_batches(self, kind: TableKind, limit: int | None) -> Iterator[columns.Batch]:
        _validation.check_choice("kind", kind, TABLE_KINDS)
        check_table_available(kind, self.edge_type_table is not None)
        if limit is not None:
            limit = _validation.check_integer("limit", limit, minimum=0)
        return tables.iterate_batches(self._graphs, kind, limit)

    def _build_output_blocks(self) -> list[OutputBlock]:
        changes = f"{pluralize(self.n_added, 'edge')} added, {self.n_removed:,} removed"
        if self.report.weighted:
            changes += f", {self.n_changed:,} changed in weight"
        if not (self.n_added or self.n_removed or self.n_changed):
            changes = "No differences"
        overlap = f"{self.n_common:,} in common (Jaccard index {_format_jaccard(self.jaccard)})"
        blocks: list[OutputBlock] = [f"{changes}; {overlap}."]
        if self.edge_type_table is not None:
            blocks += ["", *_format_edge_types(self.edge_type_table), ""]
        return [*blocks, self.report._format_text(("old", "new"))]


def check_table_available(kind: str, is_typed: bool) -> None:
    if kind == "edge_types" and not is_typed:
        raise InputError(
            "the table 'edge_types' requires edges with types",
            [Hint("edge_type", when="to select the column of types")],
        )


def _format_jaccard(jaccard: float) -> str:
    """Formats `jaccard` with enough digits that only equal edge sets print as 1."""
    texts = (f"{jaccard:.{digit_count}g}" for digit_count in range(4, 18))
    return next(text for text in texts if text != "1" or jaccard == 1)


def sort_by_jaccard(table: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """Sorts the table of edge types by ascending Jaccard index."""
    order = sorted(range(len(table["jaccard"])), key=table["jaccard"].__getitem__)
    return {name: [column[index] for index in order] for name, column in table.items()}


def _format_edge_types(table: dict[str, list[Any]]) -> list[OutputBlock]:
    rows = list(zip(*sort_by_jaccard(table).values(), strict=True))
    printed: list[Sequence[object]] = [
        (name, *(f"{count:,}" for count in counts), _format_jaccard(jaccard))
        for name, *counts, jaccard in rows[:_MAX_PRINTED_TYPES]
    ]
    omitted = [f"  and {len(rows) - len(printed):,} more"] * (len(rows) > len(printed))
    return [[list(table), *printed], *omitted]
