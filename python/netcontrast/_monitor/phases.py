"""Assigns each graph of a series its phase, which is its index in the seasonal cycle."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .times import TimeValue, parse_local_time

#: The units to which dates are truncated, coarsest first, with the lengths of a week and a day.
_CALENDAR_CYCLES = {
    "M": (),
    "D": (7,),
    **{
        unit: (7 * day_length, day_length)
        for unit, day_length in {"h": 24, "m": 1440, "s": 86400, "us": 86400 * 10**6}.items()
    },
}
#: The fraction of the dates that must follow a schedule. The others are reruns or delayed jobs.
_MIN_SCHEDULED_FRACTION = 0.9

type _Ticks = NDArray[np.int64]


def assign_phases(times: Sequence[TimeValue], season: int) -> list[int]:
    """Returns a phase below `season` for each time: by date if possible, or else by counting."""
    dates = list(map(parse_local_time, times)) if season > 1 else [None]
    phases = None if None in dates else _assign_by_date(np.array(dates, "datetime64[us]"), season)
    return phases or [index % season for index in range(len(times))]


def _assign_by_date(dates: NDArray[np.datetime64], season: int) -> list[int] | None:
    """Returns `None` if the dates are evenly spaced, or follow no schedule."""
    if len(np.unique(np.diff(dates))) <= 1:
        return None
    min_count = _MIN_SCHEDULED_FRACTION * len(dates)
    # Truncation removes the varying start time of a job, and the varying length of a month.
    for unit, calendar_cycles in _CALENDAR_CYCLES.items():
        ticks = dates.astype(f"datetime64[{unit}]").astype(np.int64)
        distinct_ticks = np.unique(ticks)
        if len(distinct_ticks) >= min_count:
            cycle = _infer_cycle_length(distinct_ticks, season, calendar_cycles)
            break
    else:
        return None
    offsets, offset_indices, counts = np.unique(
        ticks % cycle, return_inverse=True, return_counts=True
    )
    scheduled = np.argsort(-counts, kind="stable")[:season]
    if counts[scheduled].sum() < min_count:
        return None
    # An unscheduled date has the phase of the nearest scheduled offset.
    distances = (offsets[:, None] - offsets[scheduled]) % cycle
    phases: list[int] = np.minimum(distances, cycle - distances).argmin(1)[offset_indices].tolist()
    return phases


def _infer_cycle_length(ticks: _Ticks, season: int, calendar_cycles: Sequence[int]) -> int:
    """Returns the duration of `season` scheduled graphs. `ticks` is sorted and distinct."""
    # Skipped dates lengthen some intervals, so the step is their lower quartile.
    intervals = np.sort(np.diff(ticks))
    cycle = min(season * int(intervals[len(intervals) // 4]), 2**62)
    for calendar_cycle in calendar_cycles:
        if cycle % calendar_cycle == 0:
            break
        # A schedule may omit weekends or nights: five weekdays last seven days.
        _, counts = np.unique(ticks % calendar_cycle, return_counts=True)
        scheduled_count = int((4 * counts > counts.max()).sum())
        if season % scheduled_count == 0:
            return max(cycle, calendar_cycle * season // scheduled_count)
    return cycle
