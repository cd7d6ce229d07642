"""Reads Parquet files, hive-partitioned Parquet directories and Arrow streams in batches."""

import concurrent.futures
import contextlib
import itertools
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

from .. import _core
from .._errors import Hint, InputError
from . import frames, hive_keys, tables, urls
from .directories import PartFile
from .libraries import import_optional, wrap_library_errors
from .options import ReadOptions
from .sources import EdgeListSource, MatrixSource

#: Includes the byte after the magic number, since PAR1 is also a gene name.
SIGNATURE = re.compile(rb"PAR1[\x00-\x08\x15]")
_BATCH_ROWS = 1 << 20
_HEAD_ROWS = 32
#: The number of rows in which the labels of the hive keys and of other columns are compared.
_SAMPLE_ROWS = 1 << 16
#: Smaller batches take less time to decode than pyarrow's threads take to start.
_MIN_THREADED_ROWS = 1 << 15

type _SourceIterator = Iterator[EdgeListSource | MatrixSource]


def _coalesce_batches(batches: Iterable[Any], min_rows: int) -> Iterator[Any]:
    """Yields tables of at least `min_rows` rows each, except for the last table."""
    import pyarrow

    pending, pending_row_count = [], 0
    for batch in batches:
        pending.append(batch)
        if (pending_row_count := pending_row_count + len(batch)) >= min_rows:
            yield pyarrow.Table.from_batches(pending)
            pending, pending_row_count = [], 0
    if pending:
        yield pyarrow.Table.from_batches(pending)


def _prefetch_sources(sources: _SourceIterator) -> _SourceIterator:
    """Decodes the next batch while the core reads the current one. Neither uses all cores."""
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        future = pool.submit(next, sources, None)
        while (source := future.result()) is not None:
            future = pool.submit(next, sources, None)
            yield source


def _read_all_columns(schema: Any, batches: Iterable[Any], options: ReadOptions) -> _SourceIterator:
    chunks = (
        frames.from_arrow(batch, options, schema)
        for batch in _coalesce_batches(batches, _BATCH_ROWS)
    )
    first_chunk = next(chunks, None) or frames.from_arrow(schema.empty_table(), options)
    if first_chunk.shape[0] < _BATCH_ROWS:
        yield tables.read_source(first_chunk, options)
    else:
        yield from tables.read_chunks(itertools.chain([first_chunk], chunks), options)


def _read_used_columns(
    schema: Any,
    row_count: int,
    iterate_batches: Callable[[list[str] | None, int], Iterator[Any]],
    options: ReadOptions,
) -> _SourceIterator:
    """Decodes only the used columns if they can be identified by name, and otherwise all."""
    names = schema.names
    has_known_endpoints = options.columns or (
        _core.has_endpoint_names(names) and options.format != "matrix"
    )
    if (
        len(names) == 2
        or row_count <= len(names) + 1
        or len(set(names)) < len(names)
        or not has_known_endpoints
    ):
        yield from _read_all_columns(schema, iterate_batches(None, _BATCH_ROWS), options)
        return
    head_batch = next(_coalesce_batches(iterate_batches(None, _HEAD_ROWS), _HEAD_ROWS))
    head = frames.from_arrow(head_batch, options, schema)
    edge_schema = tables.infer_schema(head, options)
    used_indices = list(tables.get_used_columns(edge_schema).values())
    if edge_schema.possible_weight_column is not None:
        used_indices.append(edge_schema.possible_weight_column)
    used_names = {head.names[index] if head.names else str(index) for index in used_indices}
    index_levels = (schema.pandas_metadata or {}).get("index_columns", ())
    if (
        any(isinstance(level, dict) and level["name"] for level in index_levels)
        or options.bipartite
    ):
        yield from _read_all_columns(schema, iterate_batches(None, _BATCH_ROWS), options)
        return
    decoded_names = [name for name in names if name in used_names or name in index_levels]
    sources = (
        tables.read_edge_list(frames.from_arrow(batch, options, schema), edge_schema, options)
        for batch in _coalesce_batches(iterate_batches(decoded_names, _BATCH_ROWS), _BATCH_ROWS)
    )
    is_unconstrained = options.threads is None and options.memory_limit is None
    yield from (
        _prefetch_sources(sources) if is_unconstrained and row_count > _BATCH_ROWS else sources
    )


