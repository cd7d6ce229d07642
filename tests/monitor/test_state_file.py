"""The monitor's state file: format, compatibility, corruption and concurrent access."""

import errno
import functools
import io
import json
import operator
import os
import shutil
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import netcontrast as nc
import numpy as np
import pytest
from netcontrast._cli import main

from tests.support.monitor_series import add_hub, sample_stationary_series, train_monitor

VERSION_1_STATE_PATH = Path(__file__).parents[1] / "states" / "monitor-v1.zip"


@pytest.fixture
def state_path(tmp_path):
    train_monitor(sample_stationary_series(6), window=4).save(tmp_path / "state")
    return tmp_path / "state"


def edit_archive_member(path, name, edit):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, edit(content) if member == name else content)


def test_save_and_open_between_updates_preserves_results(tmp_path):
    graphs = [day + 20 * index for index, day in enumerate(sample_stationary_series(70))]
    graphs[30], graphs[41], checks, file_sizes = [], add_hub(graphs[41], 10**12, 200), [], []
    nc.Monitor(window=8, season=2).save(tmp_path / "state")
    for graph in graphs:
        monitor = nc.Monitor.open(tmp_path / "state")
        checks.append(monitor.update(graph))
        monitor.save(tmp_path / "state")
        file_sizes.append((tmp_path / "state").stat().st_size)
    assert tuple(checks) == nc.scan(graphs, window=8, season=2).checks
    assert checks[41].vertices[0] == 10**12
    assert file_sizes[-1] < 1.2 * file_sizes[25]


def make_version_1_graph(day):
    """Returns one graph of the version 1 file: directed, weighted, with mixed-type labels."""
    pairs = [(i, (i * i + day * (i % 3)) % 41) for i in range(1, 40)]
    rows = "".join(f"{i},v{j},{1 + (i + day) % 4}\n" for i, j in pairs)
    return io.BytesIO(f"source,target,weight\n{rows}".encode())


def test_version_1_file_is_readable(tmp_path):
    """The file was saved after days 1 to 12. It must never be regenerated."""
    monitor, replayed = (
        nc.Monitor.open(shutil.copy(VERSION_1_STATE_PATH, tmp_path)),
        nc.Monitor(5, 2, 3.5),
    )
    assert (monitor.window, monitor.season, monitor.cutoff, monitor.n_graphs) == (5, 2, 3.5, 12)
    for day in range(1, 13):
        replayed.update(make_version_1_graph(day), f"2026-01-{day:02}", directed=True)
    assert monitor.update([], "2026-01-12").n_edges == 39
    result, expected = (
        monitor.update(make_version_1_graph(13)),
        replayed.update(make_version_1_graph(13)),
    )
    assert result.scores == pytest.approx(expected.scores, abs=1e-4)
    assert len(result.scores) == 4


def test_version_1_file_allows_replacing_its_latest_graph():
    monitor = nc.Monitor.open(VERSION_1_STATE_PATH)
    with pytest.raises(nc.InputError, match="without weights"):
        monitor.update([(1, 2)], replace=True)
    check = monitor.update(make_version_1_graph(20), replace=True)
    assert (check.ready, check.time, monitor.n_graphs) == (True, "2026-01-12", 12)


def make_version_2_graph(day):
    """Returns one graph of the version 2 file, which has seven heavy edges."""
    heavy_rows = "".join(f"{i},w,{10**6 + day}\n" for i in range(7))
    return io.BytesIO(make_version_1_graph(day).read() + heavy_rows.encode())


def test_version_2_file_is_readable():
    """The file was saved after days 1 to 8. It must never be regenerated."""
    monitor = nc.Monitor.open(VERSION_1_STATE_PATH.with_name("monitor-v2.zip"))
    check = monitor.update(make_version_2_graph(9), replace=True)
    expected = nc.scan([make_version_2_graph(day) for day in [*range(1, 8), 9]], window=5)
    assert check.scores == pytest.approx(expected.checks[-1].scores, abs=1e-4)
    assert len(check.scores) == 4


@pytest.mark.parametrize("edit", [lambda content: content[8:], lambda content: bytes(len(content))])
@pytest.mark.parametrize("name", ["heavy_keys.u8", "heavy_weights.f8"])
def test_invalid_heavy_edges_are_rejected(tmp_path, name, edit):
    path = shutil.copy(VERSION_1_STATE_PATH.with_name("monitor-v2.zip"), tmp_path)
    edit_archive_member(path, f"graphs/0/{name}", edit)
    with pytest.raises(nc.InputError, match="damaged"):
        nc.Monitor.open(path)


