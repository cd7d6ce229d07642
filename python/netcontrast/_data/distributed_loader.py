"""Reads and shards the input on Dask workers.

Each part of the input is read into runs on a worker. The client receives and merges only the parts'
metadata, which contain labels but no edges. Workers then exchange bucket ranges to form the shards.

The ids that a part assigns to text labels depend on thread scheduling, so they may change if Dask
repeats the task. The client therefore refers to a part's labels by their index in sorted order.
"""

import contextlib
import dataclasses
import itertools
import math
import os
import pickle
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._errors import Hint, InputError
from .._io import directories, files, globs, groups, ingestion, urls
from .._io.groups import GraphSource
from .._io.options import ReadOptions
from .._io.sources import FileSource, LabelColumn
from .._resources import Resources
from .dask_executor import (
    DaskExecutor,
    create_worker_context,
    gather_results,
    serialize,
    submit_task,
    wait_until_done,
)
from .run import EdgeRunArrays, concatenate_runs

type _LabelIds = NDArray[np.uint32]
#: A file's size and modification time. For a directory, a list of the versions of its files.
type _FileVersion = tuple[int, object] | list[_FileVersion | None]

#: Maximum size of the byte range of a text file that one task reads.
_MAX_PARTITION_BYTES = 256 << 20
#: Shards are added until the mean number of edges per shard is at most this.
_MAX_SHARD_EDGES = 64_000_000


class _LoadedPartition(NamedTuple):
    metadata: _core.LoadMetadata
    #: The ids of the interned labels, which are odd, sorted by label.
    label_ids: _LabelIds
    runs: list[EdgeRunArrays]


def _get_file_version(value: Any) -> _FileVersion | None:
    """Returns `None` unless `value` refers to a file or directory that this process can access."""
    path = value.path if isinstance(value, FileSource) else value
    if not isinstance(path, str):
        return None
    with contextlib.suppress(OSError):
        if globs.is_pattern(path) or directories.is_directory(path):
            return [_get_file_version(part.path) for part in globs.list_files(path)]
        if urls.is_url(path):
            info = urls.get_info(path)
            return info["size"], info.get("mtime") or info.get("LastModified")
        if os.path.isfile(path):
            return (status := os.stat(path)).st_size, status.st_mtime_ns
    return None


def _read_part(
    settings: bytes, graph_index: int, name: str, value: Any, expected_version: _FileVersion | None
) -> _LoadedPartition:
    def check_file_unchanged() -> None:
        if expected_version and _get_file_version(value) not in (expected_version, None):
            kind = "directory" if isinstance(expected_version, list) else "file"
            raise InputError(
                f"{name}: the {kind} changed after it was first read: a file's size or "
                "modification time differs"
            )

    resources, options, graph_count, declared_labels = pickle.loads(settings)
    context = create_worker_context(resources)
    loader = _core.Loader(context, options, graph_count, declared_labels)
    loader.require_runs()
    # A data frame partition is wrapped in an iterator, so that it is never read as a matrix.
    source = value if isinstance(value, str | FileSource) else iter([value])
    check_file_unchanged()
    metadata = ingestion.ingest_graphs(loader, [GraphSource(graph_index, name, source)], options)
    check_file_unchanged()
    label_ids = metadata.sort_label_ids(context)
    return _LoadedPartition(
        metadata, label_ids, [EdgeRunArrays(**fields) for fields in loader.take_runs()]
    )


def _get_partition_labels(part: _LoadedPartition) -> tuple[_core.LoadMetadata, _LabelIds]:
    return part.metadata, part.label_ids