@contextlib.contextmanager
def _open_file(
    file: str | IO[bytes], metadata: Any = None, graph_id: object = None
) -> Iterator[Any]:
    """Yields a `ParquetFile`. If `metadata` is given, the footer is not read again."""
    pyarrow = import_optional("pyarrow", "parquet")
    parquet = import_optional("pyarrow.parquet", "parquet")
    with wrap_library_errors("the Parquet file, which may be truncated"):
        if isinstance(file, str):
            # Open the file explicitly, because pyarrow would parse a path with a colon as a URL.
            file = urls.open_binary(file) if urls.is_url(file) else pyarrow.OSFile(file)
        with file as source:
            parquet_file = parquet.ParquetFile(source, metadata=metadata, pre_buffer=False)
            if graph_id is not None and graph_id in parquet_file.schema.names:
                # Graph ids have few distinct values, which are stored as a dictionary.
                parquet_file = parquet.ParquetFile(
                    source,
                    metadata=parquet_file.metadata,
                    read_dictionary=[graph_id],
                    pre_buffer=False,
                )
            yield parquet_file


def read_file(file: str | IO[bytes], options: ReadOptions) -> _SourceIterator:
    with _open_file(file, graph_id=options.graph_id) as parquet_file:
        schema, row_count = parquet_file.schema_arrow, parquet_file.metadata.num_rows

        def iterate_batches(names: list[str] | None, batch_rows: int) -> Iterator[Any]:
            # pyarrow uses one thread per column, which must not exceed `threads=`.
            column_count = len(names or schema.names)
            use_threads = min(row_count, batch_rows) > _MIN_THREADED_ROWS and column_count <= (
                options.threads or column_count
            )
            return parquet_file.iter_batches(batch_rows, columns=names, use_threads=use_threads)

        yield from _read_used_columns(schema, row_count, iterate_batches, options)


def _get_pandas_positions(schema: Any) -> dict[str, int]:
    """Returns the index of each column, including the hive keys, in the pandas data frame."""
    columns = (schema.pandas_metadata or {}).get("columns", ())
    return {column["field_name"]: index for index, column in enumerate(columns)}


def _merge_schemas(schemas: list[Any], keys: list[str]) -> Any:
    """Returns the columns of all parts, and a string column for each key that they lack."""
    import pyarrow

    def decode_dictionaries(schema: Any) -> Any:
        return pyarrow.schema(
            (field.name, field.type.value_type if is_dictionary(field.type) else field.type)
            for field in schema
        )

    is_dictionary = pyarrow.types.is_dictionary
    distinct_schemas = [schema for schema, _ in itertools.groupby(schemas)]
    merged = pyarrow.unify_schemas(
        list(map(decode_dictionaries, distinct_schemas)), promote_options="permissive"
    )
    positions = _get_pandas_positions(schemas[0])
    for key in sorted(keys, key=lambda key: positions.get(key, math.inf)):
        if key not in merged.names:
            position = min(positions.get(key, len(merged)), len(merged))
            merged = merged.insert(position, pyarrow.field(key, pyarrow.string()))
    return merged.with_metadata(schemas[0].metadata or {})


def _drop_range_index(schema: Any, options: ReadOptions) -> Any:
    """Drops a pandas range index, whose values no longer match the rows after partitioning."""
    if not (metadata := schema.pandas_metadata):
        return schema
    for level in metadata["index_columns"]:
        if isinstance(level, dict):
            if level["name"] and not hive_keys.has_named_endpoints(schema.names, options):
                raise InputError(
                    f"the pandas index {level['name']!r} is not stored in the partitioned files; "
                    "write them with `index=True`",
                    [Hint("columns", when="if it is not an endpoint")],
                    "ambiguous",
                )
            return schema.with_metadata({"pandas": json.dumps(metadata | {"index_columns": []})})
    return schema


