"""An executor whose shards are on Dask workers.

Every task is a pure function of its inputs, so Dask may run it twice. Every task has a unique key,
so Dask never reuses a result that was computed from an earlier version of a file.

Tasks are submitted to the preferred worker of their shard. Dask picks another if that one is lost.
"""

import dataclasses
import functools
import pickle
import uuid
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._core import EdgeStore, LoadMetadata
from .._errors import InputError
from .._resources import Resources
from .executor import CallPipeline, LocalExecutor, run_pipeline
from .run import EdgeRunArrays, align_array, concatenate_runs, select_runs

#: The worker's resources, whether the graphs are directed, and their metadata.
type _StoreArguments = tuple[Resources, bool, LoadMetadata]

#: A serialized pipeline of at least this size is sent to the scheduler once, not once per shard.
_MIN_SHARED_PIPELINE_BYTES = 1 << 20


def serialize(value: object) -> bytes:
    """Pickles an argument or result, so that Dask does not traverse or split its arrays."""
    return pickle.dumps(value, protocol=4)


@dataclasses.dataclass(frozen=True)
class _TaskFailure:
    """An input error as a task's result.

    If a task raises while Dask recomputes a lost shard, its dependents may wait forever.
    """

    error: InputError | OSError


def _run_task(task: Callable[..., Any], *args: Any) -> Any:
    """Returns `task(*args)`, or the `_TaskFailure` of the task or of one of its arguments."""
    for argument in args:
        if isinstance(argument, _TaskFailure):
            return argument
    try:
        return task(*args)
    except (InputError, OSError) as error:
        return _TaskFailure(error)


def submit_task(
    client: Any, task: Callable[..., Any], *args: Any, worker: str | None = None
) -> Any:
    """Returns a future with a unique key. `worker` is a preference, not a restriction."""
    key = f"netcontrast_{task.__name__.lstrip('_')}-{uuid.uuid4().hex}"
    run = functools.partial(_run_task, task)
    return client.submit(run, *args, key=key, workers=worker, allow_other_workers=bool(worker))


def wait_until_done(futures: Iterable[Any]) -> None:
    # `distributed.wait` requires a default client.
    for future in futures:
        future.exception()


def gather_results(client: Any, futures: list[Any]) -> list[Any]:
    """Waits for all `futures`. If several fail, raises the first one's error, as a local call."""
    results = client.gather(futures)
    for result in results:
        if isinstance(result, _TaskFailure):
            raise result.error
    return results


def create_worker_context(resources: Resources) -> _core.Context:
    """Creates a task's context. Its default memory limit is the worker's limit per thread."""
    from distributed import get_worker

    worker = get_worker()
    thread_bytes = (worker.memory_manager.memory_limit or 0) // worker.state.nthreads
    memory_limit = resources.memory_limit or int(thread_bytes) or None
    return dataclasses.replace(resources, memory_limit=memory_limit).create_context()


def _open_store(
    resources: Resources, directed: bool, metadata: LoadMetadata, shard: list[EdgeRunArrays]
) -> EdgeStore:
    context = create_worker_context(resources)
    return EdgeStore.from_runs(context, directed, concatenate_runs(shard), metadata)


class _PersistedResult:
    """Caches the result of a pipeline on one shard.

    The result cannot be pickled, so it is recomputed after Dask moves or spills this object.
    """

    def __init__(self, pipeline: bytes, store_arguments: _StoreArguments) -> None:
        self._pipeline, self._store_arguments = pipeline, store_arguments
        self._cache: list[Any] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return _PersistedResult, (self._pipeline, self._store_arguments)

    def get_value(self, shard: list[EdgeRunArrays]) -> Any:
        if not self._cache:
            store = _open_store(*self._store_arguments, shard)
            self._cache.append(run_pipeline(pickle.loads(self._pipeline), store))
        return self._cache[0]


def _call_on_store(pipeline: bytes, *shard_arguments: Any) -> bytes:
    return serialize(run_pipeline(pickle.loads(pipeline), _open_store(*shard_arguments)))


def _create_persisted_result(pipeline: bytes, *shard_arguments: Any) -> _PersistedResult:
    return _PersistedResult(pipeline, shard_arguments[:-1])