def test_documented_format_decodes_to_edges(tmp_path):
    rng = np.random.default_rng(0)
    graphs = [rng.integers(n, size=(3000, 2)) for n in (1000, 10**6)]
    graphs.append(graphs[1][:9])
    monitor = nc.Monitor()
    for graph in graphs:
        monitor.update(graph, directed=True)
    monitor.save(tmp_path / "state")
    with zipfile.ZipFile(tmp_path / "state") as archive:
        member_names = (name.split(".") for name in archive.namelist()[1:])
        arrays = {
            stem: np.frombuffer(archive.read(f"{stem}.{dtype}"), "<" + dtype)
            for stem, dtype in member_names
        }
    labels = np.split(arrays["vertices/text"], np.cumsum(arrays["vertices/lengths"])[:-1])
    stable_ids = dict(
        zip((int(label.tobytes()) for label in labels), arrays["vertices/numbers"], strict=True)
    )
    assert {arrays[f"graphs/{index}/gaps"].itemsize for index in range(3)} == {2, 4}
    for index, graph in enumerate(graphs):
        id_pairs = [(int(stable_ids[i]), int(stable_ids[j])) for i, j in graph if i != j]
        keys = {max(i, j) * (max(i, j) - 1) + 2 * min(i, j) + (i > j) for i, j in id_pairs}
        deltas = arrays[f"graphs/{index}/gaps"]
        assert np.cumsum(deltas)[deltas != np.iinfo(deltas.dtype).max].tolist() == sorted(keys)


def test_corruption_is_detected_or_harmless(state_path):
    original_bytes, expected = state_path.read_bytes(), nc.Monitor.open(state_path).update([(1, 2)])
    messages = []
    offsets = [
        *range(0, len(original_bytes), 97),
        *range(len(original_bytes) - 400, len(original_bytes)),
    ]
    flipped = (
        original_bytes[:offset]
        + bytes([original_bytes[offset] ^ 0x81])
        + original_bytes[offset + 1 :]
        for offset in offsets
    )
    for content in (
        b"",
        b"{}",
        original_bytes[:-1],
        original_bytes[: len(original_bytes) // 2],
        *flipped,
    ):
        state_path.write_bytes(content)
        try:
            assert nc.Monitor.open(state_path).update([(1, 2)]) == expected
        except nc.InputError as error:
            messages.append(str(error))
    assert len(messages) > len(offsets) / 2
    assert all(message.startswith(f"{state_path}: damaged") for message in messages)


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("state.json", lambda content: content.replace(b'"version": 2', b'"version": 3'), "newer"),
        ("state.json", lambda content: content.replace(b'"window": 4', b'"window": 2'), "damaged"),
        ("state.json", lambda content: b"[]", "damaged"),
        ("vertices/numbers.u4", lambda content: content[:-4], "damaged"),
        ("vertices/numbers.u4", lambda content: b"\xff" * len(content), "damaged"),
        ("vertices/text.u1", lambda content: content[::-1], "damaged"),
        ("graphs/0/shares.f4", lambda content: content[4:], "damaged"),
        ("graphs/0/active.u8", lambda content: bytes(64) + content, "damaged"),
    ],
)
def test_unreadable_state_file_is_not_overwritten(
    state_path, write_file, capsys, name, edit, message
):
    edit_archive_member(state_path, name, edit)
    original_bytes = state_path.read_bytes()
    assert main(["watch", write_file("1 2\n"), "--state", str(state_path)]) == 2
    assert message in capsys.readouterr().err
    assert state_path.read_bytes() == original_bytes


def test_conflicting_save_is_rejected(state_path):
    first, second = nc.Monitor.open(state_path), nc.Monitor.open(state_path)
    first.update([], "a")
    second.update([], "b")
    first.save(state_path)
    first.save(state_path)
    with pytest.raises(nc.InputError, match="another job"):
        second.save(state_path)


def start_python(code, *args):
    script = f"import sys, netcontrast as nc\npath = sys.argv[1]\n{code}"
    return subprocess.Popen([sys.executable, "-c", script, *args], stdout=subprocess.PIPE)


def test_concurrent_locked_updates_are_all_saved(tmp_path):
    code = """
print(flush=True)
for day in range(40):
    with nc.Monitor.locked(path) as monitor:
        monitor.update([(1, 2)])"""
    for process in [start_python(code, tmp_path / "state") for _ in range(3)]:
        process.communicate()
    assert nc.Monitor.open(tmp_path / "state").n_graphs == 120


