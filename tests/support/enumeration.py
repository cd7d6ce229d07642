"""Checks the p-values of `compare` against a fully enumerated null distribution."""

import netcontrast as nc
import pytest

from tests.support.graphs import load_stack
from tests.support.two_group_oracle import compute_contrast_and_variance, compute_exact_pvalues


def assert_exact_pvalues(outcomes, stack, size_a, directed, paired, null):
    data = load_stack(stack, size_a, directed)
    means_differ = compute_contrast_and_variance(stack, size_a, paired)[0].any()
    for name, expected in compute_exact_pvalues(outcomes, stack, size_a, directed, paired).items():
        result = nc.compare(data, null=null, paired=paired, views=name, n_resamples=10**6)
        assert result.pvalue == pytest.approx(expected if means_differ else 1, rel=1e-9), name
