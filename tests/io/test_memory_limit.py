"""`load` stays within `memory_limit`, or raises an error that names a sufficient limit."""

import subprocess
import sys

import netcontrast as nc
import numpy as np
import polars as pl
import pytest

from tests.support.markers import linux_only

PEAK_MEMORY_SCRIPT = """
import re, numpy as np, scipy.sparse, netcontrast as nc
def read_status_mib(key):
    return int(re.search(key + r":\\s+(\\d+)", open("/proc/self/status").read())[1]) >> 10
{setup}
open("/proc/self/clear_refs", "w").write("5")
baseline_mib = read_status_mib("VmRSS")
try:
    nc.load({arguments}, threads=1, memory_limit=64 << 20).{attribute}
except nc.InputError as error:
    assert error.kind == "memory"
print(read_status_mib("VmHWM") - baseline_mib)
"""


FRAME_SETUP_SCRIPT = """
import pandas
sources, targets = np.random.default_rng(0).integers(10**6, size=(2, 15 * 10**5))
rows = pandas.DataFrame({"source": sources, "target": targets, "weight": sources / 7})
nc.load(rows[:9])
"""


@linux_only
@pytest.mark.parametrize(
    ("setup", "arguments", "attribute"),
    [
        ("open('t', 'w').writelines(f'a-{k} b-{k}\\n' for k in range(10**6))", "'t'", "labels"),
        ("", "[(0, 1)], vertices=10**8", "labels"),
        ("", "[(0, 1)], vertices=range(10**8)", "labels"),
        (FRAME_SETUP_SCRIPT, "[rows] * 6, repeats='sum'", "report"),
        (FRAME_SETUP_SCRIPT, "[rows] * 6, density=1e-6", "report"),
        ("m = np.full((1200, 1200), 0.5)", "[m] * 20", "_graphs.inner_products"),
        (
            "m = scipy.sparse.csr_array(np.tri(1500))\n"
            "for k in range(8): scipy.sparse.save_npz(str(k), m, compressed=False)",
            "[f'{k}.npz' for k in range(8)]",
            "report",
        ),
    ],
    ids=["text", "vertex count", "vertex range", "weights", "density", "dense weights", "npz"],
)
def test_peak_memory_is_within_limit(setup, arguments, attribute, tmp_path):
    script = PEAK_MEMORY_SCRIPT.format(setup=setup, arguments=arguments, attribute=attribute)
    assert int(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)) <= 96


RANDOM_ROWS = np.random.default_rng(0).integers(10**6, size=(400_000, 3))
LOAD_CALLS = {
    "density": lambda **limit: nc.load([RANDOM_ROWS] * 3, weight=True, density=1e-7, **limit),
    "text": lambda **limit: nc.load(
        pl.DataFrame(RANDOM_ROWS[:, :2], ["from", "to"]).select(pl.all().cast(str) + "-protein"),
        **limit,
    ),
    "large integers": lambda **limit: nc.load(RANDOM_ROWS[:, :2] << 30, **limit),
    "labels": lambda **limit: nc.load([(0, 1)], vertices=10**6, **limit).labels,
    "many graphs": lambda **limit: (
        nc.load(np.split(RANDOM_ROWS[:, :2], 2000) * 2, **limit)._graphs.shared_edge_counts
    ),
}


@pytest.mark.parametrize("load_data", LOAD_CALLS.values(), ids=LOAD_CALLS)
def test_suggested_memory_limit_is_sufficient(load_data):
    with pytest.raises(nc.InputError) as error:
        load_data(memory_limit=1 << 20)
    ((option, suggested_limit, _),) = error.value.remedies
    assert (error.value.kind, option) == ("memory", "memory_limit")
    load_data(memory_limit=int(suggested_limit))
    with pytest.raises(nc.InputError):
        load_data(memory_limit=int(suggested_limit) // 5)
