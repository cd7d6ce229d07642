"""`power`: the sample size search, early stopping, threads and progress."""

import signal
import sys
import threading
import time
import types

import netcontrast as nc
import pytest
from netcontrast import models
from netcontrast._api.power import _run_default_test


def test_search_finds_smallest_group_size():
    p, q = models.erdos_renyi(40, 0.2), models.erdos_renyi(40, 0.26)
    result = nc.power(p, q, test=nc.minimax.density, n_trials=40)
    powers = dict(zip(result.m, result.power, strict=True))
    assert powers[result.smallest_m - 1] < 0.8 <= powers[result.smallest_m]
    assert nc.power(p, p, max_m=3, n_trials=10).smallest_m is None


MODEL_A = nc.models.erdos_renyi(40, 0.1)
MODEL_B = nc.models.block_model([10, 30], [[0.3, 0.1], [0.1, 0.1]])


def test_result_is_independent_of_threads():
    serial, parallel = (
        nc.power(MODEL_A, MODEL_B, n_trials=6, m=[1, 7], threads=thread_count)
        for thread_count in (1, 3)
    )
    assert serial == parallel


def test_trials_stop_once_outcome_is_determined():
    def reject_from_size_three(data):
        return types.SimpleNamespace(reject=len(data.n_edges[0]) >= 3)

    result = nc.power(MODEL_A, MODEL_B, test=reject_from_size_three, n_trials=20)
    assert (result.smallest_m, result.m, result.trials) == (3, (1, 2, 3, 4), (10, 10, 13, 13))
    assert nc.power(
        MODEL_A, MODEL_B, m=[3, 1], test=reject_from_size_three, n_trials=20
    ).trials == (20, 20)


def test_early_stopping_agrees_with_full_simulation():
    options = {"test": nc.minimax.density, "n_trials": 20, "target": 0.7}
    sparse, dense = MODEL_A, nc.models.erdos_renyi(40, 0.16)
    search = nc.power(sparse, dense, **options)
    full_simulation = nc.power(sparse, dense, m=search.m, **options)
    assert [power >= 0.7 for power in search.power] == [
        power >= 0.7 for power in full_simulation.power
    ]
    assert min(full_simulation.power) < 0.7 <= max(full_simulation.power)


def test_sequential_decisions_match_compare():
    studies = [
        nc.load(MODEL_A.sample(7, rng=seed), MODEL_B.sample(7, rng=100 + seed))
        for seed in range(16)
    ]
    pvalues = {data: nc.compare(data).pvalue for data in studies}
    # For p-values near alpha, the sequential test's fewer permutations may change the decision.
    expected = {data: pvalue < 0.05 for data, pvalue in pvalues.items() if not 0.03 < pvalue < 0.08}
    assert {data: _run_default_test(data, 0.05, 0) for data in expected} == expected
    assert set(expected.values()) == {False, True}


def test_progress_reports_trials(capsys):
    progress_calls = []
    nc.power(MODEL_A, MODEL_B, m=1, n_trials=3, progress=lambda *step: progress_calls.append(step))
    assert progress_calls == [("1 per group", done, 3) for done in range(3)]
    nc.power(MODEL_A, MODEL_B, m=1, n_trials=3, progress=True)
    assert "1 per group: 3 of 3" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="signals a thread")
def test_sigint_does_not_wait_for_running_trial(request):
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous_handler))
    released, finished = threading.Event(), []

    def interrupt_and_block(data):
        time.sleep(0.05)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        finished.append(released.wait(30))

    with pytest.raises(KeyboardInterrupt):
        nc.power(MODEL_A, MODEL_B, test=interrupt_and_block, threads=1)
    assert not finished
    released.set()


@pytest.mark.parametrize("options", [{"threads": 0}, {"progress": "yes"}, {"test": "compare"}])
def test_invalid_arguments_are_rejected(options):
    with pytest.raises(nc.InputError, match=next(iter(options))):
        nc.power(MODEL_A, MODEL_B, **options)
