"""The exact difference between two graphs."""

from .analysis import diff
from .result import Diff

__all__ = ["Diff", "diff"]
