"""Bounds on the minimax separation: the smallest distance between models that a test can detect."""

import dataclasses
import math
from typing import Literal

from .. import _validation
from .._errors import InputError
from .._output.result import Result

DISTANCES = ("frobenius", "operator", "tv", "kl", "zero")


@dataclasses.dataclass(frozen=True, eq=False)
class Separation(Result):
    """Bounds on the smallest distance between two models that any test can detect.

    Attributes
    ----------
    distance : str
        The name of the requested distance.
    lower : float
        The lower bound. Below it, the type I and type II error rates of every test sum to at least
        `eta` for some pair of models.
    upper : float
        The maximum possible value of the distance.
    rate : float or None
        The minimax separation up to a constant, where the paper gives it.
    solvable : bool or None
        Whether the separation is of smaller order than `upper`. `None` if the paper leaves it open.
    source : str
        The results of the paper that were used.

    Examples
    --------
    >>> import netcontrast as nc
    >>> bounds = nc.minimax.separation("operator", n=1000, m=1, delta=0.1)
    >>> bounds.lower, bounds.upper
    (0.625, 100.0)
    """

    distance: str
    lower: float
    upper: float
    rate: float | None
    solvable: bool | None
    source: str

    def __str__(self) -> str:
        status = {True: "solvable", False: "not solvable", None: "open problem"}[self.solvable]
        rate = "" if self.rate is None else f", of order {self.rate:.4g}"
        return (
            f"{self.distance}: {status}. The minimax separation is between "
            f"{self.lower:.4g} and {self.upper:.4g}{rate} ({self.source})."
        )


def separation(
    distance: Literal["frobenius", "operator", "tv", "kl", "zero"],
    *,
    n: int,
    m: int,
    delta: float,
    eta: float = 0.05,
    model: Literal["ier", "er", "sbm"] = "ier",
    sparsity: Literal["max", "frobenius", "row"] = "max",
) -> Separation:
    """Bound the minimax separation for `m` graphs per group on `n` vertices, at risk `eta`.

    Parameters
    ----------
    distance : {"frobenius", "operator", "tv", "kl", "zero"}
        The Frobenius or operator norm of `P - Q`, total variation, symmetric Kullback-Leibler
        divergence, or the number of entries that differ.
    n, m : int
        The number of vertices, and the number of graphs per group.
    delta : float
        An upper bound on every edge probability. With `sparsity="frobenius"` or `"row"`, it bounds
        that norm of `P` and `Q` instead (Corollaries 6.1 and 6.2).
    eta : float
        The maximum sum of the type I and type II error rates.
    model : {"ier", "er", "sbm"}
        The model class, for the Frobenius and operator norms: any graph with independent edges,
        Erdős–Rényi (Proposition 6.4), or a two-block stochastic block model (Proposition 6.5).
    sparsity : {"max", "frobenius", "row"}
        The norm of `P` and `Q` that `delta` bounds.

    Returns
    -------
    Separation

    References
    ----------
    Ghoshdastidar, Gutzeit, Carpentier and von Luxburg, "Two-sample hypothesis testing for
    inhomogeneous random graphs", Annals of Statistics, 2020.

    Examples
    --------
    >>> import netcontrast as nc
    >>> nc.minimax.separation("frobenius", n=1000, m=1, delta=0.1).solvable
    False
    >>> nc.minimax.separation("operator", n=1000, m=1, delta=0.1).rate
    10.0
    """
    _validation.check_choice("distance", distance, DISTANCES)
    _validation.check_choice("model", model, ("ier", "er", "sbm"))
    _validation.check_choice("sparsity", sparsity, ("max", "frobenius", "row"))
    n, m = _validation.check_integer("n", n, 2), _validation.check_integer("m", m)
    eta = _validation.check_fraction("eta", eta)
    if sparsity != "max":
        required_distance = "frobenius" if sparsity == "frobenius" else "operator"
        if (distance, model) != (required_distance, "ier"):
            raise InputError(
                f"sparsity={sparsity!r} requires distance={required_distance!r} and model='ier'; "
                f"got distance={distance!r} and model={model!r}"
            )
        delta = _validation.check_fraction(
            "delta / n", _validation.check_finite("delta", delta) / n, allow_one=True
        )
    delta = _validation.check_fraction("delta", delta, allow_one=True)
    ell = math.sqrt(math.log1p(4 * (1 - eta) ** 2))
    if distance in ("frobenius", "operator"):
        bounds = _compute_norm_separation(distance, model, n, m, delta, ell)
        sources = {"max": bounds.source, "frobenius": "Corollary 6.1", "row": "Corollary 6.2"}
        return dataclasses.replace(bounds, source=sources[sparsity])
    if model != "ier":
        raise InputError(f"distance={distance!r} requires model='ier'; got model={model!r}")
    if distance == "zero":
        entry_count = float(n * (n - 1))
        return Separation(distance, entry_count, entry_count, entry_count, False, "Proposition 3.3")
    if distance == "tv":
        is_unsolvable = m <= ell * n / (128 * math.log(n)) and delta >= 256 * math.log(n) / n**2
        lower, upper, source = 1 - 1 / n, 1.0, "Proposition 3.1"
    else:
        is_unsolvable = m <= 2 / delta * math.log((1 - eta) * n)
        lower, upper, source = math.inf, math.inf, "Proposition 3.2"
    if is_unsolvable:
        return Separation(distance, lower, upper, upper, False, source)
    return Separation(distance, 0.0, upper, None, None, f"outside the range of {source}")


def _compute_norm_separation(
    distance: str, model: str, n: int, m: int, delta: float, ell: float
) -> Separation:
    upper, rate = n * delta, math.sqrt(n * delta / m)
    if model == "er":
        # The paper gives no constant. Its likelihood ratio for p = delta / 2 +- gamma has a second
        # moment of at most exp((m n^2 gamma^2 / (2 p (1 - p)))^2 / 2).
        gamma = min(delta / 2, math.sqrt(ell * delta / (2 * m)) / n)
        lower, rate, source = gamma * (n - 1), math.sqrt(delta / m), "Proposition 6.4"
    elif distance == "operator" or model == "sbm":
        lower = min(upper / 4, min(ell / math.sqrt(8), 1 / 16) * rate)
        source = "Lemma 5.2, Proposition 6.5" if model == "sbm" else "Lemma 5.2, Corollary 5.5"
        if distance == "frobenius" and m == 1:
            return Separation(distance, lower, upper, None, None, source)
    elif m == 1:
        return Separation(distance, upper / 4, upper, upper, False, "Lemma 4.2, Theorem 4.1")
    else:
        lower, source = min(upper / 4, math.sqrt(ell / 8) * rate), "Lemma 4.2, Theorem 4.1"
    return Separation(distance, lower, upper, min(upper, rate), rate < upper, source)
