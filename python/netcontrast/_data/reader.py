"""Reads the user's graphs into an edge store, in this process or on a Dask cluster."""

import dataclasses
import itertools
import pickle
from collections.abc import Iterable
from typing import Any

import numpy as np

from .. import _core, _validation
from .._errors import InputError
from .._io import columns, groups, ingestion
from .._io.groups import GraphSource
from .._io.options import LoadOptions, ReadOptions, parse_options
from .._io.sources import LabelColumn
from .._resources import Resources, log_phase
from .._types import GraphInput, Label
from . import partitions, validation
from .distributed_loader import DistributedLoader
from .executor import Executor, LocalExecutor, Sharded


@dataclasses.dataclass(frozen=True)
class LoadResult:
    """The stored edges, with the metadata collected while reading them."""

    executor: Executor
    metadata: _core.LoadMetadata
    vertex_counts: _core.VertexCounts
    directed: bool
    #: The graph indices of each group.
    group_ranges: tuple[range, ...]
    #: The source of each graph, with `value=None` so that the input can be freed.
    sources: list[GraphSource]
    keys: list[partitions.GraphKey]
    #: With `unit=`, the number of units in each graph, and otherwise 0.
    bucket_size: int
    #: For each group, the number of vertices that do not occur in the other group.
    exclusive_vertex_counts: tuple[int, ...]
    #: The labels passed as `vertices=`.
    declared_labels: LabelColumn | None
    options: ReadOptions
    resources: Resources

    @property
    def graph_ids(self) -> list[Label | None]:
        return [key.graph_id for key in self.keys]

    def __reduce__(self) -> tuple[Any, ...]:
        # A callback may not be picklable, nor may a column that a data frame library owns.
        labels = self.declared_labels
        fields = vars(self) | {
            "executor": self.executor.encode_edges(),
            "vertex_counts": None,
            "resources": dataclasses.replace(self.resources, progress=False),
            "declared_labels": None
            if labels is None
            else columns.to_labels(_core.parse_labels(labels)),
        }
        return _restore_load_result, (_core.VERSION, pickle.dumps(fields))


def _restore_load_result(version: str, state: bytes) -> LoadResult:
    if version != _core.VERSION:
        raise InputError(
            f"pickled graphs can be restored only by the version that pickled them, {version}; "
            f"this is {_core.VERSION}; load the graphs again from their sources",
            kind="unsupported",
        )
    fields = pickle.loads(state)
    metadata, context = fields["metadata"], fields["resources"].create_context()
    store = _core.EdgeStore.from_bytes(context, fields["directed"], fields["executor"], metadata)
    restored = {
        "executor": LocalExecutor(store),
        "vertex_counts": count_vertices(metadata, fields["options"]),
    }
    return LoadResult(**fields | restored)


class _LocalLoader:
    """The single-process counterpart of `DistributedLoader`."""

    def __init__(
        self, loader: _core.Loader, graphs: list[GraphSource], options: ReadOptions
    ) -> None:
        self._loader = loader
        self.metadata = ingestion.ingest_graphs(loader, graphs, options)

    def summarize_filtered_edges(self, directed: bool, metadata: _core.LoadMetadata) -> list[bytes]:
        return [self._loader.summarize_filtered_edges(directed, metadata)]

    def create_executor(self, directed: bool, metadata: _core.LoadMetadata) -> LocalExecutor:
        return LocalExecutor(self._loader.build_store(directed, metadata))


