"""Hypothesis settings and fixtures shared by all tests."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_directory():
    """The directory of real data sets. Skips the test if `NETCONTRAST_DATA` does not name one."""
    if not os.path.isdir(os.environ.get("NETCONTRAST_DATA", "")):
        pytest.skip("NETCONTRAST_DATA must be the directory of real data sets")
    return Path(os.environ["NETCONTRAST_DATA"]).resolve()


@pytest.fixture
def write_file(tmp_path):
    """A function that writes text or bytes to a temporary file and returns its path."""

    def write_file(content, name="graph.txt"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write_file


@pytest.fixture
def large_graph_methods(monkeypatch):
    """Disables edge resampling, so that small graphs use the methods for large graphs."""
    monkeypatch.setattr("netcontrast._edge_null.distribution.MAX_RESAMPLED_PAIRS", 0)


@pytest.fixture
def without_sign_flips(monkeypatch):
    """Isolates the permutation test, for comparisons with an enumeration of permutations."""
    monkeypatch.setattr(
        "netcontrast._procedures.permutation_test.PermutationTest._needs_sign_flips", False
    )
