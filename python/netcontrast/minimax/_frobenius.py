"""The minimax tests in Frobenius norm, which require at least 2 graphs per group."""

import math
from typing import Unpack

from .. import _validation
from .._api.statistics import compute_frobenius_ratio, load_two_groups
from .._data import Data
from .._io.options import LoadOptions
from .._types import GraphInput
from ._decision import Decision, build_decision, compute_log_n_over_eta, resolve_constant


def frobenius(
    a: GraphInput | Data,
    b: GraphInput | None = None,
    *,
    eta: float = 0.05,
    t1: float = 1.0,
    t2: float = 0.0,
    **options: Unpack[LoadOptions],
) -> Decision:
    """Test (7): reject if `mu_hat / sigma_hat > t1 / sqrt(eta)` and `sigma_hat > t2 / eta^1.5`.

    Parameters
    ----------
    a, b
        Two groups of equal size, at least 2 graphs each, or a `Data` object from `load`.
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
    >>> ring = [(i, (i + 1) % 30) for i in range(30)]
    >>> chords = [(i, (i + 7) % 30) for i in range(30)]
    >>> nc.minimax.frobenius([ring, ring], [chords, chords]).reject
    True
    """
    eta = _validation.check_fraction("eta", eta)
    t1, t2 = _validation.check_non_negative("t1", t1), _validation.check_non_negative("t2", t2)
    data = load_two_groups(a, b, options)
    ratio, sigma = compute_frobenius_ratio(data, "the Frobenius test")
    passes_t2 = sigma * eta**1.5 > t2 or t2 == 0
    return build_decision(
        data, "frobenius", eta, ratio, t1 / math.sqrt(eta), passes_t2=passes_t2, t1=t1, t2=t2
    )


def _compute_chernoff_threshold(eta: float) -> float:
    """Return the `t` at which the minimum over `l` of `exp(-l t) / sqrt(1 - l^2)` is `eta / 2`."""
    target = math.log(2) - math.log(eta)
    t = target + 1
    for _ in range(50):
        minimizer = (math.sqrt(1 + 4 * t * t) - 1) / (2 * t)
        t = (target - math.log1p(-minimizer * minimizer) / 2) / minimizer
    return t


def frobenius_log(
    a: GraphInput | Data,
    b: GraphInput | None = None,
    *,
    eta: float = 0.05,
    t1: float | None = None,
    t2: float = 0.0,
    **options: Unpack[LoadOptions],
) -> Decision:
    """Test (9), whose threshold is logarithmic in `1 / eta`. Prefer it to (7) for small `eta`.

    It rejects if `mu_hat / sigma_hat > t1 ln(2 / eta) ln(n / eta)` and
    `sigma_hat > t2 ln(2 / eta)^2 ln(n / eta)`.

    Parameters
    ----------
    a, b
        Two groups of equal size, at least 2 graphs each, or a `Data` object from `load`.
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
    >>> nc.minimax.frobenius_log(p.sample(2, rng=1), q.sample(2, rng=2)).reject
    True
    """
    eta, t2 = _validation.check_fraction("eta", eta), _validation.check_non_negative("t2", t2)
    data = load_two_groups(a, b, options)
    ratio, sigma = compute_frobenius_ratio(data, "the Frobenius test")
    log_factor = math.log(2 / eta) * compute_log_n_over_eta(data, eta)
    t1 = resolve_constant("t1", t1, _compute_chernoff_threshold(eta) / log_factor)
    passes_t2 = sigma > t2 * math.log(2 / eta) * log_factor
    return build_decision(
        data, "frobenius_log", eta, ratio, t1 * log_factor, passes_t2=passes_t2, t1=t1, t2=t2
    )