@log_phase("reading")
def read_graphs(
    a: GraphInput,
    b: GraphInput | None,
    load_options: LoadOptions,
    series: bool = False,
    *,
    allows_disjoint: bool = False,
) -> LoadResult:
    vertices, client = load_options.get("vertices"), load_options.get("client")
    shared_only = isinstance(vertices, str) and vertices == "shared"
    vertex_count = _parse_vertex_count(None if shared_only else vertices)
    options, resources = parse_options(load_options, vertex_count)
    options.series = series
    allows_disjoint |= options.unit is not None
    has_labels = vertices is not None and vertex_count is None and not shared_only
    declared_labels = _parse_declared_labels(vertices, resources) if has_labels else None
    source_groups = _list_groups(a, b, options)
    groups.check_no_duplicate_files(source_groups)
    graphs = list(itertools.chain(*source_groups))
    group_ranges, graph_sets = index_groups(map(len, source_groups))
    if options.partition_option:
        partitions.check_supported(options, client, shared_only)
        tables = partitions.list_tables(source_groups, options)
        graphs = list(itertools.chain(*tables))

    loader: _LocalLoader | DistributedLoader
    if client is None:
        graph_count = graphs[-1].graph_index + 1
        core_loader = _core.Loader(
            resources.create_context(), options, graph_count, declared_labels
        )
        if shared_only:
            core_loader.set_shared_vertex_groups(graph_sets)
        loader = _LocalLoader(core_loader, graphs, options)
    else:
        loader = DistributedLoader(client, graphs, options, resources, declared_labels)
    metadata = loader.metadata
    keys = [partitions.GraphKey()] * len(graphs)
    if options.partition_option:
        table_sources, keys = partitions.list_graphs(tables, metadata, options)
        graphs = list(itertools.chain(*table_sources))
        group_ranges, graph_sets = index_groups(
            [len(graphs)] if b is None else map(len, table_sources)
        )
        # An empty table is valid here, since a diff may compare it with another.
        if options.unit is not None and not all(table_sources):
            raise partitions.create_no_rows_error(tables[table_sources.index([])][0].name)
    validation.check_no_matrix_directory(graphs, metadata.read_statistics)
    vertex_counts, directed = (
        count_vertices(metadata, options),
        _resolve_directed(metadata, options),
    )
    exclusive_counts = (0,) * len(group_ranges)
    if options.aligned is not False:
        exclusive_counts = validation.count_exclusive_vertices(
            metadata, group_ranges, vertex_counts.is_declared or allows_disjoint
        )

    if shared_only:
        metadata = metadata.restrict_to_shared_vertices(graph_sets)
    if metadata.needs_filter_pass:
        metadata = metadata.apply_filter_summaries(
            loader.summarize_filtered_edges(directed, metadata), directed
        )
        vertex_counts = count_vertices(metadata, options)
        validation.check_shared_vertices_exist(vertex_counts)
    executor = loader.create_executor(directed, metadata)
    if all(exclusive_counts) and not (vertex_counts.is_declared or shared_only or allows_disjoint):
        validation.check_common_edge_possible(
            Sharded(executor), metadata.read_statistics, graph_sets
        )
    return LoadResult(
        executor=executor,
        metadata=metadata,
        vertex_counts=vertex_counts,
        directed=directed,
        group_ranges=group_ranges,
        sources=[graph._replace(value=None) for graph in graphs],
        keys=keys,
        bucket_size=metadata.bucket_size,
        exclusive_vertex_counts=exclusive_counts,
        declared_labels=declared_labels,
        options=options,
        resources=resources,
    )


def count_vertices(metadata: _core.LoadMetadata, options: ReadOptions) -> _core.VertexCounts:
    return metadata.count_vertices(aligned=options.aligned is not False)


def _resolve_directed(metadata: _core.LoadMetadata, options: ReadOptions) -> bool:
    try:
        return metadata.resolve_directed(options.directed)
    except InputError:
        if options.aligned is False:
            # Either reading of an edge list reduces to the same undirected graph.
            return True
        raise


def index_groups(group_sizes: Iterable[int]) -> tuple[tuple[range, ...], list[list[int]]]:
    """Returns the graph indices of each group, and the graph sets for `vertices="shared"`.

    A shared vertex must occur in every set. The sets are the two groups, or else the single graphs.
    """
    boundaries = itertools.accumulate(group_sizes, initial=0)
    ranges = tuple(itertools.starmap(range, itertools.pairwise(boundaries)))
    graph_sets = list(map(list, ranges)) if len(ranges) > 1 else [[index] for index in ranges[0]]
    return ranges, graph_sets


def _list_groups(
    a: GraphInput, b: GraphInput | None, options: ReadOptions
) -> list[list[GraphSource]]:
    if b is None:
        return [groups.list_graph_sources(a, "graphs", 0, options)]
    sources_a = groups.list_graph_sources(a, "a", 0, options)
    return [sources_a, groups.list_graph_sources(b, "b", len(sources_a), options)]


def _parse_vertex_count(vertices: Any) -> int | None:
    if vertices is None or (isinstance(vertices, Iterable) and not isinstance(vertices, str)):
        return None
    return _validation.check_integer("vertices", vertices, 0, _core.MAX_VERTICES)


def _parse_declared_labels(vertices: Any, resources: Resources) -> LabelColumn:
    if isinstance(vertices, range):
        count = _validation.check_integer("len(vertices)", len(vertices), 0, _core.MAX_VERTICES)
        resources.create_context().check_memory(f"declaring {count:,} labels", 16 * count)
        if max(abs(vertices.start), abs(vertices.stop)) < 2**62:
            return np.arange(vertices.start, vertices.stop, vertices.step, dtype=np.int64)
    with groups.prefix_errors("the declared vertices"):
        return columns.to_labels(vertices if hasattr(vertices, "__array__") else list(vertices))
