"""The drift monitor, which scores each graph of a series against the preceding graphs."""

from .monitor import Monitor
from .results import Check
from .series import Scan, scan

__all__ = ["Check", "Monitor", "Scan", "scan"]
