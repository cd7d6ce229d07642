"""The placebo-date scheme, which compares a step in a series with steps at other dates."""

import collections
import datetime
import itertools
from collections.abc import Iterator

import numpy as np

from .._design import DesignMatrix, TimeOrder
from .._types import FloatArray, IntArray
from .contrasts import ContrastBatch, ContrastScheme
from .student import compute_t_tail

#: The window on each side of a date is this fraction of the series.
_WINDOW_FRACTION = 0.1
#: The minimum number of non-overlapping windows that the reference dates must span.
_MIN_REFERENCE_WINDOWS = 3
_CALENDAR_CYCLES = (datetime.timedelta(weeks=1), datetime.timedelta(days=1))


def find_step(design: DesignMatrix, series: TimeOrder) -> int | None:
    """Return the position in `series` at which two groups change, if they change exactly once."""
    if len(design.groups) != 2 or design.is_within_subjects or not series.is_single_series:
        return None
    changes = np.flatnonzero(np.diff(design.by.values[series.order]))
    return int(changes[0]) + 1 if len(changes) == 1 else None


def _choose_window_length(series: TimeOrder, step: int | None) -> int:
    """Return about a tenth of the series, in whole weeks or days if that is near."""
    count = len(series.order)
    length = max(int(_WINDOW_FRACTION * count), 1)
    if isinstance(series.times[0], datetime.date):
        gaps = collections.Counter(b - a for a, b in itertools.pairwise(series.times))
        periods = [cycle / next(iter(gaps)) for cycle in _CALENDAR_CYCLES] if len(gaps) == 1 else []
        for period in periods:
            if period.is_integer() and length >= 0.7 * period:
                length = int(period) * round(length / period)
                break
    return length if step is None else min(length, step, count - step)


class PlaceboScheme(ContrastScheme):
    """One contrast per date: the mean of the window before it minus that of the window after it.

    If the design has a step, its date comes first and the sign is that of the design's contrast.
    """

    def __init__(self, design: DesignMatrix, series: TimeOrder) -> None:
        self.design, self._order = design, series.order
        self.step = step = find_step(design, series)
        self.window_length = _choose_window_length(series, step)
        positions = np.arange(self.window_length, len(series.order) - self.window_length + 1)
        #: For each resample, the position in the series of the first observation after its date.
        self.positions: IntArray = positions[np.argsort(positions != step, kind="stable")]
        self.resample_count = len(positions)
        self._sign = -1.0 if step and design.by.values[series.order[0]] else 1.0
        # The windows of a nearer date would contain the tested step.
        self._is_reference = np.abs(self.positions - self.positions[0]) >= self.window_length
        self._reference_window_count = self._is_reference.sum() / self.window_length

    @property
    def is_testable(self) -> bool:
        return self.step is not None and self._reference_window_count >= _MIN_REFERENCE_WINDOWS

    @property
    def min_pvalue(self) -> float:
        return 0.0

    @property
    def description(self) -> str:
        return f"{self._is_reference.sum():,} placebo dates"

    def build_steps(self, positions: IntArray) -> FloatArray:
        """Return rows of 1 before and -1 after each date, up to the common sign."""
        offsets = np.arange(len(self._order)) - positions[:, None]
        in_window = (offsets >= -self.window_length) & (offsets < self.window_length)
        rows = np.empty(offsets.shape)
        rows[:, self._order] = np.where(offsets < 0, self._sign, -self._sign) * in_window
        return rows

    def _generate_batches(self) -> Iterator[ContrastBatch]:
        for start in range(0, self.resample_count, self._batch_size):
            rows = self.build_steps(self.positions[start : start + self._batch_size])
            yield ContrastBatch(self.design, rows[:, None])

    def select_reference(self, values: FloatArray) -> FloatArray:
        """Return the entries of `values`, which has one per date, at the reference dates."""
        return values[self._is_reference]

    def compute_pvalues(self, observed: FloatArray | float, values: FloatArray) -> FloatArray:
        """Test whether a non-negative statistic exceeds its `values` at the reference dates.

        This is a t test on logarithms. Overlapping windows count as one observation for the mean,
        and as two for the degrees of freedom of the variance.
        """
        reference = self.select_reference(values)
        # A zero would dominate the variance of the logarithms.
        floor = max(0.2 * float(reference.mean()), 1e-9 * float(values.max()), 1e-300)
        logs, count = np.log(np.maximum(reference, floor)), self._reference_window_count
        standard_error = max(float(logs.std(ddof=1)), 0.01) * np.sqrt(1 + 1 / count)
        t = (np.log(np.maximum(observed, floor)) - logs.mean()) / standard_error
        df = min(2 * count, len(reference)) - 1
        return np.where(np.asarray(observed) > floor, compute_t_tail(t, df), 1.0)

    def compute_two_sided_pvalue(self, magnitudes: FloatArray) -> float:
        """Test the first of the `magnitudes` of a signed statistic whose null mean is zero."""
        scale = float(np.sqrt(np.square(self.select_reference(magnitudes)).mean()))
        t = magnitudes[0] / max(scale, 1e-9 * float(magnitudes.max()), 1e-300)
        return min(2 * float(compute_t_tail(t, self._reference_window_count)), 1.0)
