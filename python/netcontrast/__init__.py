"""Do two groups of graphs on the same vertices come from the same model?

`compare` tests for any difference, `effect_size` estimates its size, and `locate` finds it.
`diff` lists the edges that differ between two builds of one graph.
`Monitor` and `scan` detect drift in a series of graphs.
"""

from . import literature, minimax, models
from ._api.compare import compare
from ._api.comparison import Comparison, View
from ._api.descriptors import compute_descriptors
from ._api.distances import Closeness, EffectSize, Interval
from ._api.effect_size import closeness_test, effect_size
from ._api.locate.analysis import locate
from ._api.locate.result import Component, Locations
from ._api.plot import plot
from ._api.power import Power, power
from ._api.statistics import Statistics, operator_norm, statistics
from ._core import VERSION as _VERSION
from ._data import Data, LoadReport
from ._data.load import load
from ._diff import Diff, diff
from ._errors import InputError
from ._monitor import Check, Monitor, Scan, scan

__version__ = _VERSION
__all__ = [
    "Check",
    "Closeness",
    "Comparison",
    "Component",
    "Data",
    "Diff",
    "EffectSize",
    "InputError",
    "Interval",
    "LoadReport",
    "Locations",
    "Monitor",
    "Power",
    "Scan",
    "Statistics",
    "View",
    "closeness_test",
    "compare",
    "compute_descriptors",
    "diff",
    "effect_size",
    "literature",
    "load",
    "locate",
    "minimax",
    "models",
    "operator_norm",
    "plot",
    "power",
    "scan",
    "statistics",
]
