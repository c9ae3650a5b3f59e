"""Victoria's load as a grid operator gets it: two days late, with generated weather forecasts."""

from pathlib import Path

import numpy as np
import pandas as pd

ZONE, DELAY = "Australia/Melbourne", pd.Timedelta(days=2)
MORNINGS = pd.date_range("2014-11-30 09:00", periods=30, tz=ZONE)
_HOURS_AHEAD = 48


def victoria(data: Path) -> pd.DataFrame:
    """`timestamp`, `target`, `holiday` and the recorded `temp`."""
    table = pd.read_csv(data / "benchmark/victoria.csv", parse_dates=["timestamp"])
    times = table["timestamp"].dt.tz_localize("+11:00").dt.tz_convert(ZONE)
    return table.assign(timestamp=times)


def weather_issues(recorded: pd.Series, issue_hours: range | list[int]) -> pd.DataFrame:
    """`issued`, `valid` and `temp`, from hourly values by time.

    The error is a random walk, whose deviation is 0.3 °C after an hour and 2.1 °C after 48.
    """
    times = recorded.index
    issued = np.flatnonzero(times[:-_HOURS_AHEAD].hour.isin(issue_hours))
    valid = issued[:, None] + np.arange(1, _HOURS_AHEAD + 1)
    error = np.random.default_rng(0).normal(0, 0.3, valid.shape).cumsum(axis=1)
    return pd.DataFrame(
        {
            "issued": times[np.repeat(issued, _HOURS_AHEAD)],
            "valid": times[valid.ravel()],
            "temp": (recorded.to_numpy()[valid] + error).ravel().round(2),
        }
    )


def feeds(data: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The meters, and hourly weather issued at 00:00, 06:00, 12:00 and 18:00."""
    table = victoria(data)
    hourly = table.set_index("timestamp")["temp"].resample("h").mean()
    return table.drop(columns="temp"), weather_issues(hourly, [0, 6, 12, 18])
