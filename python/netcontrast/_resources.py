"""Settings for threads, memory, the spill directory, progress and logging."""

import contextlib
import dataclasses
import functools
import itertools
import logging
import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from . import _core, _validation

type ProgressCallback = Callable[[str, int, int], object]

#: The default `memory_limit` as a fraction of free memory, which leaves some for Python and others.
_DEFAULT_MEMORY_FRACTION = 0.8

logger = logging.getLogger("netcontrast")


@contextlib.contextmanager
def log_phase(phase: str) -> Iterator[None]:
    """Logs the duration of a `with` block or a decorated function, unless it raises."""
    start = time.perf_counter()
    yield
    seconds = time.perf_counter() - start
    logger.info("%s: %.3f s", phase, seconds, extra={"phase": phase, "seconds": seconds})


@dataclasses.dataclass(frozen=True)
class Resources:
    threads: int | None = None
    memory_limit: int | None = None
    spill_dir: str | os.PathLike[str] | None = None
    progress: bool | ProgressCallback = False

    def __post_init__(self) -> None:
        if self.threads is not None:
            _validation.check_integer("threads", self.threads, maximum=4096)
        if self.memory_limit is not None:
            _validation.check_integer("memory_limit (in bytes)", self.memory_limit)
        if not callable(self.progress):
            _validation.check_boolean("progress", self.progress)

    @property
    def thread_count(self) -> int:
        return self.threads or _query_system_resources(int(time.monotonic()))[0]

    @property
    def progress_callback(self) -> ProgressCallback | None:
        return (
            self.progress if callable(self.progress) else _print_progress if self.progress else None
        )

    def create_context(self) -> _core.Context:
        _, free_bytes = _query_system_resources(int(time.monotonic()))
        if self.spill_dir is not None:
            os.scandir(self.spill_dir).close()
        return _core.Context(
            self.thread_count,
            self.memory_limit or int(_DEFAULT_MEMORY_FRACTION * free_bytes),
            self.spill_dir or tempfile.gettempdir(),
            self.progress_callback,
        )


def _print_progress(stage: str, completed_count: int, total_count: int) -> None:
    # End with a carriage return, so that the next output overwrites this line.
    sys.stderr.write(f"{f'{stage}: {completed_count + 1} of {max(total_count, 1)}':<40}\r")
    sys.stderr.flush()


@functools.lru_cache(maxsize=1)
def _query_system_resources(_second: int) -> tuple[int, int]:
    """Returns the core count and the free bytes. `_second` expires the cache every second."""
    core_count, free_bytes = _core.Context.query_machine()
    if sys.platform == "linux":
        free_bytes = min(
            [free_bytes, *read_cgroup_headroom(Path("/")), *_read_address_space_headroom()]
        )
    return core_count, max(free_bytes, 1)


def read_cgroup_headroom(root: Path) -> Iterator[int]:
    """Yields the bytes available under each limit of this process's cgroups (v1 or v2)."""
    with contextlib.suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controllers not in ("", "memory"):
                continue
            # A cgroup is throttled above `high`. Active and inactive file cache is reclaimable.
            limits, usage, prefix = (
                (["limit_in_bytes"], "usage_in_bytes", "total_")
                if controllers
                else (["max", "high"], "current", "")
            )
            process_cgroup = Path(path.lstrip("/"))
            for cgroup, limit in itertools.product(
                (process_cgroup, *process_cgroup.parents), limits
            ):
                directory = root / "sys/fs/cgroup" / controllers / cgroup
                with contextlib.suppress(OSError, ValueError):
                    headroom_bytes = int((directory / f"memory.{limit}").read_text())
                    headroom_bytes -= int((directory / f"memory.{usage}").read_text())
                    stats = dict(
                        map(str.split, (directory / "memory.stat").read_text().splitlines())
                    )
                    cache_sizes = (
                        stats.get(f"{prefix}{state}_file", 0) for state in ("active", "inactive")
                    )
                    yield headroom_bytes + sum(map(int, cache_sizes))


def _read_address_space_headroom() -> Iterator[int]:
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    if limit != resource.RLIM_INFINITY:
        page_count = int(Path("/proc/self/statm").read_text().split()[0])
        yield limit - page_count * resource.getpagesize()


class _BlasThreadLimiter:
    """A reentrant, thread-safe context manager that limits BLAS to one thread.

    BLAS threads would ignore `threads=`, and busy-wait on the cores that the kernels need.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._active_count = 0
        self._limiter: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if self._active_count == 0:
                controller = _get_blas_controller("scipy.linalg" in sys.modules)
                self._limiter = controller.limit(limits=1)
                # A thread that sets a limit controls OpenBLAS until it exits a limiter. Release it
                # now, because another thread may be the one that restores the limit.
                with controller.limit(limits=1):
                    pass
            self._active_count += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._active_count -= 1
            if self._active_count == 0:
                with self._limiter:  # Restores the limit on exit, and releases OpenBLAS.
                    pass


@functools.cache
def _get_blas_controller(_with_scipy: bool) -> Any:
    """Finds the loaded BLAS libraries. `_with_scipy` is a cache key, as SciPy loads another."""
    import threadpoolctl

    return threadpoolctl.ThreadpoolController().select(user_api="blas")


single_threaded_blas = _BlasThreadLimiter()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=single_threaded_blas.reset)