def _remap_labels(part: _LoadedPartition, global_ids: _LabelIds) -> list[EdgeRunArrays]:
    """Replaces the part's label ids with `global_ids`, which is sorted by label."""
    if len(global_ids) != len(part.label_ids):
        raise InputError(
            "a part of the input changed after it was first read: "
            f"expected {len(global_ids):,} labels; got {len(part.label_ids):,}"
        )
    if not len(global_ids):
        return part.runs
    id_map = np.zeros(part.label_ids.max() // 2 + 1, np.uint32)
    id_map[part.label_ids // 2] = global_ids
    return [EdgeRunArrays(**_core.remap_run_labels(run.to_aligned(), id_map)) for run in part.runs]


def _list_graph_ids(metadata: _core.LoadMetadata) -> list[tuple[int, str]]:
    """Returns the table index and the id of each graph, or an empty list without `graph_id=`."""
    return [(index, key) for index, keys in enumerate(metadata.partition_keys) for key in keys]


def _remap_graphs(runs: list[EdgeRunArrays], global_indices: list[int]) -> list[EdgeRunArrays]:
    return [dataclasses.replace(run, graph=global_indices[run.graph]) for run in runs]


def _slice_runs(
    runs: list[EdgeRunArrays], start_bucket: int, stop_bucket: int
) -> list[EdgeRunArrays]:
    return [run.slice_buckets(start_bucket, stop_bucket) for run in runs]


def _summarize_shard(
    resources: Resources, directed: bool, metadata: _core.LoadMetadata, shard: list[EdgeRunArrays]
) -> bytes:
    context = create_worker_context(resources)
    return _core.summarize_filtered_runs(context, directed, concatenate_runs(shard), metadata)


def _list_worker_slots(client: Any) -> list[str]:
    """Returns one worker address per thread, in round-robin order."""
    slots = [
        (thread_index, worker)
        for worker, thread_count in client.nthreads().items()
        for thread_index in range(thread_count)
    ]
    return [worker for _, worker in sorted(slots)]


def _split_into_partitions(
    client: Any, graph: GraphSource, slot_count: int
) -> list[tuple[str, Any]]:
    """Returns the name and the input of each task that reads a part of `graph`."""
    if groups.is_dask_frame(graph.value):
        return [(graph.name, partition) for partition in client.compute(graph.value.to_delayed())]
    if isinstance(graph.value, groups.StackEntry):
        raise InputError(
            f"{graph.name}: client does not support a stack of matrices, which is read by a "
            "single process",
            [Hint("client", "None")],
            "unsupported",
        )
    if not groups.is_path(graph.value) or graph.value == "-":
        actual = "stdin" if groups.is_path(graph.value) else type(graph.value).__name__
        raise InputError(
            f"{graph.name}: with client, a graph must be a file, a directory of part files or a "
            f"Dask data frame; got {actual}"
        )
    parts: list[tuple[str, Any]] = []
    for _, name, value, _ in groups.expand_parts(graph):
        path = value if urls.is_url(os.fsdecode(value)) else os.path.abspath(value)
        if not urls.is_url(path) and files.is_text_file(path):
            file_bytes = os.path.getsize(path)
            min_part_count = math.ceil(file_bytes / _MAX_PARTITION_BYTES)
            part_count = max(min_part_count, min(slot_count, file_bytes >> 20), 1)
            parts += [(name, FileSource(path, (index, part_count))) for index in range(part_count)]
        else:
            parts.append((name, path))
    return parts


def _exchange_buckets(
    client: Any, part_runs: list[Any], edge_count: int
) -> tuple[list[Any], list[str]]:
    """Regroups the parts' runs by bucket range. Returns each shard's future and worker."""
    slots = _list_worker_slots(client)
    shards_per_slot = max(math.ceil(edge_count / _MAX_SHARD_EDGES / len(slots)), 1)
    shard_count = min(len(slots) * shards_per_slot, _core.BUCKET_COUNT)
    boundaries = [_core.BUCKET_COUNT * index // shard_count for index in range(shard_count + 1)]
    slices_by_shard = [
        [submit_task(client, _slice_runs, runs, start, stop) for runs in part_runs]
        for start, stop in itertools.pairwise(boundaries)
    ]
    # Wait until the workers are idle, or another worker would steal a busy worker's shard.
    wait_until_done(itertools.chain(*slices_by_shard))
    workers = list(itertools.islice(itertools.cycle(slots), shard_count))
    shards = [
        submit_task(client, concatenate_runs, *slices, worker=worker)
        for slices, worker in zip(slices_by_shard, workers, strict=True)
    ]
    wait_until_done(shards)
    return shards, workers


class DistributedLoader:
    """Reads `graphs` into shards on the workers of `client` when constructed."""

    def __init__(
        self,
        client: Any,
        graphs: list[GraphSource],
        options: ReadOptions,
        resources: Resources,
        declared_labels: LabelColumn | None,
    ) -> None:
        if not hasattr(client, "nthreads"):
            raise InputError(f"client must be a dask.distributed.Client; got {client!r}")
        if options.density is not None:
            raise InputError(
                f"density={options.density:g} cannot be combined with client, because it requires "
                "all edges of a graph in one process",
                [Hint("threshold", when="instead")],
                "unsupported",
            )
        self._client = client
        self._client_resources = dataclasses.replace(resources, spill_dir=None)
        # Each task uses one thread by default, since Dask runs one task per worker thread.
        self._worker_resources = dataclasses.replace(
            resources, threads=resources.threads or 1, progress=False
        )
        options = options._replace(threads=self._worker_resources.threads)
        slot_count = max(len(_list_worker_slots(client)), 1)
        graph_count = graphs[-1].graph_index + 1
        settings = serialize((self._worker_resources, options, graph_count, declared_labels))
        parts = [
            submit_task(
                client,
                _read_part,
                settings,
                graph.graph_index,
                name,
                value,
                _get_file_version(value),
            )
            for graph in graphs
            for name, value in _split_into_partitions(client, graph, slot_count)
        ]
        part_labels = gather_results(
            client, [submit_task(client, _get_partition_labels, part) for part in parts]
        )
        self.metadata, id_maps = _core.LoadMetadata.merge([metadata for metadata, _ in part_labels])
        part_runs = [
            submit_task(client, _remap_labels, part, id_map[label_ids // 2])
            for part, id_map, (_, label_ids) in zip(parts, id_maps, part_labels, strict=True)
        ]
        if graph_ids := _list_graph_ids(self.metadata):
            indices = {graph_id: index for index, graph_id in enumerate(graph_ids)}
            part_runs = [
                submit_task(
                    client, _remap_graphs, runs, [indices[key] for key in _list_graph_ids(metadata)]
                )
                for runs, (metadata, _) in zip(part_runs, part_labels, strict=True)
            ]
        edge_count = sum(self.metadata.read_statistics.edge_counts)
        self._shards, self._workers = _exchange_buckets(client, part_runs, edge_count)

    def summarize_filtered_edges(self, directed: bool, metadata: _core.LoadMetadata) -> list[bytes]:
        """Returns one summary per shard, for `LoadMetadata.apply_filter_summaries`."""
        futures = self.create_executor(directed, metadata).submit_per_shard(_summarize_shard)
        return gather_results(self._client, futures)

    def create_executor(self, directed: bool, metadata: _core.LoadMetadata) -> DaskExecutor:
        return DaskExecutor(
            self._client,
            self._client_resources,
            self._worker_resources,
            directed,
            metadata,
            submit_task(self._client, _core.LoadMetadata, *metadata.__getnewargs__()),
            self._shards,
            self._workers,
        )
