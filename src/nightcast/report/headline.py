"""A forecast in one sentence, for the top of the report and for notifications."""

from functools import lru_cache

import numpy as np
import pandas as pd

from nightcast.arrays import Times
from nightcast.config.job import Job
from nightcast.data.grid import DAY, length_of
from nightcast.forecast import Forecast
from nightcast.numerals import number
from nightcast.report.wording import (
    counted,
    moment,
    percent,
    rounded,
    series_noun,
    step_name,
    step_noun,
    target_noun,
    wall_clock,
)
from nightcast.totals.groups import TOTAL


def headline_of(forecast: Forecast) -> str:
    job, index = forecast.job, forecast.index
    if forecast.total_rows is None or forecast.history is None:
        average = number(forecast.mean.mean())
        return (
            f"Predicted {target_noun(job)} for {counted(len(index), 'row')}: {average} on average."
        )
    totals = forecast.total_rows.first
    total = totals[totals["group"] == TOTAL].sort_values(["time", "start"], ascending=[False, True])
    mean, lower, upper = total[["mean", "lower", "upper"]].iloc[0]
    times = wall_clock(index["time"].drop_duplicates().sort_values()).to_numpy()
    steps, count = int(index["series"].value_counts().max()), index["series"].nunique()
    when = (
        period(times, forecast.history.frequency)
        if len(times) == steps
        else ahead(steps, forecast.history.frequency)
    )
    where = f", across {counted(count, series_noun(job))}" * (count > 1)
    return f"{expectation(job, mean, when)}{where}. {likely(job, lower, upper)}"


def expectation(job: Job, mean: float, when: str) -> str:
    if job.data.kind == "level":
        return f"{target_noun(job)} averages about {rounded(mean)} {when}"
    return f"About {rounded(mean)} {target_noun(job)} {when}"


def likely(job: Job, lower: float, upper: float) -> str:
    if np.isnan(lower):
        return ""
    chance = percent(job.forecast.interval)
    return f"Likely between {rounded(lower)} and {rounded(upper)} ({chance} interval)."


def ahead(steps: int, frequency: str) -> str:
    """For series that end on different dates."""
    return f"in the {counted(steps, step_noun(frequency))} after each one's last actual"


def period(times: Times, frequency: str) -> str:
    """Of steps on the local clock: `on Sat 31 Dec 2011`, `in the 4 weeks of 2 Nov 2012 to ...`."""
    return _period(times[0], times[-1], len(times), frequency)


@lru_cache(maxsize=64)
def _period(start: np.datetime64, end: np.datetime64, steps: int, frequency: str) -> str:
    first, last, length = pd.Timestamp(start), pd.Timestamp(end), length_of(frequency)
    noun = step_noun(frequency)
    if length < DAY:
        after = last + length
        if steps == 1 or first != first.normalize() or after != after.normalize():
            return (
                f"in the {counted(steps, noun) if steps > 1 else noun} from {moment(first, True)}"
            )
        noun, steps = "day", (after - first).days
    if steps == 1:
        return on_step(first, noun)
    since = step_name(first, noun).removesuffix(f" {last.year}")
    return f"in the {counted(steps, noun)} from {since} to {step_name(last, noun)}"


def on_step(time: pd.Timestamp, noun: str, hours: bool = False) -> str:
    name = step_name(time, noun, hours)
    if hours or noun == "day":
        return f"on {name}"
    return f"in {name}" if noun in ("month", "year") else f"in the {noun} of {name}"
