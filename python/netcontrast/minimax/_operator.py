"""The minimax tests in operator norm, which apply even to one graph per group."""

import math
from typing import Unpack

from .. import _validation
from .._api.statistics import (
    compute_difference_norm,
    compute_row_sums,
    get_common_group_size,
    load_two_groups,
)
from .._data import Data
from .._data.collection import GraphCollection
from .._errors import InputError
from .._io.options import LoadOptions
from .._types import GraphInput
from ._decision import Decision, build_decision, compute_log_n_over_eta, resolve_constant


def operator(
    a: GraphInput | Data,
    b: GraphInput | None = None,
    *,
    eta: float = 0.05,
    t1: float | None = None,
    t2: float = 0.0,
    **options: Unpack[LoadOptions],
) -> Decision:
    """Test (11), the operator-norm test, which applies even to one graph per group.

    It rejects if `‖S-‖op / sqrt(‖S+‖row) > t1 sqrt(ln(n / eta))` and `‖S+‖row > t2 ln(n / eta)`.
    The default threshold is `sqrt(2 ln(4n / eta))`.

    Parameters
    ----------
    a, b
        Two groups of equal size, or a `Data` object from `load`.
        Every nonzero weight counts as an edge.
    eta : float
        The risk. With the default constants, the type I error rate is at most `eta / 2`.
    t1, t2 : float, optional
        The constants in the rejection rule. By default the second condition always holds.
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
    >>> nc.minimax.operator(p.sample(rng=1), q.sample(rng=2)).reject
    True
    """
    eta, t2 = _validation.check_fraction("eta", eta), _validation.check_non_negative("t2", t2)
    data = load_two_groups(a, b, options)
    get_common_group_size(data)
    log_n = compute_log_n_over_eta(data, eta)
    t1 = resolve_constant("t1", t1, math.sqrt(2 * (log_n + math.log(4)) / log_n))
    row_norm = int(compute_row_sums(data).max(initial=0))
    ratio = compute_difference_norm(data) / math.sqrt(max(row_norm, 1))
    threshold = t1 * math.sqrt(log_n)
    return build_decision(
        data, "operator", eta, ratio, threshold, passes_t2=row_norm > t2 * log_n, t1=t1, t2=t2
    )


def _validate_delta(delta: float, data: GraphCollection) -> None:
    """Raise if, under `delta`, the densest graph's edge count has tail probability below 1e-6."""
    n, directions_per_pair = data.n_vertices, 1 + data.directed
    # Halve a directed graph's edge count, so that the Chernoff bound holds under reciprocity.
    edge_count = max(max(group) for group in data.report.n_edges) / directions_per_pair
    max_mean = delta * n * (n - 1) / 2
    if edge_count <= max_mean:
        return
    chernoff_exponent = edge_count * math.log(edge_count / max_mean) - edge_count + max_mean
    if chernoff_exponent > math.log(1e6):
        raise InputError(
            f"delta must be an upper bound on every edge probability; got delta={delta:g} and a "
            f"graph with a density of {delta * edge_count / max_mean:.3g}; "
            "pass a larger delta, or use minimax.operator()"
        )


def trimmed_operator(
    a: GraphInput | Data,
    b: GraphInput | None = None,
    *,
    delta: float,
    eta: float = 0.05,
    c: float = 6.0,
    t: float | None = None,
    **options: Unpack[LoadOptions],
) -> Decision:
    """Test (13), for one graph per group with edge probabilities at most `delta > 10 / n`.

    Edges at vertices of degree above `c n delta ln(2 / eta)` are removed from each graph. The test
    rejects if the operator norm of the difference exceeds `t sqrt(n delta) ln(2 / eta)^2`. The
    default threshold is `L/3 + sqrt(L^2/9 + 4 n delta L)` with `L = ln(8n / eta)`. It is explicit,
    but has a `ln n` term that the unspecified constant of Proposition 5.4 does not.

    Parameters
    ----------
    a, b
        One graph per group, or a `Data` object from `load`.
        Every nonzero weight counts as an edge.
    delta : float
        An upper bound on every edge probability. A value that the observed densities contradict
        raises `InputError`.
    eta : float
        The risk. With the default constants, the type I error rate is at most `eta / 2`.
    c, t : float, optional
        The constants in the rejection rule.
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
    >>> p, q = nc.models.erdos_renyi(400, 0.1), nc.models.erdos_renyi(400, 0.5)
    >>> nc.minimax.trimmed_operator(p.sample(rng=1), q.sample(rng=2), delta=0.5).reject
    True
    """
    eta, c = _validation.check_fraction("eta", eta), _validation.check_non_negative("c", c)
    delta = _validation.check_fraction("delta", delta, allow_one=True)
    data = load_two_groups(a, b, options)
    if get_common_group_size(data) != 1:
        raise InputError(
            "trimmed_operator requires one graph per group; "
            f"got group sizes {tuple(data.group_sizes)}; use minimax.frobenius()"
        )
    max_mean_degree = data.n_vertices * delta
    if max_mean_degree <= 10:
        raise InputError(
            f"delta must be greater than 10 / n; got delta={delta:g} with n={data.n_vertices:,}; "
            "pass a larger delta, or use minimax.operator()"
        )
    _validate_delta(delta, data)
    log_term = compute_log_n_over_eta(data, eta) + math.log(8)
    bernstein_bound = log_term / 3 + math.sqrt(log_term**2 / 9 + 4 * max_mean_degree * log_term)
    threshold_scale = math.sqrt(max_mean_degree) * math.log(2 / eta) ** 2
    t = resolve_constant("t", t, bernstein_bound / threshold_scale)
    norm = compute_difference_norm(data, c * max_mean_degree * math.log(2 / eta))
    return build_decision(
        data, "trimmed_operator", eta, norm, t * threshold_scale, c=c, t=t, delta=delta
    )
