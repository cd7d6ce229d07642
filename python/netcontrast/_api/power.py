"""`power`: the sample size that a study needs, by simulation."""

import collections
import concurrent.futures
import dataclasses
import functools
import itertools
import math
import threading
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .. import _validation
from .._core import MAX_GRAPHS
from .._data import Data, load
from .._errors import InputError
from .._output.result import Result, format_table
from .._procedures.sequential import run_sequential_test
from .._resources import ProgressCallback, Resources, single_threaded_blas
from .._types import RngLike
from ..models import Model
from .compare import compare
from .context import build_context
from .design_arguments import DesignSpec

#: A search stops simulating a group size after at least `_MIN_TRIALS` trials, once the probability
#: that the remaining trials change its side of the target is below `_MAX_REVERSAL_PROBABILITY`.
_MIN_TRIALS, _MAX_REVERSAL_PROBABILITY = 10, 0.002


@dataclasses.dataclass(frozen=True, eq=False)
class Power(Result):
    """The result of `power`.

    Attributes
    ----------
    smallest_m : int or None
        The smallest simulated number of graphs per group that reached `target`, if any did.
    m : tuple of int
        The simulated group sizes, in ascending order.
    power, standard_error : tuple of float
        The rejection rate at each group size, and its standard error.
    trials : tuple of int
        The number of simulated studies at each group size.
    target, n_trials
        The arguments of `power`.

    Examples
    --------
    >>> import netcontrast as nc
    >>> p, q = nc.models.erdos_renyi(100, 0.1), nc.models.erdos_renyi(100, 0.2)
    >>> result = nc.power(p, q, m=1, n_trials=10)
    >>> result.power, result.trials
    ((1.0,), (10,))
    """

    smallest_m: int | None
    m: tuple[int, ...]
    power: tuple[float, ...]
    standard_error: tuple[float, ...]
    trials: tuple[int, ...]
    target: float
    n_trials: int

    def __str__(self) -> str:
        verdict = (
            f"needs {self.smallest_m}" if self.smallest_m else f"is not reached with {self.m[-1]}"
        )
        records = zip(self.m, self.power, self.standard_error, self.trials, strict=True)
        rows = [
            (m, f"{power:.2f} ± {error:.2f}", f"{trials:,}") for m, power, error, trials in records
        ]
        table = format_table([("m", "power", "simulated studies"), *rows])
        return f"Power {self.target:g} {verdict} graphs per group.\n{table}"


