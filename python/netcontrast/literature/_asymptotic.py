"""Asymp-Normal and Asymp-Chi2: sums over vertex pairs with asymptotic null distributions."""

import math
from typing import Unpack

from .. import _validation
from .._api.statistics import compute_frobenius_ratio, load_two_groups
from .._data import Data
from .._errors import InputError
from .._io.options import LoadOptions
from .._types import GraphInput
from ._result import Published, build_result
from ._welch import WelchSum

#: Asymp-Chi2 raises if its estimated type I error rate exceeds this multiple of `alpha`.
_MAX_LEVEL_INFLATION = 1.3


def asymp_normal(
    a: GraphInput | Data,
    b: GraphInput | None = None,
    *,
    alpha: float = 0.05,
    **options: Unpack[LoadOptions],
) -> Published:
    """Asymp-Normal: the p-value is `2 Phi(-abs(mu_hat / sigma_hat))`. Assumes independent edges.

    Parameters
    ----------
    a, b
        Two groups of equal size, at least 2 graphs each, or a `Data` object from `load`.
        Every nonzero weight counts as an edge.
    alpha : float
        The significance level.
    **options
        Passed to `load`.

    Returns
    -------
    Published

    References
    ----------
    Ghoshdastidar and von Luxburg, "Practical methods for graph two-sample testing", NeurIPS, 2018.

    Examples
    --------
    >>> from netcontrast import literature, models
    >>> p, q = models.erdos_renyi(40, 0.1), models.erdos_renyi(40, 0.5)
    >>> literature.asymp_normal(p.sample(2, rng=1), q.sample(2, rng=2)).reject
    True
    """
    from scipy.special import log_ndtr

    data = load_two_groups(a, b, options)
    ratio, _ = compute_frobenius_ratio(data, "Asymp-Normal")
    return build_result("Asymp-Normal", data, ratio, math.log(2) + log_ndtr(-abs(ratio)), alpha)


def asymp_chi2(
    a: GraphInput | Data,
    b: GraphInput | None = None,
    *,
    alpha: float = 0.05,
    **options: Unpack[LoadOptions],
) -> Published:
    """Asymp-Chi2: a chi-square test on the sum of the vertex pairs' squared Welch statistics.

    Every vertex pair contributes one degree of freedom, whether or not it has an edge. The
    chi-square approximation requires independent edges and many more graphs than vertices. The test
    estimates its type I error rate on the input, and raises `InputError` if that exceeds
    `1.3 * alpha`.

    Parameters
    ----------
    a, b
        Two groups of at least 4 graphs each, or a `Data` object from `load`.
        Every nonzero weight counts as an edge.
    alpha : float
        The significance level.
    **options
        Passed to `load`.

    Returns
    -------
    Published

    References
    ----------
    Ghoshdastidar and von Luxburg, "Practical methods for graph two-sample testing", NeurIPS, 2018.

    Examples
    --------
    >>> from netcontrast import literature, models
    >>> p, q = models.erdos_renyi(6, 0.4), models.erdos_renyi(6, 0.6)
    >>> literature.asymp_chi2(p.sample(100, rng=1), q.sample(100, rng=2)).reject
    True
    """
    data, alpha = load_two_groups(a, b, options), _validation.check_fraction("alpha", alpha)
    if min(data.group_sizes) < 4:
        raise InputError(
            "Asymp-Chi2 requires at least 4 graphs per group; "
            f"got group sizes {tuple(data.group_sizes)}; use compare"
        )
    welch = WelchSum(data)
    if (error_rate := welch.estimate_type_i_error(alpha)) > _MAX_LEVEL_INFLATION * alpha:
        raise InputError(
            "Asymp-Chi2 requires an estimated type I error rate of at most "
            f"{_MAX_LEVEL_INFLATION:g} * alpha = {_MAX_LEVEL_INFLATION * alpha:.3g}; "
            f"got {error_rate:.3g}, because the graphs are too few or their edges too dependent; "
            "use compare"
        )
    return build_result("Asymp-Chi2", data, welch.statistic, welch.log_pvalue, alpha)
