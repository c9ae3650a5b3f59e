"""Infer the frequency and the time grid."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nightcast.arrays import Flags, Ints, Times
from nightcast.data.calendars import periods_per_year
from nightcast.data.grid import DAY, MONDAY, MONTH, SECOND, Grid, length_of
from nightcast.data.timeline.uneven import calendar_in_phase

_USUAL = [
    *(f"{count}s" for count in ("", 2, 5, 10, 15, 30)),
    *(f"{count}min" for count in ("", 2, 3, 5, 6, 10, 15, 20, 30)),
    *(f"{count}h" for count in ("", 2, 3, 4, 6, 8, 12)),
    *["D", "7D", "14D", "28D", "MS", "2MS", "QS", "6MS", "YS"],
]
_SAMPLE_SERIES = 50
SAMPLE_ROWS = 200_000
_FEWEST_WEEKS = 3


def distinct_integers(numbers: Ints) -> Ints:
    """In order. Where they are close together, as steps are, this is far quicker than sorting."""
    if not len(numbers) or (last := numbers.max()) - (first := numbers.min()) > 8 * len(numbers):
        return np.unique(numbers)
    occurs = np.zeros(last - first + 1, bool)
    occurs[numbers - first] = True
    return np.asarray(np.flatnonzero(occurs) + first)


def latest_of_longest(series: Ints, times: Times, most: int = SAMPLE_ROWS) -> Flags:
    """[row]: about `most` of the latest rows of the longest series."""
    longest = np.argsort(-np.bincount(series), kind="stable")[:_SAMPLE_SERIES]
    chosen: Flags = np.isin(np.arange(series.max(initial=0) + 1), longest)[series]
    if len(own := times.view(np.int64)[chosen]) > most:
        chosen[chosen] = own >= np.partition(own, -most)[-most]
    return chosen


def gaps_within_series(series: Ints, times: Times) -> np.ndarray:
    """From each time to the next of its series, for the latest rows of the longest series."""
    chosen = latest_of_longest(series, times)
    series, times = series[chosen], times[chosen]
    order = np.lexsort((times, series))
    return np.asarray(np.diff(times[order])[np.diff(series[order]) == 0])


def find_frequency(gaps: np.ndarray) -> str | None:
    """The longest usual step that nearly all gaps are multiples of, and many are equal to."""
    gaps = gaps[gaps > np.timedelta64(0, "us")]
    if not len(gaps):
        return None
    common = pd.Series(gaps).mode().to_numpy()[0]
    exact = f"{common // DAY}D" if not common % DAY else f"{max(common // SECOND, 1)}s"
    for frequency in sorted(
        {*_USUAL, exact}, key=lambda f: (length_of(f), f in _USUAL), reverse=True
    ):
        if frequency not in _USUAL and ((gaps == common).mean() < 0.9 or common > 27 * DAY):
            continue
        steps = gaps / length_of(frequency)
        whole = np.maximum(np.round(steps), 1)
        fits = np.abs(steps - whole) < (0.13 if frequency.endswith("S") else 0.1)
        if frequency == "MS" and (gaps == 28 * DAY).mean() > 0.5:
            continue
        # Mondays, Wednesdays and Fridays count as daily, though no gap is one day.
        occurs = (fits & (whole == 1)).mean() >= 0.05 or (
            frequency == "D" and np.median(whole) <= 4
        )
        if fits.mean() >= 0.9 and occurs:
            return frequency
    return None


def fit_grid(frequency: str, times: Times, zone: str | None) -> Grid:
    """The grid in the phase that most times have. Month-end data stays month-end."""
    times = times[:: len(times) // SAMPLE_ROWS + 1]
    grid = calendar_grid(frequency, None, times)
    if grid.is_uneven:
        return calendar_in_phase(frequency, times)
    if not grid.months:
        phases = (times - MONDAY) % grid.step
        # Round the phase of timestamps with jitter.
        grain = np.timedelta64(min(grid.step // 4, 900 * SECOND), "us")
        is_exact = (phases == _mode(phases)).mean() > 0.25
        phase = _mode(phases if is_exact else (phases + grain // 2) // grain * grain % grid.step)
        fitted = Grid(grid.frequency, MONDAY + phase, zone)
        return grid if fitted.are_dates(times) else fitted
    months = times.astype("datetime64[M]")
    at_end = bool(np.median((times - months) / DAY) >= 27.5) or bool(
        ((times + DAY).astype("datetime64[M]") > months).all()
    )
    month = MONDAY.astype("datetime64[M]") + _mode(
        (months - MONDAY.astype("datetime64[M]")).astype(int) % grid.months
    )
    anchor = month + 1 - DAY if at_end else month + _mode(times - months)
    return Grid(frequency[:-1] + ("E" if at_end else "S"), np.datetime64(anchor, "us"))


def calendar_grid(frequency: str, zone: str | None, times: Times) -> Grid:
    """The grid whose periods start at local midnights, Mondays and the first of the month."""
    if periods_per_year(frequency):
        return Grid.on_calendar(frequency)
    step = length_of(frequency)
    if frequency.endswith("E"):
        month = MONDAY.astype("datetime64[M]") + int(step // MONTH)
        return Grid(frequency, np.datetime64(month - DAY, "us"))
    midnight = MONDAY
    if zone:
        midnight -= pd.Timestamp(times[0], tz="UTC").tz_convert(zone).utcoffset()
    return Grid(
        f"{step // DAY}D" if "W" in frequency else frequency,
        midnight.astype("datetime64[us]"),
        zone,
    )


def without_closed_steps(grid: Grid, numbers: Ints) -> Grid:
    """Leave out the steps of the week that never have an actual, unless chance could explain it.

    `numbers` are those of the steps with an actual, each once.
    """
    first, last = int(numbers.min()), int(numbers.max())
    weeks = (last - first + 1) / max(grid.per_week, 1)
    if not grid.per_week or weeks < _FEWEST_WEEKS - 0.5:
        return grid
    # Fast path: if the last week is complete, no step is closed.
    if len(np.unique(grid.slots(numbers[numbers > last - grid.per_week]))) == grid.per_week:
        return grid
    counts = np.bincount(grid.slots(numbers), minlength=grid.per_week)
    absent = max(1 - counts[counts > 0].mean() / weeks, 0)
    if counts.all() or grid.per_week * absent ** np.floor(weeks) > 0.01:
        return grid
    return replace(grid, open_steps=tuple(np.flatnonzero(counts).tolist()))


def _mode(values: np.ndarray) -> np.ndarray:
    distinct, counts = np.unique(values, return_counts=True)
    return np.asarray(distinct[counts.argmax()])
