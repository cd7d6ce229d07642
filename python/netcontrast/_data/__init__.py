"""Loaded graphs, stored in this process or sharded across Dask workers."""

from .collection import GraphCollection
from .data import Data
from .executor import Sharded
from .load import as_collection, load
from .report import LoadReport

__all__ = ["Data", "GraphCollection", "LoadReport", "Sharded", "as_collection", "load"]
