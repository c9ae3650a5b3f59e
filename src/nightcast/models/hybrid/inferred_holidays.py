"""Holidays inferred from how the same day behaved in other years."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import pandas as pd
from dateutil.easter import easter

from nightcast.arrays import Floats, Ints

_YEARS_AHEAD = 5
_THRESHOLD = 2.7
"""In median absolute scores: what a day seen in only one other year must exceed to count."""
_FROM_EASTER = (-48, -47, *range(-9, 6), 39, 40, 50, 60)
"""Carnival, the fortnight around Easter, Ascension, Whit Monday and Corpus Christi."""


def inferred_holidays(scores: Floats, first_day: int) -> Floats:
    """From [kind, day] scores of consecutive days, the same for those days and some years more.

    Each day gets the largest score over the recurrence rules, or 0 if all are within the noise.
    Its own year is left out, so that the regression sees out-of-sample scores in training too.
    """
    count = scores.shape[1] + 366 * _YEARS_AHEAD
    # Rounded up, so that the refits of a backtest share one table.
    year, *rules = _years_and_rules(first_day, count + -count % 1024)[:, :count]
    found = np.array(
        [[_score_from_other_years(score, keys, year) for keys in rules] for score in scores],
        np.float32,
    )
    return np.take_along_axis(found, np.abs(found).argmax(axis=1, keepdims=True), axis=1)[:, 0]


@lru_cache(maxsize=8)
def _years_and_rules(first_day: int, count: int) -> Ints:
    """[1 + rule, day], with years counted from 0."""
    dates = pd.DatetimeIndex((first_day + np.arange(count)).astype("datetime64[D]"))
    return np.array([dates.year - dates.year[0], *_recurrences(dates)])


def _recurrences(dates: pd.DatetimeIndex) -> Iterator[Ints]:
    """Rules by which a day returns each year. Under a rule, the same day has the same number."""
    weekday = dates.day_of_week.to_numpy()
    yield 2 * (32 * dates.month + dates.day).to_numpy() + (weekday >= 5)
    monday, thursday = (dates + (anchor - weekday).astype("timedelta64[D]") for anchor in (0, 3))
    for anchor, days in (
        (monday, monday.day - 1),
        (thursday, thursday.day - 1),
        (monday, monday.days_in_month - monday.day),
    ):
        yield 7 * (5 * anchor.month + days // 7).to_numpy() + weekday
    years, which = np.unique(dates.year, return_inverse=True)
    easters = np.array([easter(year).timetuple().tm_yday for year in years])
    offset = dates.day_of_year.to_numpy() - easters[which]
    yield np.where(np.isin(offset, _FROM_EASTER), offset - min(_FROM_EASTER) + 1, 0)


def _score_from_other_years(score: Floats, keys: Ints, year: Ints) -> Floats:
    """The shrunken median score of the days with the same key. Key 0 matches no day."""
    seen = np.flatnonzero(~np.isnan(score))
    if not len(seen):
        return np.zeros(len(keys))
    table = np.full((keys.max() + 1, year[seen[-1]] + 2), np.nan)
    table[keys[seen], year[seen]] = score[seen]
    table[0] = np.nan
    others = table[keys]
    others[np.arange(len(keys)), np.minimum(year, table.shape[1] - 1)] = np.nan
    count = (~np.isnan(others)).sum(axis=1, keepdims=True)
    others[:, -1] = 0  # Add a zero so that the median ignores a one-off event.
    middle = np.take_along_axis(np.sort(others), np.hstack([count, count + 1]) // 2, axis=1)
    median, threshold = middle.mean(axis=1), _THRESHOLD * np.median(np.abs(score[seen]))
    return np.asarray(median * np.maximum(1 - threshold**2 / (count[:, 0] * median**2 + 1e-12), 0))
