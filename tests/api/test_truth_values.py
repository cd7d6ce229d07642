"""A result that contains a decision has no truth value."""

import netcontrast as nc
import pytest

GRAPHS = nc.models.erdos_renyi(20, 0.3).sample(12, rng=0)
GROUPS = GRAPHS[:6], GRAPHS[6:]


@pytest.mark.parametrize(
    ("compute_result", "attribute"),
    [
        (lambda: nc.compare(*GROUPS, n_resamples=99), "reject"),
        (lambda: nc.compare(*GROUPS, n_resamples=99).views["frobenius"], "pvalue"),
        (lambda: nc.locate(*GROUPS, n_resamples=99), "vertices"),
        (lambda: nc.minimax.decide(*GROUPS), "reject"),
        (lambda: nc.scan(GRAPHS), "alarms"),
        (lambda: nc.Monitor().update(GRAPHS[0]), "alarm"),
    ],
)
def test_truth_value_error_names_the_decision(compute_result, attribute):
    result = compute_result()
    with pytest.raises(TypeError, match=rf"use \.{attribute}\b"):
        bool(result)


def test_optional_estimate_is_truthy():
    assert nc.effect_size(*GROUPS).frobenius
