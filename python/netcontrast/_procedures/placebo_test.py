"""The test of a step in an autocorrelated series against placebo dates."""

import dataclasses
import functools
import math
from collections.abc import Mapping

import numpy as np

from .._localization import LocalizationOptions, LocalizationResult
from .._localization.permutation import PermutationLocalizer
from .._permutation import StatisticResult
from .._permutation.placebo import PlaceboScheme
from .._statistics.timeline import compute_timeline
from .._types import FloatArray
from .base import OmnibusResult, TestProcedure

#: The relative weights in the Bonferroni adjustment. `degree` has the most power on real logs.
_ALPHA_WEIGHTS = {"density": 3, "degree": 8, "frobenius": 4, "spectral": 2, "local": 3}


class PlaceboTest(TestProcedure):
    null_name = "graphs"
    has_serial_dependence = True

    @functools.cached_property
    def _scheme(self) -> PlaceboScheme:
        assert self.context.design.series is not None
        return PlaceboScheme(self.context.design, self.context.design.series)

    @property
    def reference(self) -> str:
        return "placebo dates"

    @property
    def is_exact(self) -> bool:
        return False

    @property
    def description(self) -> str:
        return (
            f"The change between the {self._scheme.window_length:,} graphs before and after the "
            "date is compared with the change at placebo dates, by a t test. A significant result "
            "means that this date stands out from the other dates."
        )

    @property
    def _alpha_weights(self) -> Mapping[str, float]:
        if self.context.graphs.aligned:
            return _ALPHA_WEIGHTS
        return {name: each.alpha_weight for name, each in self.statistic_types.items()}

    def filter_statistics(self, names: list[str]) -> list[str]:
        return [name for name in names if name in self._alpha_weights]

    def test_statistics(self, names: list[str], allow_skipping: bool) -> OmnibusResult:
        scheme, results = self._scheme, {}
        timeline = compute_timeline(self.context, scheme, names)
        for name, values in timeline.items():
            if name == "density":
                pvalue = scheme.compute_two_sided_pvalue(values)
            else:
                pvalue = float(scheme.compute_pvalues(values[0], values))
            reference = scheme.select_reference(values)
            result = StatisticResult.from_samples(values[0], pvalue, scheme.description, reference)
            results[name] = dataclasses.replace(result, is_approximate=True)
        total_weight = math.fsum(self._alpha_weights[name] for name in names)
        fractions = {name: self._alpha_weights[name] / total_weight for name in names}
        omnibus = OmnibusResult.from_bonferroni(results, fractions)
        return dataclasses.replace(omnibus, timeline=timeline)

    def localize(self, options: LocalizationOptions) -> LocalizationResult:
        scheme = self._scheme
        family_count = len(options.score_types) + options.tests_components

        def compute_pvalues(scores: FloatArray, maxima: FloatArray) -> FloatArray:
            return np.minimum(family_count * scheme.compute_pvalues(scores, maxima), 1)

        localizer = PermutationLocalizer(self.context.without_standardization(), options)
        return localizer.localize_parametrically(scheme, compute_pvalues)
