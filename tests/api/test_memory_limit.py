"""Every analysis stays within `memory_limit`, or raises an error that names a sufficient limit."""

import inspect
import subprocess
import sys

import netcontrast as nc
import numpy as np
import pytest
from netcontrast._features import eigen, open_store_views

from tests.support.markers import linux_only

LIMIT_MIB = 32
#: Memory that the limit does not cover: thread buffers and library code.
OVERHEAD_MIB = 32
PEAK_MEMORY_SCRIPT = """
import re, sys, numpy as np, scipy.linalg, scipy.sparse.linalg, scipy.special, netcontrast as nc
def read_status_mib(key):
    return int(re.search(key + r":\\s+(\\d+)", open("/proc/self/status").read())[1]) >> 10
def sample_groups(vertex_count, edge_count, m):
    endpoints = np.random.default_rng(0).integers(vertex_count, size=(2, m, edge_count, 2))
    endpoints[1, :, :2000] %= 100
    return map(list, endpoints)
(a, b), limit = sample_groups{size}, {limit} << 20
if {is_plot}:
    nc.plot([(0, 1)], [(0, 1)], null="edges", path=sys.argv[1])
open("/proc/self/clear_refs", "w").write("5")
baseline_mib = read_status_mib("VmRSS")
def run_analysis():
    nc.{call}, threads=1, memory_limit=limit)
try:
    run_analysis()
    required_limit = None
except nc.InputError as error:
    assert error.kind == "memory", error
    assert read_status_mib("VmHWM") - baseline_mib <= {limit} + {overhead}, error
    required_limit = limit = int(error.remedies[0].value)
if required_limit:
    run_analysis()
print(bool(required_limit), limit >> 20, read_status_mib("VmHWM") - baseline_mib)
"""


#: Input sizes: vertex count, edges per graph, and graphs per group.
MANY_EDGES = (20_000, 600_000, 2)
MANY_VERTICES = (300_000, 300_000, 1)
MANY_GRAPHS = (20_000, 150_000, 5)
#: In each of these calls, the edges or their feature matrix exceed the limit.
STREAMING_CALLS = [
    (MANY_EDGES, "compare(a, b"),
    (MANY_EDGES, "locate(a, b"),
    (MANY_EDGES, "effect_size(a, b"),
    (MANY_EDGES, "closeness_test(a, b, epsilon=1, distance='operator'"),
    (MANY_EDGES, "statistics(a, b"),
    (MANY_EDGES, "operator_norm(a, b"),
    (MANY_EDGES, "plot(a, b, path=sys.argv[1]"),
    (MANY_EDGES, "diff(a[0], b[0]"),
    (MANY_EDGES, "minimax.decide(a, b"),
    (MANY_EDGES, "minimax.density(a, b"),
    (MANY_EDGES, "minimax.frobenius(a, b"),
    (MANY_EDGES, "minimax.frobenius_log(a, b"),
    (MANY_EDGES, "minimax.operator(a, b"),
    ((20_000, 1_200_000, 1), "minimax.trimmed_operator(a, b, delta=0.1"),
    (MANY_EDGES, "literature.asymp_normal(a, b"),
    ((20, 100, 200), "literature.asymp_chi2(a, b"),
    ((2000, 40_000, 30), "scan(a + b"),
    (MANY_GRAPHS, "compare(a, b, n_resamples=9"),
    (MANY_GRAPHS, "locate(a, b, n_resamples=2, cluster_threshold=3"),
    (MANY_GRAPHS, "literature.boot_spectral(a, b, n_resamples=9"),
    (MANY_GRAPHS, "literature.boot_frobenius(a, b, n_resamples=9"),
]
OVER_LIMIT_CALLS = [
    (MANY_VERTICES, "compare(a, b, null='edges'"),
    (MANY_VERTICES, "locate(a, b, null='edges'"),
    (MANY_VERTICES, "operator_norm(a, b"),
    ((100, 200, 400), "compare(a, b, n_resamples=99"),
    ((5000, 20_000, 2), "locate(a, b, communities={i: i % 800 for i in range(5000)}"),
    ((5000, 50_000, 5), "locate(a, b, places='components', n_resamples=2"),
    ((3000, 20_000, 5), "literature.higher_criticism(a, b, n_resamples=19"),
    ((3000, 600_000, 1), "literature.asymp_tw(a, b, n_blocks=2"),
    ((1000, 200_000, 1), "literature.boot_ase(a, b, n_resamples=2"),
    ((1000, 200_000, 1), "literature.boot_epa(a, b, n_resamples=2"),
    (MANY_VERTICES, "compute_descriptors(a[0]"),
    ((300_000, 100_000, 15), "scan(a + b"),
    (MANY_VERTICES, "Monitor().update(a[0]"),
]


@linux_only
@pytest.mark.parametrize(("size", "call"), STREAMING_CALLS + OVER_LIMIT_CALLS)
def test_peak_memory_is_within_limit(size, call, tmp_path):
    script = PEAK_MEMORY_SCRIPT.format(
        size=size, call=call, limit=LIMIT_MIB, overhead=OVERHEAD_MIB, is_plot="plot" in call
    )
    command = [sys.executable, "-c", script, tmp_path / "figure.png"]
    raised, limit_mib, peak_mib = subprocess.check_output(command).split()
    assert (raised == b"True") == ((size, call) in OVER_LIMIT_CALLS)
    assert int(peak_mib) <= int(limit_mib) + OVERHEAD_MIB


def test_memory_cases_cover_every_analysis():
    covered = {call.split("(")[0] for _, call in STREAMING_CALLS + OVER_LIMIT_CALLS}
    for prefix, module in (("", nc), ("minimax.", nc.minimax), ("literature.", nc.literature)):
        for name in set(module.__all__) - {"load"}:
            member = getattr(module, name)
            if inspect.isfunction(member) and "options" in inspect.signature(member).parameters:
                assert prefix + name in covered


@pytest.mark.parametrize("weighted", [False, True])
def test_high_degree_rows_are_sorted_within_limit(weighted):
    rows = np.random.default_rng(0).integers(1, [50, 60_000, 9], size=(2, 300_000, 3))
    options = {"weight": True, "repeats": "sum"} if weighted else {"weight": False}
    limited, unlimited = (
        nc.load(*rows, memory_limit=limit, **options) for limit in (1 << 20, None)
    )
    (actual, _), (expected, _) = (
        eigen.compute_operator_norm(open_store_views(data._graphs), np.array([1.0, -1.0]))
        for data in (limited, unlimited)
    )
    assert actual == expected > 0
