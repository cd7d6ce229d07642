"""The minimax test for a difference in edge count."""

import math
from typing import Unpack

from .. import _validation
from .._api.statistics import get_common_group_size, load_two_groups
from .._data import Data
from .._design import TwoGroups
from .._edge_null import EdgeNullDistribution
from .._io.options import LoadOptions
from .._types import GraphInput
from ._decision import Decision, build_decision, resolve_constant


def density(
    a: GraphInput | Data,
    b: GraphInput | None = None,
    *,
    eta: float = 0.05,
    t1: float | None = None,
    t2: float = 0.0,
    **options: Unpack[LoadOptions],
) -> Decision:
    """Test for a difference in edge count (Proposition 6.4).

    The statistic is `abs(sum of S-)`, and the default threshold is
    `sqrt(2 (sum of S+) ln(4 / eta))`.

    Parameters
    ----------
    a, b
        Two groups of equal size, or a `Data` object from `load`.
        Every nonzero weight counts as an edge.
    eta : float
        The risk. With the default constants, the type I error rate is at most `eta / 2`.
    t1, t2 : float, optional
        The paper's thresholds for the difference and for the sum of the two densities.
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
    >>> p, q = nc.models.erdos_renyi(200, 0.1), nc.models.erdos_renyi(200, 0.5)
    >>> nc.minimax.density(p.sample(rng=1), q.sample(rng=2)).reject
    True
    """
    eta, t2 = _validation.check_fraction("eta", eta), _validation.check_non_negative("t2", t2)
    data = load_two_groups(a, b, options)
    n, m = data.n_vertices, get_common_group_size(data)
    edge_count_a, edge_count_b = map(sum, data.report.n_edges)
    variance_proxy = edge_count_a + edge_count_b
    if data.directed:
        # The two directions of a pair may be dependent. If they change together, they contribute 4
        # to the variance proxy of Hoeffding's bound instead of 2.
        patterns = EdgeNullDistribution(
            data, TwoGroups(list(range(2 * m)), m, True), weighted=False
        ).patterns
        variance_proxy = max(
            variance_proxy, int(patterns.pair_counts @ patterns.classes @ [1, 1, 4, 0])
        )
    possible_edge_count = max(m * n * (n - 1) // (1 if data.directed else 2), 1)
    t1 = resolve_constant(
        "t1", t1, math.sqrt(2 * variance_proxy * math.log(4 / eta)) / possible_edge_count
    )
    passes_t2 = edge_count_a + edge_count_b > t2 * possible_edge_count
    return build_decision(
        data,
        "density",
        eta,
        float(abs(edge_count_a - edge_count_b)),
        t1 * possible_edge_count,
        passes_t2=passes_t2,
        t1=t1,
        t2=t2,
    )
