"""Spilling to disk leaves results unchanged and leaves no files behind."""

import contextlib
import errno
import os
import signal
import subprocess
import sys

import netcontrast as nc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.graphs import load_stack, two_group_samples
from tests.support.markers import linux_only
from tests.support.results import run_all_analyses


@given(
    two_group_samples([(1, 1), (2, 2), (40, 40)], max_vertices=30),
    st.sampled_from([1, 500, 20_000]),
)
def test_results_are_independent_of_memory_limit(sample, limit):
    assert run_all_analyses(load_stack(*sample, memory_limit=limit)) == run_all_analyses(
        load_stack(*sample)
    )


def test_large_matrix_streams_from_disk():
    graphs = nc.models.erdos_renyi(100_000, 1e-4).sample(2)
    limited, unlimited = nc.load(*graphs, memory_limit=16 << 20), nc.load(*graphs)
    assert nc.compare(limited, null="edges") == nc.compare(unlimited, null="edges")


def test_only_spectral_statistic_exceeds_memory_limit():
    graphs = nc.models.erdos_renyi(500_000, 4e-6).sample(2)
    data, views = nc.load(*graphs, memory_limit=50 << 20), ["density", "degree"]
    with pytest.raises(nc.InputError, match=r"needs about \d+ MiB.*memory_limit="):
        nc.compare(data, null="edges")
    assert nc.compare(data, null="edges", views=views) == nc.compare(
        *graphs, null="edges", views=views
    )


def list_open_descriptors(pid, directory):
    descriptors = []
    for name in os.listdir(f"/proc/{pid}/fd"):
        with contextlib.suppress(OSError):
            descriptors += [name] * os.readlink(f"/proc/{pid}/fd/{name}").startswith(str(directory))
    return descriptors


@linux_only
def test_spill_file_is_closed_on_drop_or_error(tmp_path):
    graph, options = (
        nc.models.erdos_renyi(2000, 0.2).sample(),
        {"memory_limit": 1, "spill_dir": tmp_path},
    )
    data = nc.load(graph, graph, **options)
    assert (len(list_open_descriptors("self", tmp_path)), os.listdir(tmp_path)) == (1, [])
    del data
    with pytest.raises(nc.InputError) as error:
        nc.load(iter([graph, [(0, None)]]), graph, **options)
    assert list_open_descriptors("self", tmp_path) == []
    error.match("label")


SPILLING_SCRIPT = """
import netcontrast as nc, resource, signal, sys, time
# A background job inherits an ignored SIGINT.
signal.signal(signal.SIGINT, signal.default_int_handler)
graph = nc.models.erdos_renyi(2000, 0.2).sample()
def generate_chunks():
    yield graph
    print(flush=True)
    while True:  # One long sleep would miss a signal delivered just before it.
        time.sleep(0.01)
if len(sys.argv) > 2:
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
nc.load(generate_chunks(), graph, memory_limit=1, spill_dir=sys.argv[1])
"""


@linux_only
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_signal_leaves_no_spill_file(tmp_path, signal_number):
    with subprocess.Popen(
        [sys.executable, "-c", SPILLING_SCRIPT, tmp_path],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as child:
        child.stdout.readline()
        assert len(list_open_descriptors(child.pid, tmp_path)) == 1
        child.send_signal(signal_number)
    assert os.listdir(tmp_path) == []


@linux_only
def test_failed_spill_write_names_spill_dir(tmp_path):
    child = subprocess.run(
        [sys.executable, "-c", SPILLING_SCRIPT, tmp_path, "full"],
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert f"OSError: [Errno {errno.EFBIG}] cannot spill to {tmp_path}" in child.stderr
    assert "spill_dir=" in child.stderr