def power(
    p: Model,
    q: Model,
    *,
    m: int | Iterable[int] | None = None,
    target: float = 0.8,
    max_m: int = 64,
    alpha: float = 0.05,
    test: Callable[[Data], Any] | None = None,
    n_trials: int = 100,
    rng: RngLike = 0,
    threads: int | None = None,
    progress: bool | ProgressCallback = False,
) -> Power:
    """Simulate studies that draw `m` graphs from each of two models, and count the rejections.

    Parameters
    ----------
    p, q : models.Model
        The two groups' models, on the same vertices.
    m : int or iterable of int, optional
        The group sizes to simulate. By default, an exponential and then a binary search finds the
        smallest size that reaches `target`.
    target : float
        The required power.
    max_m : int
        The largest group size of the search.
    alpha : float
        The significance level of the default test.
    test : callable, optional
        Takes loaded data and returns a result with `.reject`. It is called from several threads
        concurrently. The default is `compare`, with early stopping once its decision is clear.
    n_trials : int
        The number of studies per group size. A search stops early at a size once the probability
        that the remaining studies change its side of `target` is below 0.2%.
    rng : optional
        A seed or generator, as for `numpy.random.default_rng`.
    threads : int, optional
        The number of concurrent studies; by default one per core. It does not affect the result.
    progress : bool or callable
        `True` prints a counter to standard error. A callable receives the stage name, the number
        of completed studies and their total.

    Returns
    -------
    Power
        The smallest sufficient group size, and the power at each simulated size.

    Examples
    --------
    >>> import netcontrast as nc
    >>> p, q = nc.models.erdos_renyi(100, 0.10), nc.models.erdos_renyi(100, 0.15)
    >>> nc.power(p, q, n_trials=20).smallest_m
    1
    """
    _check_models(p, q)
    target = _validation.check_fraction("target", target, allow_one=True)
    alpha = _validation.check_fraction("alpha", alpha)
    n_trials = _validation.check_integer("n_trials", n_trials)
    max_m = _validation.check_integer("max_m", max_m, 1, MAX_GRAPHS // 2)
    if test is not None and not callable(test):
        raise InputError(f"test must be a function of loaded data; got {test!r}")
    resources = Resources(threads, progress=progress)
    seed = _validation.draw_seed(_validation.create_generator(rng))
    run_trial = functools.partial(_run_trial, p, q, test, alpha, seed)
    decisions: dict[int, list[bool]] = {}

    def can_stop(rejection_count: int, completed_count: int) -> bool:
        if m is not None or completed_count < _MIN_TRIALS:
            return False
        required_count = math.ceil(target * n_trials - 1e-9)
        probability = _compute_predictive_probability(
            required_count, rejection_count, completed_count, n_trials
        )
        if rejection_count / completed_count >= target:
            return probability > 1 - _MAX_REVERSAL_PROBABILITY
        return probability < _MAX_REVERSAL_PROBABILITY

    def reaches_target(group_size: int) -> bool:
        decisions[group_size] = _run_trials(run_trial, group_size, n_trials, can_stop, resources)
        return sum(decisions[group_size]) / len(decisions[group_size]) >= target

    if m is None:
        low, high = 0, 1
        while not (is_reached := reaches_target(high)) and high < max_m:
            low, high = high, min(2 * high, max_m)
        while is_reached and high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if reaches_target(middle) else (middle, high)
    else:
        requested = (list(m) or [0]) if isinstance(m, Iterable) else [m]
        group_sizes = {
            _validation.check_integer("m", size, 1, MAX_GRAPHS // 2) for size in requested
        }
        for group_size in sorted(group_sizes):
            reaches_target(group_size)
    rates = {size: sum(decisions[size]) / len(decisions[size]) for size in sorted(decisions)}
    return Power(
        smallest_m=next((size for size, rate in rates.items() if rate >= target), None),
        m=tuple(rates),
        power=tuple(rates.values()),
        standard_error=tuple(
            math.sqrt(rate * (1 - rate) / len(decisions[size])) for size, rate in rates.items()
        ),
        trials=tuple(len(decisions[size]) for size in rates),
        target=target,
        n_trials=n_trials,
    )


def _check_models(p: object, q: object) -> None:
    if not (isinstance(p, Model) and isinstance(q, Model)):
        raise InputError(
            "p and q must be two models from netcontrast.models; got "
            f"{type(p).__name__} and {type(q).__name__}"
        )
    if (p.n, p.directed) != (q.n, q.directed):
        raise InputError(
            "p and q must be two models on the same vertices, with equal n and directed; got "
            f"n={p.n}, directed={p.directed} and n={q.n}, directed={q.directed}"
        )


def _run_trials(
    run_trial: Callable[[int, int, ProgressCallback], bool],
    group_size: int,
    trial_count: int,
    can_stop: Callable[[int, int], bool],
    resources: Resources,
) -> list[bool]:
    """Return the decisions in trial order, so that the stopping point is independent of threads."""
    cancelled, rejection_count = threading.Event(), 0
    decisions: list[bool] = []

    def raise_if_cancelled(*_: object) -> None:
        if cancelled.is_set():
            raise concurrent.futures.CancelledError

    pool = concurrent.futures.ThreadPoolExecutor(resources.thread_count)
    submissions = (
        pool.submit(run_trial, group_size, index, raise_if_cancelled)
        for index in range(trial_count)
    )
    try:
        with single_threaded_blas:
            # A deep queue keeps the other threads busy during a slow trial.
            pending = collections.deque(itertools.islice(submissions, 16 * resources.thread_count))
            while pending and not can_stop(rejection_count, len(decisions)):
                if report_progress := resources.progress_callback:
                    report_progress(f"{group_size} per group", len(decisions), trial_count)
                decisions.append(pending.popleft().result())
                rejection_count += decisions[-1]
                pending.extend(itertools.islice(submissions, 1))
    finally:
        cancelled.set()
        pool.shutdown(wait=False, cancel_futures=True)
    pool.shutdown()
    return decisions


def _run_trial(
    p: Model,
    q: Model,
    test: Callable[[Data], Any] | None,
    alpha: float,
    seed: int,
    group_size: int,
    trial_index: int,
    progress: ProgressCallback,
) -> bool:
    rng = np.random.default_rng([seed, group_size, trial_index])
    a, b = p.sample(group_size, rng=rng), q.sample(group_size, rng=rng)
    data = load(
        a, b, vertices=p.n, directed=p.directed, format="edgelist", threads=1, progress=progress
    )
    del a, b
    if test:
        return bool(test(data).reject)
    return _run_default_test(data, alpha, _validation.draw_seed(rng))


def _run_default_test(data: Data, alpha: float, seed: int) -> bool:
    decision = run_sequential_test(build_context(data, None, DesignSpec(), seed, {}), alpha)
    return compare(data, alpha=alpha, rng=seed).reject if decision is None else decision


def _compute_predictive_probability(
    required_count: int, rejection_count: int, completed_count: int, trial_count: int
) -> float:
    """Return the beta-binomial probability of at least `required_count` rejections in total."""
    from scipy.special import betaln

    remaining_count = trial_count - completed_count
    future = np.arange(max(required_count - rejection_count, 0), remaining_count + 1)
    log_binomials = -betaln(future + 1, remaining_count - future + 1) - math.log(
        remaining_count + 1
    )
    log_final = betaln(rejection_count + future + 1, trial_count - rejection_count - future + 1)
    log_current = betaln(rejection_count + 1, completed_count - rejection_count + 1)
    return float(np.exp(log_binomials + log_final - log_current).sum())
