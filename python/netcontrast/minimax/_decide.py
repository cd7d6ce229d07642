"""Test selection according to Corollary 5.5."""

from typing import Unpack

from .. import _validation
from .._api.statistics import get_common_group_size, load_two_groups
from .._data import Data
from .._io.options import LoadOptions
from .._types import GraphInput
from ._decision import Decision
from ._frobenius import frobenius
from ._operator import operator, trimmed_operator


def decide(
    a: GraphInput | Data,
    b: GraphInput | None = None,
    *,
    eta: float = 0.05,
    delta: float | None = None,
    **options: Unpack[LoadOptions],
) -> Decision:
    """Run the test that Corollary 5.5 selects.

    With at least 2 graphs per group, this is `frobenius`. With one graph per group, it is
    `trimmed_operator` if `delta` is set, and `operator` otherwise.

    Parameters
    ----------
    a, b
        Two groups of equal size, or a `Data` object from `load`.
        Every nonzero weight counts as an edge.
    eta : float
        The risk. With the default constants, the type I error rate is at most `eta / 2`.
    delta : float, optional
        An upper bound on every edge probability.
    **options
        Passed to `load`.

    Returns
    -------
    Decision

    References
    ----------
    Ghoshdastidar, Gutzeit, Carpentier and von Luxburg, "Two-sample hypothesis testing for
    inhomogeneous random graphs", Annals of Statistics, 2020.

    Examples
    --------
    >>> import netcontrast as nc
    >>> nc.minimax.decide([(0, 1), (1, 2)], [(0, 1)]).test
    'operator'
    """
    _validation.check_fraction("eta", eta)
    if delta is not None:
        _validation.check_fraction("delta", delta, allow_one=True)
    graphs = load_two_groups(a, b, options)
    data = Data(graphs)
    if get_common_group_size(graphs) > 1:
        return frobenius(data, eta=eta)
    return (
        operator(data, eta=eta) if delta is None else trimmed_operator(data, eta=eta, delta=delta)
    )