def read_dataset(parts: list[PartFile], options: ReadOptions) -> _SourceIterator:
    """Reads partitioned Parquet files as one table. A column that a file lacks is null there.

    `pyarrow.dataset` is not used, because it takes the schema from the first file, and rejects a
    key that the files also store with another type.
    """
    pyarrow = import_optional("pyarrow", "parquet")
    key_values_by_path = {part.path: hive_keys.parse_values(part) for part in parts}
    values_by_key = hive_keys.collect_values(parts)
    footers, schemas = {}, []
    for path in key_values_by_path:
        with _open_file(path) as parquet_file:
            footers[path] = parquet_file.metadata
            schemas.append(parquet_file.schema_arrow)

    def get_column(batch: Any, field: Any, key_value: str | None) -> Any:
        column = (
            batch.column(field.name)
            if field.name in batch.schema.names
            else pyarrow.repeat(pyarrow.scalar(key_value, pyarrow.string()), len(batch))
        )
        return column if column.type == field.type else column.cast(field.type)

    def iterate_batches(names: list[str] | None, batch_rows: int) -> Iterator[Any]:
        batch_schema = pyarrow.schema(map(schema.field, names or schema.names))
        for path, key_values in key_values_by_path.items():
            with _open_file(path, footers[path]) as parquet_file:
                for batch in parquet_file.iter_batches(
                    batch_rows, columns=names, use_threads=False
                ):
                    arrays = [
                        get_column(batch, field, key_values.get(field.name))
                        for field in batch_schema
                    ]
                    yield pyarrow.RecordBatch.from_arrays(arrays, schema=batch_schema)

    with wrap_library_errors("the Parquet directory"):
        schema = _drop_range_index(_merge_schemas(schemas, list(values_by_key)), options)
        row_count = sum(footer.num_rows for footer in footers.values())
        # Polars keeps the key columns in the files, and pandas records their positions.
        positioned = {*schemas[0].names, *_get_pandas_positions(schema)}
        appended_keys = {
            key: values for key, values in values_by_key.items() if key not in positioned
        }
        if row_count and appended_keys and not hive_keys.has_named_endpoints(schema.names, options):
            sample = next(_coalesce_batches(iterate_batches(None, _SAMPLE_ROWS), _SAMPLE_ROWS))
            hive_keys.check_not_endpoints(
                appended_keys, frames.from_arrow(sample, options), options
            )
        yield from _read_used_columns(schema, row_count, iterate_batches, options)


def read_arrow_dataset(dataset: Any, options: ReadOptions) -> _SourceIterator:
    """Reads a `pyarrow.dataset.Dataset` or `Scanner`, including any filter that it has."""
    if not hasattr(dataset, "scanner"):
        yield from read_arrow_stream(dataset.to_reader(), options)
        return

    def iterate_batches(names: list[str] | None, batch_rows: int) -> Iterator[Any]:
        # By default, a scan decodes several files ahead, regardless of the memory limit.
        return dataset.to_batches(
            columns=names,
            batch_size=batch_rows,
            batch_readahead=1,
            fragment_readahead=1,
            use_threads=options.threads is None,
        )

    with wrap_library_errors("the Arrow dataset"):
        schema = _drop_range_index(dataset.schema, options)
        yield from _read_used_columns(schema, dataset.count_rows(), iterate_batches, options)


def read_arrow_stream(value: Any, options: ReadOptions) -> _SourceIterator:
    pyarrow = import_optional("pyarrow", "parquet")
    with wrap_library_errors("the Arrow stream"):
        reader = pyarrow.RecordBatchReader.from_stream(value)
        yield from _read_all_columns(reader.schema, reader, options)
