"""Use inside a host program: threads, forks, signals, imports and resource limits."""

import gzip
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import netcontrast as nc
import polars as pl
import pytest
from netcontrast._resources import read_cgroup_headroom

from tests.support.markers import linux_only


def run_analysis():
    graphs = nc.models.erdos_renyi(3000, 0.01).sample(2)
    return nc.compare(*graphs, null="edges", threads=2).pvalue, nc.operator_norm(*graphs)


def run_python(script, *args):
    return subprocess.run(
        [sys.executable, "-c", script, *map(str, args)], capture_output=True, text=True, timeout=120
    )


def test_concurrent_calls_agree_and_print_nothing(capfd):
    with ThreadPoolExecutor(4) as pool:
        assert {future.result() for future in [pool.submit(run_analysis) for _ in range(8)]} == {
            run_analysis()
        }
    assert capfd.readouterr() == ("", "")


@linux_only
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_forked_child_works_after_parent_used_threads():
    expected = run_analysis()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(run_analysis).get(timeout=60) == expected


LONG_RUNNING_SCRIPT = """
import netcontrast as nc
graphs = nc.models.erdos_renyi(20_000, 0.001).sample(40)
report_progress = lambda stage, *_: stage == "permuting" and print(flush=True)
data = nc.load(graphs[:20], graphs[20:], progress=report_progress)
try:
    nc.compare(data, n_resamples=10**6, views="spectral")
except KeyboardInterrupt:
    print("interrupted")
"""


@linux_only
def test_sigint_interrupts_long_call():
    with subprocess.Popen(
        [sys.executable, "-c", LONG_RUNNING_SCRIPT], stdout=subprocess.PIPE, text=True
    ) as child:
        child.stdout.readline()
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=30)[0].strip() == "interrupted"


def test_gil_is_released_and_progress_callback_can_cancel():
    class CancelledError(Exception):
        pass

    tick_count, ticks_at_callback = [0], []

    def report_progress(stage, done, total):
        if stage == "permuting":
            ticks_at_callback.append(tick_count[0])
        if len(ticks_at_callback) == 4:
            raise CancelledError

    graphs = nc.models.erdos_renyi(5000, 0.002).sample(40)
    data = nc.load(graphs[:20], graphs[20:], progress=report_progress)
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(nc.compare, data, n_resamples=10**5, views="spectral")
        while not future.done():
            tick_count[0] += 1
            time.sleep(0.001)
    assert isinstance(future.exception(), CancelledError)
    assert ticks_at_callback[-1] - ticks_at_callback[0] > 10


@linux_only
@pytest.mark.parametrize("threads", [1, 3])
def test_thread_count_matches_threads_option(threads):
    script = """
import netcontrast as nc, numpy as np, os, scipy.sparse.linalg, sys
graphs = np.random.default_rng(0).integers(50_000, size=(2, 600_000, 2))
initial_thread_count = len(os.listdir("/proc/self/task"))
nc.compare(*graphs, null="edges", threads=int(sys.argv[1]))
print(len(os.listdir("/proc/self/task")) - initial_thread_count)
"""
    assert int(run_python(script, threads).stdout) == threads - 1


@linux_only
def test_parquet_decoding_respects_threads_option(tmp_path):
    path = tmp_path / "graph.parquet"
    pl.DataFrame({"source": range(100_000), "target": range(1, 100_001)}).write_parquet(path)
    script = """
import netcontrast as nc, os, pyarrow.parquet, sys
pyarrow.array([1]).to_numpy()
initial_thread_count = len(os.listdir("/proc/self/task"))
nc.load(sys.argv[1], sys.argv[1], threads=1)
print(len(os.listdir("/proc/self/task")) - initial_thread_count)
"""
    assert int(run_python(script, path).stdout) == 0


def test_import_loads_no_heavy_dependency():
    heavy_modules = (
        "{'scipy', 'pandas', 'matplotlib', 'dask', 'pyarrow', 'networkx', 'numpy.random'}"
    )
    assert (
        run_python(f"import netcontrast, sys; print({heavy_modules} & set(sys.modules))").stdout
        == "set()\n"
    )


RESOURCE_LIMITED_SCRIPT = """
import netcontrast as nc, resource, sys
limit_bytes = int(open("/proc/self/statm").read().split()[0]) * 4096 + (600 << 20)
resource.setrlimit(resource.RLIMIT_AS, (limit_bytes, limit_bytes))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
try:
    data = nc.load([sys.argv[1]] * int(sys.argv[2]), sys.argv[1], threads=2)
    print(data.n_vertices, nc.compare(data, null="edges").pvalue)
except nc.InputError as error:
    print(error)
"""


MATRIX_MARKET_HEADER = b"%%MatrixMarket matrix coordinate pattern symmetric\n"
OVERSIZED_NPY_HEADER = (
    b"\x93NUMPY\x01\x00\x76\x00"
    + b"{'descr': '<i8', 'fortran_order': False, 'shape': (1000000000000, 2)}".ljust(118)
)


@linux_only
@pytest.mark.parametrize(
    ("content", "graph_count", "expected"),
    [
        pytest.param(gzip.compress(b"7" * 2**22) * 1000, 1, "limit of 16 MiB", id="line length"),
        pytest.param(b"1 2\n", 10_001, "limit of 10,000 graphs", id="graphs"),
        pytest.param(
            MATRIX_MARKET_HEADER + b"9999999999 9999999999 1\n2 1\n",
            1,
            "limit of 1000000000",
            id="vertices",
        ),
        pytest.param(
            MATRIX_MARKET_HEADER + b"900000000 900000000 1\n900000000 1\n",
            1,
            "900000000 1.0",
            id="declared size",
        ),
        pytest.param(
            MATRIX_MARKET_HEADER + b"9 9 999999999999\n2 1\n",
            1,
            "truncated",
            id="declared entry count",
        ),
        pytest.param(OVERSIZED_NPY_HEADER, 1, "truncated", id="declared shape"),
        pytest.param(b"1 18446744073709551615\n", 1, "2 1.0", id="largest label"),
    ],
)
def test_oversized_inputs_are_handled_within_resource_limits(
    write_file, content, graph_count, expected
):
    assert expected in run_python(RESOURCE_LIMITED_SCRIPT, write_file(content), graph_count).stdout


@pytest.mark.parametrize(
    ("cgroup_entry", "directory", "names"),
    [
        ("0::/job/step", "job", ("max", "current", "inactive_file")),
        ("0::/job/step", "job", ("high", "current", "active_file")),
        (
            "4:memory:/job/step",
            "memory/job",
            ("limit_in_bytes", "usage_in_bytes", "total_inactive_file"),
        ),
    ],
)
def test_default_memory_limit_reads_cgroup_files(tmp_path, cgroup_entry, directory, names):
    cgroup_path = f"sys/fs/cgroup/{directory}"
    files = {
        "proc/self/cgroup": f"2:cpu:/other\n{cgroup_entry}",
        f"{cgroup_path}/step/memory.{names[0]}": "max",
        f"{cgroup_path}/memory.{names[0]}": "1000",
        f"{cgroup_path}/memory.{names[1]}": "700",
        f"{cgroup_path}/memory.stat": f"anon 1\n{names[2]} 200",
    }
    for name, text in files.items():
        os.makedirs((tmp_path / name).parent, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(read_cgroup_headroom(tmp_path)) == [500]
