"""Reads and writes the state file: a ZIP archive of JSON and raw arrays. See docs/monitor.md."""

import contextlib
import dataclasses
import json
import os
import stat
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .. import _core, _validation
from .._errors import InputError
from .._resources import Resources
from .baseline import Baseline
from .entry_format import decode_entries, encode_entry
from .history import HistoryEntry, MonitorHistory, MonitorSettings

_FORMAT_NAME, _FORMAT_VERSION, _HEADER_MEMBER = "netcontrast monitor", 2, "state.json"


@contextlib.contextmanager
def lock_state(path: Path) -> Iterator[None]:
    """Acquires the write lock. It uses a separate file, because each save replaces `path`."""
    lock_path = Path(f"{path}.lock")
    with contextlib.suppress(FileExistsError), _create_with_permissions_of(path, lock_path):
        pass
    lock = _core.FileLock(str(lock_path))
    while not lock.try_acquire():
        time.sleep(0.01)
    try:
        yield
    finally:
        lock.release()


def write_state(path: Path, history: MonitorHistory) -> None:
    """Replaces `path` atomically. The caller must hold the lock from `lock_state`."""
    header = _core.SharedBytes(json.dumps(_build_header(history)).encode())
    members = [(_HEADER_MEMBER, header), *history.baseline.snapshots.to_members()]
    temporary_path = Path(f"{path}.unfinished")
    # A killed process may have left a stale temporary file.
    temporary_path.unlink(missing_ok=True)
    try:
        with _create_with_permissions_of(path, temporary_path):
            _core.write_archive(temporary_path, members)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


@contextlib.contextmanager
def _create_with_permissions_of(template: Path, path: Path) -> Iterator[None]:
    """Creates `path`. On exit, copies the owner, group and mode of `template`, if it exists."""
    status = template.stat() if template.exists() else None
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if status else 0o666)
    try:
        yield
        if status:
            if hasattr(os, "fchown"):
                # Only root may change the owner, but any member of the group may set the group.
                for owner_and_group in ((-1, status.st_gid), (status.st_uid, -1)):
                    with contextlib.suppress(OSError):
                        os.fchown(descriptor, *owner_and_group)
            os.fchmod(descriptor, stat.S_IMODE(status.st_mode))
    finally:
        os.close(descriptor)


def _build_header(history: MonitorHistory) -> dict[str, Any]:
    return {
        "format": _FORMAT_NAME,
        "version": _FORMAT_VERSION,
        "settings": dataclasses.asdict(history.settings),
        "directed": history.baseline.directed,
        "graphs": [
            {"total": total_weight, "unit": weight_scale}
            for total_weight, weight_scale in history.baseline.snapshots.weight_totals
        ],
        "entries": list(map(encode_entry, history.entries)),
    }


def read_state(path: Path) -> MonitorHistory:
    with _open_archive(path) as (header, members):
        settings = MonitorSettings.from_arguments(**header["settings"])
        weight_totals = [(graph["total"], graph["unit"]) for graph in header["graphs"]]
        baseline = Baseline(
            _validation.check_boolean("directed", header["directed"]),
            _core.SnapshotWindow(settings.window, weight_totals, list(members.items())),
        )
        history = MonitorHistory(settings, baseline, decode_entries(header["entries"]))
        _validate_lengths(history, len(weight_totals))
        return history


def _validate_lengths(history: MonitorHistory, snapshot_count: int) -> None:
    for key, length, max_length in (
        ("entries", len(history.entries), history.settings.history_length),
        ("graphs", snapshot_count, history.settings.window),
    ):
        expected = min(history.graph_count, max_length + 1)
        # Version 1 does not keep the extra item that replacing the latest graph needs.
        if length not in (expected, min(history.graph_count, max_length)):
            raise ValueError(f"{key} must have length {expected}; got {length}")


def read_entries(path: Path) -> tuple[HistoryEntry, ...]:
    with _open_archive(path, _HEADER_MEMBER) as (header, _):
        return decode_entries(header["entries"])


@contextlib.contextmanager
def _open_archive(
    path: Path, prefix: str = ""
) -> Iterator[tuple[Any, dict[str, _core.SharedBytes]]]:
    """Yields the header and the other members whose names start with `prefix`.

    A parsing error, here or in the `with` block, is reported as a damaged file.
    """
    try:
        members = dict(_core.read_archive(Resources().create_context(), path, prefix))
        header = json.loads(bytes(members.pop(_HEADER_MEMBER)))
        if header["format"] != _FORMAT_NAME:
            raise ValueError(f"format must be {_FORMAT_NAME!r}; got {header['format']!r:.60}")
        if _validation.check_integer("version", header["version"]) <= _FORMAT_VERSION:
            yield header, members
            return
    except (LookupError, ValueError, TypeError, OverflowError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: damaged, or not a monitor state file ({cause})") from None
    raise InputError(
        f"{path}: the format version must be at most {_FORMAT_VERSION}; got {header['version']}, "
        "which requires a newer netcontrast",
        kind="unsupported",
    )
