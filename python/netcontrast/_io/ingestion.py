"""Converts each graph to sources, and passes them to the core's loader."""

import functools
import itertools
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from .. import _core
from .._errors import InputError
from . import files, frames, graph_objects, matrices, parquet, tables
from .groups import (
    GraphSource,
    StackEntry,
    expand_parts,
    is_arrow_dataset,
    is_dask_frame,
    is_open_file,
    is_path,
    is_row,
    peek_first,
    prefix_errors,
)
from .libraries import wrap_library_errors
from .options import ReadOptions
from .sources import (
    EdgeListSource,
    FileSource,
    InputSource,
    MatrixSource,
    StreamSource,
    is_subclass,
)

#: Maximum total size of the loaded or converted matrices that are buffered to be read as a batch.
_MAX_PENDING_BYTES = 16 << 20


@functools.lru_cache(maxsize=256)
def _find_converter(
    value_type: Any,
) -> Callable[[Any, ReadOptions], EdgeListSource | MatrixSource] | None:
    """Returns the converter for a known in-memory graph type. Other types are duck-typed."""
    if is_subclass(value_type, "numpy", "ndarray"):
        return frames.read_array
    if is_subclass(value_type, "scipy.sparse", "sparray", "spmatrix"):
        return matrices.read_sparse
    if is_subclass(value_type, "networkx", "Graph"):
        return graph_objects.read_networkx
    if is_subclass(value_type, "igraph", "Graph"):
        return graph_objects.read_igraph
    if is_subclass(value_type, "pandas", "DataFrame"):
        return frames.read_pandas
    if adapt := frames.find_adapter(value_type):
        return lambda frame, options: tables.read_source(adapt(frame, options), options)
    return None


def _is_edge_view(value: Any) -> bool:
    return type(value).__module__.startswith("networkx") and "Edge" in type(value).__name__


def _as_rows(value: Any) -> Any:
    if not _is_edge_view(value) and (
        not isinstance(value, Collection) or isinstance(value, Mapping | bytes)
    ):
        raise InputError(
            f"cannot read a graph from an object of type {type(value).__name__!r}",
            kind="unsupported",
        )
    return value if isinstance(value, list | tuple) else list(value)


def _convert_in_memory_graph(value: Any, options: ReadOptions) -> InputSource:
    value_type: type = value.__class__
    with wrap_library_errors(f"the {value_type.__name__}"):
        if convert := _find_converter(value_type):
            return convert(value, options)
        if hasattr(value, "__array__"):
            return frames.read_array(value, options)
        source = frames.read_rows(_as_rows(value), options)
        is_arc_view = _is_edge_view(value) and value_type.__name__.startswith(("Out", "In"))
        if is_arc_view and isinstance(source, EdgeListSource):
            return source._replace(directed=True)
        return source


def _convert_chunk(value: Any, options: ReadOptions) -> tables.TableSource:
    value_type: type = value.__class__
    with wrap_library_errors(f"the {value_type.__name__}"):
        if adapt := frames.find_adapter(value_type):
            return adapt(value, options)
        if hasattr(value, "__array__"):
            return frames.from_array(value)
        return frames.from_rows(_as_rows(value), options)


def _read_chunks(chunks: Iterator[Any], options: ReadOptions) -> Iterator[InputSource]:
    if options.format == "matrix":
        raise InputError("format='matrix' cannot be combined with chunked or partitioned input")
    head, chunks = peek_first(chunks)
    if any(map(is_row, head)):
        rows = chunks
        chunks = iter(lambda: list(itertools.islice(rows, 1 << 16)), [])
    chunk_tables = (_convert_chunk(chunk, options) for chunk in chunks)
    return tables.read_chunks((table for table in chunk_tables if table.shape[0]), options)


def _iterate_sources(value: Any, options: ReadOptions) -> Iterator[InputSource]:
    if isinstance(value, FileSource):
        yield value
    elif isinstance(value, StackEntry):
        yield value.read()
    elif is_path(value):
        yield from files.read_path(os.fsdecode(value), options)
    elif is_dask_frame(value):
        if options.format == "matrix" or (value.npartitions == 1):
            yield _convert_in_memory_graph(value.compute(), options)
        else:
            yield from _read_chunks(
                (partition.compute() for partition in value.partitions), options
            )
    elif is_arrow_dataset(value):
        yield from parquet.read_arrow_dataset(value, options)
    elif is_open_file(value):
        yield from files.read_stream(value, options)
    elif hasattr(value, "__arrow_c_stream__"):
        yield from parquet.read_arrow_stream(value, options)
    elif isinstance(value, Iterator):
        yield from _read_chunks(value, options)
    else:
        yield _convert_in_memory_graph(value, options)


def _read_sources(graph: GraphSource, options: ReadOptions) -> Iterable[InputSource]:
    def iterate_graph_sources() -> Iterator[InputSource]:
        with prefix_errors(graph.name):
            yield from _iterate_sources(graph.value, options)

    if _find_converter(graph.value.__class__) is None:
        return iterate_graph_sources()
    with prefix_errors(graph.name):
        return [_convert_in_memory_graph(graph.value, options)]


def _count_copied_bytes(source: InputSource, value: Any) -> int:
    """Returns the size of a matrix source, or 0 if it shares memory with the input `value`."""
    if not isinstance(source, MatrixSource):
        return 0
    input_values = value.data if source.sparse and hasattr(value, "data") else value
    if isinstance(input_values, np.ndarray) and np.may_share_memory(input_values, source.values):
        return 0
    return sum(array.nbytes for array in (source.values, *(source.sparse or ())))


def ingest_graphs(
    loader: _core.Loader, graphs: list[GraphSource], options: ReadOptions
) -> _core.LoadMetadata:
    try:
        _add_sources(loader, graphs, options)
        return loader.finish()
    finally:
        # Otherwise an exception's traceback would keep the loader and its spill file alive.
        loader.close()


def _add_sources(loader: _core.Loader, graphs: list[GraphSource], options: ReadOptions) -> None:
    """Adds sources in batches where that is safe, so that the core can read them in parallel."""
    pending: list[tuple[int, str, FileSource | EdgeListSource | MatrixSource]] = []
    pending_bytes = 0
    for graph in itertools.chain.from_iterable(map(expand_parts, graphs)):
        graph_index, name, value, _ = graph
        for source in _read_sources(graph, options):
            if isinstance(source, StreamSource):
                loader.add_stream(graph_index, name, source.read)
            elif isinstance(source, EdgeListSource) and not _can_defer(value):
                loader.add_inputs([(graph_index, name, source)])
            else:
                pending.append((graph_index, name, source))
                if (
                    pending_bytes := pending_bytes + _count_copied_bytes(source, value)
                ) > _MAX_PENDING_BYTES:
                    loader.add_inputs(pending)
                    pending, pending_bytes = [], 0
            del source
    loader.add_inputs(pending)


def _can_defer(value: Any) -> bool:
    """Returns whether the edges from `value` may be buffered before they are added.

    Chunks may not, since their buffer may be reused. Files may not, to keep memory use bounded.
    """
    return type(value) in (list, tuple) or _find_converter(value.__class__) is not None
