"""Made-up hourly load in Berlin, with a weather forecast that is issued every morning."""

import numpy as np
import pandas as pd

ZONE = "Europe/Berlin"
SETTINGS = {
    "time": "time",
    "target": "load",
    "timezone": ZONE,
    "known": ["temp"],
    "delay": "2D",
    "issue_at": "09:00",
    "start": "next_day",
}


def at(text):
    return pd.Timestamp(text, tz=ZONE)


def recorded(start="2023-09-10", stop="2023-11-08"):
    """`time`, `load` and the true `temp`. Clocks go back on 29 October 2023."""
    times = pd.date_range(at(start), at(stop), freq="h", inclusive="left")
    random = np.random.default_rng(0)
    temp = 10 + np.repeat(random.normal(0, 5, len(times)), 12)[: len(times)]
    shape = 1 + 0.3 * np.sin((times.hour - 7) / 24 * 2 * np.pi)
    load = shape * (1000 - 20 * temp) + random.normal(0, 10, len(times))
    return pd.DataFrame({"time": times, "load": load.round(1), "temp": temp.round(2)})


def weather_issues(truth, hours=(6, 18), steps=60):
    """`issued`, `valid` and `t2m`, with an error that grows with the lead time."""
    issued = np.flatnonzero(truth["time"].dt.hour.isin(hours))
    valid = issued[:, None] + np.arange(1, steps + 1)
    error = np.random.default_rng(1).normal(0, 0.3, valid.shape).cumsum(axis=1)
    rows = valid < len(truth)
    return pd.DataFrame(
        {
            "issued": truth["time"].array[np.broadcast_to(issued[:, None], valid.shape)[rows]],
            "valid": truth["time"].array[valid[rows]],
            "t2m": (truth["temp"].to_numpy()[valid[rows]] + error[rows]).round(2),
        }
    )


def weather_join(source):
    return {"source": source, "time": "valid", "issued": "issued", "columns": {"temp": "t2m"}}


def arrived(meters, issues, now):
    """The two feeds as they stood at that time."""
    metered = meters["time"] + pd.Timedelta(hours=49) <= at(now)
    return meters[metered], issues[issues["issued"] <= at(now)]


TRUTH = recorded()
METERS, ISSUES = TRUTH.drop(columns="temp"), weather_issues(TRUTH)