def test_killed_save_leaves_intact_state(tmp_path):
    state_path = tmp_path / "state"
    train_monitor(nc.models.erdos_renyi(3000, 0.01).sample(8, rng=0)).save(state_path)
    original_bytes = state_path.read_bytes()
    code = "monitor = nc.Monitor.open(path)\nprint(flush=True)\nwhile True: monitor.save(path)"
    for delay in (0.001, 0.004, 0.011, 0.02):
        with start_python(code, state_path) as process:
            process.stdout.readline()
            time.sleep(delay)
            process.kill()
        assert state_path.read_bytes() == original_bytes
    nc.Monitor.open(state_path).save(state_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["state", "state.lock"]


@pytest.mark.skipif(sys.platform == "win32", reason="requires symlinks and POSIX permissions")
def test_save_preserves_symlinks_and_permissions(state_path):
    state_path.chmod(0o600)
    link = state_path.with_name("link")
    link.symlink_to(state_path)
    nc.Monitor().save(link)
    assert link.is_symlink()
    assert (nc.Monitor.open(state_path).n_graphs, state_path.stat().st_mode & 0o777) == (0, 0o600)


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="chown requires root")
@pytest.mark.parametrize("mode", [0o440, 0o660])
def test_state_and_new_lock_file_get_the_owner_group_and_mode(state_path, mode):
    lock_path = state_path.with_suffix(".lock")
    lock_path.unlink()
    os.chown(state_path, 501, 502)
    state_path.chmod(mode)
    nc.Monitor().save(state_path)
    for status in (state_path.stat(), lock_path.stat()):
        assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (501, 502, mode)


@pytest.mark.parametrize("missing_fraction", [1e-9, 0.02, 0.5, 1])
def test_failed_write_reports_errno_and_keeps_state(state_path, capfd, missing_fraction):
    resource = pytest.importorskip("resource")
    monitor, original_bytes = nc.Monitor.open(state_path), state_path.read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    size_limit = int(len(original_bytes) * (1 - missing_fraction))
    resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, limits[1]))
    try:
        with pytest.raises(OSError, match="too large") as error:
            monitor.save(state_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (error.value.errno, capfd.readouterr().err) == (errno.EFBIG, "")
    assert state_path.read_bytes() == original_bytes
    assert not state_path.with_suffix(".unfinished").exists()


@pytest.mark.parametrize(
    ("keys", "value"),
    [
        ((), []),
        ((-1,), None),
        ((-1, "timed"), "no"),
        ((-1, "dated"), True),
        ((-1, "weighted"), 1),
        ((-1, "observation", "position"), 9),
        ((-1, "observation", "edges"), -1),
        ((-1, "observation", "values"), {}),
        ((-1, "observation", "values", "density"), -5),
        ((-1, "observation", "values", "local"), 10**400),
        ((-1, "observation", "errors", "density"), float("nan")),
        ((-1, "check", "time"), [1]),
        ((-1, "check", "score"), None),
        ((-1, "check", "view"), "other"),
        ((-1, "check", "vertices"), "abc"),
        ((0, "check", "alarm"), True),
    ],
)
def test_invalid_entry_is_rejected_on_open(state_path, keys, value):
    def replace_value(content):
        header = json.loads(content)
        *parent_keys, key = "entries", *keys
        functools.reduce(operator.getitem, parent_keys, header)[key] = value
        return json.dumps(header)

    edit_archive_member(state_path, "state.json", replace_value)
    with pytest.raises(nc.InputError, match="damaged"):
        nc.Monitor.open(state_path)


def test_concurrent_updates_and_saves_of_one_monitor_are_all_counted(tmp_path):
    monitor, [graph] = nc.Monitor(), sample_stationary_series(1)

    def update_and_save(index):
        monitor.update(graph, index // 2)
        monitor.save(tmp_path / "state")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(update_and_save, range(60)))
    assert monitor.n_graphs == nc.Monitor.open(tmp_path / "state").n_graphs == 30


def test_equal_concurrent_updates_conflict_unless_they_have_a_time(state_path):
    first, second = nc.Monitor.open(state_path), nc.Monitor.open(state_path)
    for monitor in (first, second):
        monitor.update([], "a")
        monitor.save(state_path)
        monitor.update([])
    first.save(state_path)
    second.save(state_path.with_name("backup"))
    with pytest.raises(nc.InputError, match="another job"):
        second.save(state_path)