def _call_persisted(
    pipeline: bytes, persisted: _PersistedResult, shard: list[EdgeRunArrays]
) -> bytes:
    return serialize(run_pipeline(pickle.loads(pipeline), persisted.get_value(shard)))


def _export_shard(*shard_arguments: Any) -> tuple[NDArray[np.uint64], NDArray[np.float64]]:
    return _open_store(*shard_arguments).export_records_and_weights()


def _return_pipeline(pipeline: bytes) -> bytes:
    return pipeline


@dataclasses.dataclass(frozen=True)
class DaskExecutor:
    client: Any
    client_resources: Resources
    worker_resources: Resources
    directed: bool
    metadata: LoadMetadata
    #: A future for the cluster's copy of `metadata`.
    metadata_future: Any
    #: A future for each shard's list of runs.
    shards: list[Any]
    #: The address of each shard's preferred worker.
    workers: list[str]

    @property
    def available_memory(self) -> int:
        # The client receives the results of all shards at once.
        return self.client_resources.create_context().available_memory // len(self.shards)

    @functools.cached_property
    def local_store(self) -> EdgeStore:
        # A single client thread has one request in flight at a time. Tasks then never queue on a
        # worker, where another worker could steal them.
        context = dataclasses.replace(self.client_resources, threads=1).create_context()
        return EdgeStore.from_merged(context, self.directed, [], self.metadata)

    def map(self, pipeline: CallPipeline, persisted: list[Any] | None) -> list[Any]:
        serialized = self._send_pipeline(pipeline)
        if persisted is None:
            futures = self.submit_per_shard(_call_on_store, serialized)
        else:
            futures = [
                submit_task(self.client, _call_persisted, serialized, handle, shard, worker=worker)
                for handle, shard, worker in zip(persisted, self.shards, self.workers, strict=True)
            ]
        return list(map(pickle.loads, gather_results(self.client, futures)))

    def persist(self, pipeline: CallPipeline) -> list[Any]:
        return self.submit_per_shard(_create_persisted_result, self._send_pipeline(pipeline))

    def gather(self) -> LocalExecutor:
        return self._gathered_executor

    def select_graphs(
        self, context: _core.Context, indices: list[int], metadata: LoadMetadata
    ) -> DaskExecutor:
        return dataclasses.replace(
            self,
            metadata=metadata,
            metadata_future=submit_task(self.client, LoadMetadata, *metadata.__getnewargs__()),
            shards=[
                submit_task(self.client, select_runs, shard, indices, worker=worker)
                for shard, worker in zip(self.shards, self.workers, strict=True)
            ],
        )

    def encode_edges(self) -> bytes:
        runs = concatenate_runs(*gather_results(self.client, self.shards))
        context = self.client_resources.create_context()
        return EdgeStore.from_runs(context, self.directed, runs, self.metadata).to_bytes()

    def submit_per_shard(self, task: Callable[..., Any], *args: Any) -> list[Any]:
        """Submits `task(*args, worker_resources, directed, metadata, shard)` for each shard."""
        store_arguments = self.worker_resources, self.directed, self.metadata_future
        return [
            submit_task(self.client, task, *args, *store_arguments, shard, worker=worker)
            for shard, worker in zip(self.shards, self.workers, strict=True)
        ]

    @functools.cached_property
    def _gathered_executor(self) -> LocalExecutor:
        shards = [
            (align_array(records), align_array(weights))
            for records, weights in gather_results(
                self.client, self.submit_per_shard(_export_shard)
            )
        ]
        context = self.client_resources.create_context()
        return LocalExecutor(EdgeStore.from_merged(context, self.directed, shards, self.metadata))

    def _send_pipeline(self, pipeline: CallPipeline) -> Any:
        """Returns the serialized `pipeline`, or a future for it if it is large.

        Unlike scattered data, a task's result is recomputed if its worker is lost.
        """
        import dask

        serialized = serialize(pipeline)
        if len(serialized) < _MIN_SHARED_PIPELINE_BYTES:
            return serialized
        warning_threshold = {"distributed.admin.large-graph-warning-threshold": 2 * len(serialized)}
        with dask.config.set(warning_threshold):
            return submit_task(self.client, _return_pipeline, serialized, worker=self.workers[0])
