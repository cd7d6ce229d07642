"""Splits a group argument, which is one graph or a sequence of graphs, into graph sources."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._errors import InputError
from .._output.result import escape_unprintable
from .._types import GraphInput
from . import arrays, datasets, directories, files, globs, urls
from .frames import is_series
from .options import ReadOptions
from .sources import InputSource, is_instance

_SEQUENCE_TYPES: tuple[type[Any], ...] = list, tuple, type({}.values())


class GraphSource(NamedTuple):
    """The unread input for a graph, or for one part of a graph."""

    graph_index: int
    name: str
    value: Any
    #: The part files, if `value` is a directory that contains one graph.
    part_paths: tuple[str, ...] = ()

    @property
    def is_directory(self) -> bool:
        return bool(self.part_paths)


class StackEntry(NamedTuple):
    """One graph in a file that contains several."""

    path: str
    index_in_file: int
    read: Callable[[], InputSource]


class _PeekedIterator(itertools.chain[Any]):
    #: The iterator that was passed in, by which a duplicate is detected.
    original: Iterator[Any]


def is_path(value: object) -> bool:
    # `is_instance` is cached, whereas `isinstance` would call the abstract base class every time.
    return is_instance(value, "os", "PathLike") or isinstance(value, str)


def is_open_file(value: object) -> bool:
    # `hasattr` is not enough, because a pandas column named "read" is also an attribute.
    return callable(getattr(value, "read", None))


def is_dask_frame(value: object) -> bool:
    return is_instance(value, "dask.dataframe", "DataFrame")


def is_arrow_dataset(value: object) -> bool:
    return is_instance(value, "pyarrow.dataset", "Dataset", "Scanner")


def _is_complete_input(value: Any) -> bool:
    """Returns whether `value` is certainly an entire graph, and not a chunk of edges."""
    is_square = isinstance(value, np.ndarray) and value.ndim == 2 and 4 < len(value) == len(value.T)
    return (
        is_square
        or is_path(value)
        or is_open_file(value)
        or is_instance(value, "scipy.sparse", "sparray", "spmatrix")
        or is_instance(value, "networkx", "Graph")
        or is_instance(value, "igraph", "Graph")
        or is_arrow_dataset(value)
    )


def _is_label(value: Any) -> bool:
    return isinstance(value, str | bytes | frozenset) or not (
        isinstance(value, Iterable)
        or is_path(value)
        or (hasattr(value, "shape") and value.shape)
        or _is_complete_input(value)
    )


def is_row(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim == 1 and value.size > 0 and value.dtype.names is None
    return isinstance(value, tuple | list) and any(map(_is_label, value[:2]))


def peek_first(values: Iterator[Any]) -> tuple[list[Any], Iterator[Any]]:
    """Returns a list of the first item, if any, and an iterator over all items."""
    first = list(itertools.islice(values, 1))
    iterator = _PeekedIterator(first, values)
    iterator.original = values
    return first, iterator


def list_graph_sources(
    group: GraphInput, group_name: str, first_index: int, options: ReadOptions
) -> list[GraphSource]:
    """Lists the graphs of a group, with indices that start at `first_index`."""
    items = None
    if isinstance(group, _SEQUENCE_TYPES):
        head = list(itertools.islice(group, 1))
        if not any(
            is_row(item) or (is_series(item) and not _is_edge_series(item)) for item in head
        ):
            items = _collect_graphs(group, group_name)
            _check_tuples_unambiguous(items, group_name)
    elif isinstance(group, np.ndarray) and group.ndim == 3:
        items = _collect_graphs(arrays.split_stack(group), group_name)
    elif isinstance(group, Iterator) and not is_open_file(group):
        head, group = peek_first(group)
        items = _collect_graphs(group, group_name) if all(map(_is_complete_input, head)) else None
    named_items = (
        [(group_name, group)]
        if items is None
        else [(f"{group_name}[{index}]", item) for index, item in enumerate(items)]
    )
    graphs = _collect_graphs(
        (graph for item in named_items for graph in _expand_input(*item, options)), group_name
    )
    return [GraphSource(first_index + index, *graph) for index, graph in enumerate(graphs)]


def _is_edge_series(series: Any) -> bool:
    """Returns whether a 1-D array is an edge list: empty, structured or with a multi-index."""
    return (
        len(series) == 0
        or bool(getattr(getattr(series, "dtype", None), "names", None))
        or getattr(getattr(series, "index", None), "nlevels", 1) > 1
    )


def _check_tuples_unambiguous(items: list[Any], group_name: str) -> None:
    def is_pair(value: Any) -> bool:
        return (
            type(value) is tuple
            and len(value) > 1
            and all(type(endpoint) is tuple for endpoint in value[:2])
            and (len(value) == 2 or not isinstance(value[2], tuple))
        )

    if all(map(is_pair, items)):
        raise InputError(
            f"{group_name} may be a list of edges whose labels are tuples, or a list of graphs "
            "with two edges each; pass the former as a networkx graph, and the latter as lists",
            kind="ambiguous",
        )


def _collect_graphs(graphs: Iterable[Any], group_name: str) -> list[Any]:
    items = list(itertools.islice(graphs, _core.MAX_GRAPHS + 1))
    if not items:
        raise InputError(
            f"group {group_name} has no graphs (a graph with no edges is written [[]])"
        )
    if len(items) > _core.MAX_GRAPHS:
        raise InputError(
            f"group {group_name} exceeds the limit of {_core.MAX_GRAPHS:,} graphs", kind="limit"
        )
    return items


def _format_path(path: Any) -> str:
    return "<stdin>" if path == "-" else escape_unprintable(urls.redact(urls.decode_path(path)))


def _are_parts(matches: list[tuple[directories.PartFile, bool]], options: ReadOptions) -> bool:
    """Returns whether the matches of a glob pattern are the parts of one table."""
    if options.folders is not None:
        return options.folders == "parts"
    if options.partition_option in ("time", "graph_id"):
        return True
    part_files = [match for match, is_directory in matches if not is_directory]
    if all(directories.get_part_prefix(part) is None for part in part_files):
        return False
    directories.check_part_file_names([match for match, _ in matches])
    return True


def _expand_input(
    default_name: str, value: Any, options: ReadOptions
) -> list[tuple[str, Any, tuple[str, ...]]]:
    """Returns the name, value and part paths of each graph in `value`.

    The name, which appears in messages, is the path of a file, and otherwise `default_name`.
    """
    # Skip the file checks for arrays and data frames, on which they are slow.
    if hasattr(value.__class__, "shape"):
        return [(default_name, value, ())]
    if not is_path(value):
        path = getattr(value, "name", None) if is_open_file(value) else None
        return [(_format_path(path) if is_path(path) else default_name, value, ())]
    path, name = urls.decode_path(value), _format_path(value)
    with prefix_errors(name):
        if globs.is_pattern(path):
            matches = globs.list_matches(path)
            if _are_parts(matches, options):
                part_options = options._replace(folders="parts")
                return [(name, path, tuple(datasets.list_part_files(path, part_options)))]
            entries = [match.path for match, _ in matches]
        elif not directories.is_directory(path):
            stack = files.read_stack(path, options)
            if stack is None:
                return [(name, path, ())]
            return [
                (name + escape_unprintable(subscript), StackEntry(path, index, read), ())
                for index, (subscript, read) in enumerate(stack)
            ]
        elif options.folders != "graphs":
            return [(name, path, tuple(datasets.list_part_files(path, options)))]
        else:
            entries = directories.list_entries(path)
    # A subdirectory is one graph, provided that its files are named like part files.
    entry_options = options._replace(folders=None)
    return [graph for entry in entries for graph in _expand_input(entry, entry, entry_options)]


def _is_single_use(value: Any) -> bool:
    """Returns whether reading `value` consumes it."""
    if hasattr(value.__class__, "shape"):
        return False
    return (
        (isinstance(value, str) and value == "-")
        or isinstance(value, Iterator)
        or is_open_file(value)
        or is_instance(value, "pyarrow", "RecordBatchReader")
    )


def _get_file_identity(value: Any) -> object:
    if isinstance(value, StackEntry):
        return _get_file_identity(value.path), value.index_in_file
    if isinstance(value, _PeekedIterator):
        return id(value.original)
    if not is_path(value):
        return id(value) if _is_single_use(value) else None
    path = os.fsdecode(value)
    if path == "-" or directories.is_url(path) or globs.is_pattern(path):
        return path
    status = os.stat(path)
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def check_no_duplicate_files(groups: list[list[GraphSource]]) -> None:
    """Raises if a file or stream occurs twice, unless a list of files is compared with itself."""
    identities = [[_get_file_identity(graph.value) for graph in group] for group in groups]
    is_self_comparison = (
        len(groups) > 1
        and identities[0] == identities[-1]
        and None not in identities[0]
        and not any(_is_single_use(graph.value) for graph in groups[0])
    )
    seen: dict[object, tuple[int, GraphSource]] = {}
    for group_index, (group, group_identities) in enumerate(
        zip(groups[: 1 if is_self_comparison else None], identities, strict=False)
    ):
        for graph, identity in zip(group, group_identities, strict=True):
            first_group_index, first_graph = seen.setdefault(identity, (group_index, graph))
            if identity is not None and first_graph is not graph:
                problem = "listed twice" if first_group_index == group_index else "in both groups"
                alias = f" (also as {first_graph.name})" * (first_graph.name != graph.name)
                raise InputError(
                    f"{graph.name} is {problem}{alias}, but each graph must be a separate "
                    "observation"
                )


class prefix_errors:
    """A context manager that prefixes input errors with `name`.

    It is a class because `contextlib.contextmanager` would add overhead for every graph.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, _error_type: object, error: BaseException | None, _traceback: object
    ) -> None:
        if isinstance(error, InputError):
            raise error.with_location(self._name) from None
        if isinstance(error, UnicodeError):
            raise InputError(f"{self._name}: {error}") from None


def expand_parts(graph: GraphSource) -> list[GraphSource]:
    """Returns one source per part file of a directory, or else `[graph]`."""
    return [
        GraphSource(graph.graph_index, _format_path(path), path) for path in graph.part_paths
    ] or [graph]
