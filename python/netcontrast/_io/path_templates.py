"""Expands a path that contains `{column}` to one path per row of the table of graphs."""

import os
import re
import urllib.parse
from typing import Any

from .._errors import Hint, InputError
from . import urls
from .metadata_tables import MetadataTable

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_DROP_HINT = Hint("missing", '"drop"', "to skip such rows")


def is_path_template(path: Any) -> bool:
    """Returns whether `path` contains a `{column}` placeholder and is not an existing file."""
    if not isinstance(path, str | os.PathLike):
        return False
    return bool(_PLACEHOLDER.search(os.fsdecode(path))) and not os.path.exists(path)


def _get_anchor(path: str) -> tuple[object, ...]:
    """Returns the properties that can take `path` out of a directory, which no value may change."""
    if urls.is_url(path):
        path = urllib.parse.unquote(path)
    parent_count = re.split(r"[/\\]", path).count("..")
    return os.path.splitroot(path)[:2], path.count("://"), parent_count


def expand_path_template(
    template: str | os.PathLike[str], table: MetadataTable | None, drops_missing: bool
) -> tuple[dict[int, str], list[str]]:
    """Replaces each `{column}` by the raw value of each row of `table`.

    Returns the paths by row index and, if `drops_missing`, the paths that do not exist.
    """
    template = urls.decode_path(template)
    if table is None:
        raise InputError("a path template requires table; got None", [Hint("table")])
    segments = _PLACEHOLDER.split(template)
    names = segments[1::2]
    for name in set(names).difference(table.names):
        raise InputError(f"table has no column {name!r}; its columns are {', '.join(table.names)}")
    # A template that is only a placeholder has no directory: its column holds complete paths.
    anchor = None if _PLACEHOLDER.fullmatch(template) else _get_anchor(template)
    paths, missing_paths = {}, []
    for row, fields in enumerate(zip(*map(table.format_column, names), strict=True)):
        if "" in fields and not drops_missing:
            raise InputError(
                f"row {row + 1} of table has no value for the placeholder "
                f"{names[fields.index('')]!r}, which every row requires",
                [_DROP_HINT],
                "missing",
            )
        segments[1::2] = [field or f"{{{name}}}" for field, name in zip(fields, names, strict=True)]
        path = "".join(segments)
        if anchor and _get_anchor(path) != anchor:
            raise InputError(
                f"the values of table must not lead out of the template's directory; row "
                f"{row + 1} has {', '.join(map(repr, fields))}; move the directory into the "
                "template, or use a column of complete paths as the whole template"
            )
        if "" not in fields and _may_exist(path, drops_missing):
            paths[row] = path
        else:
            missing_paths.append(urls.redact(path))
    if missing_paths and not (drops_missing and paths):
        raise InputError(
            f"the files of {len(missing_paths):,} of the {table.row_count:,} rows of table do not "
            f"exist, such as {missing_paths[0]}",
            [_DROP_HINT] * bool(paths),
            "missing",
        )
    return paths, missing_paths


def _may_exist(path: str, checks_urls: bool) -> bool:
    if not urls.is_url(path):
        return os.path.exists(path)
    try:
        return not checks_urls or bool(urls.get_info(path))
    except FileNotFoundError:
        return False
