"""Shared pytest markers."""

import sys

import pytest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="requires /proc, fork or rlimits")
parametrize_directed = pytest.mark.parametrize("directed", [False, True])
