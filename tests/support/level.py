"""Binomial checks of simulated error rates against a nominal level of 5%."""

from scipy.stats import binom

NOMINAL_LEVEL = 0.05
#: The fewest pooled trials that `assert_level` accepts. Fewer would often miss a rate of 8%.
MIN_POOLED_TRIALS = 600
SCENARIO_SIGNIFICANCE = 0.001
POOLED_SIGNIFICANCE = 0.01


def exceeds_level(errors, significance=SCENARIO_SIGNIFICANCE):
    """Tests whether the rate of `errors`, one boolean per trial, is significantly above 5%."""
    return sum(errors) > binom.isf(significance, len(errors), NOMINAL_LEVEL)


def assert_level(errors_by_scenario):
    """Asserts that simulated error rates are consistent with a level of 5%.

    `errors_by_scenario` maps each scenario's name to one boolean per independent trial. One-sided
    binomial tests check the pooled trials at significance 0.01, and each scenario at 0.001. The
    pooled check fails with these probabilities:

    ======  ========  ========  ========
    trials  rate 5%   rate 7%   rate 8%
    ======  ========  ========  ========
    600     0.008     0.40      0.75
    750     0.008     0.49      0.84
    900     0.008     0.57      0.90
    1200    0.009     0.73      0.97
    2400    0.010     0.97      1.00
    ======  ========  ========  ========

    The rate is the mean over the pooled trials, so conservative scenarios can mask a liberal one.
    That is left to the check per scenario, which detects a rate of 8% with probability 0.06 in
    150 trials and 0.46 in 600, and a rate of 15% with probability 0.88 in 150 trials.
    """
    for scenario, errors in errors_by_scenario.items():
        assert not exceeds_level(errors), f"{scenario}: {sum(errors)} of {len(errors)} trials"
    pooled = [error for errors in errors_by_scenario.values() for error in errors]
    assert len(pooled) >= MIN_POOLED_TRIALS, (
        f"at least {MIN_POOLED_TRIALS} trials are required; got {len(pooled)}"
    )
    assert not exceeds_level(pooled, POOLED_SIGNIFICANCE), (
        f"{list(errors_by_scenario)} pooled: {sum(pooled)} of {len(pooled)} trials"
    )
