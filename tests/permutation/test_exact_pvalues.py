"""Permutation p-values against full enumeration."""

import netcontrast as nc
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.enumeration import assert_exact_pvalues
from tests.support.graphs import two_group_samples
from tests.support.linear_oracle import (
    enumerate_permuted_regressors,
    fit_least_squares,
    get_edge_matrix,
    make_study,
)
from tests.support.two_group_oracle import enumerate_graph_null

pytestmark = pytest.mark.usefixtures("without_sign_flips")


@given(
    two_group_samples([(1, 4), (2, 2), (3, 2), (3, 3), (4, 4)], max_vertices=6),
    st.booleans(),
)
def test_graph_null_pvalues_match_enumeration(sample, paired):
    stack, size_a, directed = sample
    paired &= 2 * size_a == len(stack)
    assert_exact_pvalues(
        enumerate_graph_null(stack, size_a, paired), stack, size_a, directed, paired, "graphs"
    )


def test_four_against_four_enumerates_all_permutations():
    result = nc.compare([[(0, 1)]] * 4, [[]] * 4, null="graphs", n_resamples=10_000)
    assert result.pvalue == pytest.approx(2 / 70)
    assert result.views["density"].method == "all 35 permutations"


@pytest.mark.parametrize("design_type", ["two groups", "three groups", "trend"])
@pytest.mark.parametrize("covariates", [(), ("age",)])
def test_smith_scheme_pvalues_match_enumeration(design_type, covariates):
    study = make_study(np.random.default_rng(1), 6, 5, design_type, covariates=covariates)
    totals = get_edge_matrix(study).sum(1, keepdims=True)
    values = np.array(
        [
            abs(fit_least_squares(study, totals, x)[1][0])
            for x in enumerate_permuted_regressors(study)
        ]
    )
    result = nc.compare(study.load(), **study.design, null="graphs", views="density")
    assert result.pvalue == pytest.approx(np.mean(values >= values[0] - 1e-9))
    assert result.exact == (not covariates)
