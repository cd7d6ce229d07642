"""The tests and bounds of Ghoshdastidar, Gutzeit, Carpentier and von Luxburg, "Two-sample
hypothesis testing for inhomogeneous random graphs".

With its default threshold, each test has a type I error rate of at most `eta / 2` at every sample
size, provided that edges are independent. The tests are conservative: `netcontrast.compare` is more
powerful.
"""

from ._decide import decide
from ._decision import Decision
from ._density import density
from ._frobenius import frobenius, frobenius_log
from ._operator import operator, trimmed_operator
from ._separation import Separation, separation

__all__ = [
    "Decision",
    "Separation",
    "decide",
    "density",
    "frobenius",
    "frobenius_log",
    "operator",
    "separation",
    "trimmed_operator",
]
