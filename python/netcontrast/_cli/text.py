"""Text I/O for the command line: printed results, and vertex and community files."""

import contextlib
import csv
import json
import os
import sys
from collections.abc import Sequence
from typing import IO, Any

from .. import _core
from .._api.locate.communities import collect_assignments
from .._api.locate.result import ResultColumns
from .._errors import Hint, InputError
from .._io import metadata_columns, urls
from .._io.columns import is_null
from .._io.groups import prefix_errors
from .._io.metadata_tables import read_text_table
from .._output.result import Result, escape_unprintable
from .._types import IntArray

_WRITE_CHUNK_ROWS = 1 << 20
_VERTEX_COLUMN_NAMES = "vertex node nodeid region roi id name label gene protein user person"
_COMMUNITY_COLUMN_NAMES = (
    "community module block cluster membership modularityclass network group department"
)


def is_stderr_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


def _clear_progress() -> None:
    if is_stderr_terminal():
        print(" " * 40, end="\r", file=sys.stderr, flush=True)


def print_result(result: Result, as_json: bool, methods: str | None = None) -> None:
    _clear_progress()
    if as_json:
        fields = result.to_dict() | ({"methods": methods} if methods else {})
        print(json.dumps(fields, allow_nan=False))
    else:
        print(f"{result}\n\n{methods}" if methods else result)


def print_diagnostic(message: str) -> None:
    """Writes to stderr. A failure to do so must not change the exit status."""
    with contextlib.suppress(OSError, AttributeError):
        sys.stderr.write(f"netcontrast: {message}\n")


def check_output_directory(flag: str, path: str) -> None:
    if not path or os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
        raise InputError(f"{flag} must be a file in an existing directory; got {path!r}")


def print_items(items: list[Any], as_json: bool) -> None:
    print(
        json.dumps(items, allow_nan=False) if as_json else "\n".join(map(escape_unprintable, items))
    )


def _escape_csv_field(field: object) -> object:
    """Prefixes an apostrophe to text that a spreadsheet would evaluate as a formula."""
    if not isinstance(field, str):
        return field
    return "'" * field.startswith(tuple(_core.FORMULA_PREFIXES)) + escape_unprintable(field)


def print_csv(table: ResultColumns) -> None:
    _clear_progress()
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(_escape_csv_field, table))
    writer.writerows(
        zip(*(map(_escape_csv_field, column) for column in table.values()), strict=True)
    )


def write_edges(file: IO[bytes], header: bytes, edges: IntArray) -> None:
    file.write(header)
    for start in range(0, len(edges), _WRITE_CHUNK_ROWS):
        file.write(_core.format_edges(edges[start : start + _WRITE_CHUNK_ROWS].ravel()))


def read_labels(path: str) -> list[str]:
    table = read_text_table(path, header=False, single=True)
    return [row[0] for row in table.rows]


def _find_column(candidates: str, names: list[str]) -> int | None:
    """Returns the index in `names` of the first match among the space-separated `candidates`."""
    normalized = ["".join(filter(str.isalpha, name.lower())) for name in names]
    return next((normalized.index(name) for name in candidates.split() if name in normalized), None)


def _resolve_community_columns(
    names: list[str], requested: Sequence[int | str] | None
) -> list[int]:
    """Returns the indices of the vertex column and the community column."""
    if requested:
        for column in requested:
            if column not in (*names, *range(len(names))):
                raise InputError(
                    f"--community-columns must be column names or indices below {len(names)}; "
                    f"got {column!r}"
                )
        return [column if isinstance(column, int) else names.index(column) for column in requested]
    vertex_index = _find_column(_VERTEX_COLUMN_NAMES, names)
    community_index = _find_column(_COMMUNITY_COLUMN_NAMES, names)
    matched = (vertex_index, community_index)
    unmatched = [index for index in range(len(names)) if index not in matched]
    named = [index for index in unmatched if names[index]]
    if community_index is None and len(named) + (vertex_index is not None) > 2:
        raise InputError(
            f"a table of more than 2 columns requires a community column; got {', '.join(names)}",
            [Hint("community_columns", when="to select the vertex and community columns")],
            "ambiguous",
        )
    fallbacks = iter([*named, *(index for index in unmatched if not names[index])])
    indices = [next(fallbacks) if index is None else index for index in matched]
    return sorted(indices) if matched == (None, None) else indices


def _is_first_row_header(rows: Sequence[list[str]], columns: Sequence[int | str] | None) -> bool:
    """Returns whether the first row has a name in `columns` or a community column name."""
    return (
        _find_column(_COMMUNITY_COLUMN_NAMES, rows[0]) is not None
        and sum(row[1:] == rows[0][1:] for row in rows) == 1
    ) or any(name in rows[0] for name in columns or ())


def read_communities(
    path: str | None, columns: Sequence[int | str] | None = None
) -> dict[str, str] | None:
    """Reads a mapping from vertex to community.

    It uses `columns` if passed, else the columns with conventional names, else the first two.
    """
    if path is None:
        return None
    table = read_text_table(path)
    names, rows = table.names, table.rows
    if not names and rows and _is_first_row_header(rows, columns):
        names, *rows = rows
    with prefix_errors(urls.redact(path)):
        column_count = len(names or (rows[0] if rows else ()))
        if column_count < 2:
            raise InputError(
                f"expected at least 2 columns (vertex and community); got {column_count}"
            )
        vertex_index, community_index = _resolve_community_columns(
            names or [""] * column_count, columns
        )
        values = metadata_columns.parse_ids([row[community_index] for row in rows])
        communities = collect_assignments(
            (row[vertex_index], row[community_index])
            for row, value in zip(rows, values, strict=True)
            if not is_null(value)
        )
        levels = dict.fromkeys(communities.values())
        metadata_columns.check_no_missing_markers("community", levels)
        metadata_columns.check_distinct_levels("community", levels)
    return communities
