"""A forecast sees only the past, and the backtest is what production would have published.

Both hold for every model in the catalog, from the raw table to the bounds. The ensemble's weights
show in its forecasts.
"""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from nightcast import Forecaster, backtest
from nightcast.models.catalog import MODELS, ModelInfo
from shops import CATALOG, shop_frame, shop_job

SPECS = [
    *({"name": name} for name in CATALOG),
    {"name": "by parts", "model": "linear", "parts": True},
    {"name": "imported", "model": "sklearn.linear_model.Ridge", "features": {"lags": [1, 2, 9]}},
]
NAMES = [spec["name"] for spec in SPECS]
PUBLISHED = ["forecast", "lower", "upper", "mean"]
FRAMES = {"daily": shop_frame(900), "hourly": shop_frame(24 * 36, "h")}
JOBS = {
    "daily": shop_job(7, origins=56, refit_every=28, models=SPECS),
    "hourly": shop_job(24, origins=8, refit_every=28, models=SPECS),
}
REFIT = 28


@cache
def untouched(data):
    return backtest(JOBS[data], data=FRAMES[data])


def origin_of(board, number):
    return board.rows["origin"].drop_duplicates().sort_values().iloc[number]


def rewrite_future(frame, origin, seed):
    """Other sizes, signs, gaps and categories in the target and observed columns from `origin`."""
    random, frame = np.random.default_rng(seed), frame.copy()
    future = frame["time"] >= origin
    for part in "online", "counter":
        frame.loc[future, part] = random.normal(500, 2000, future.sum()).round()
    frame["sold"] = frame["online"] + frame["counter"]
    frame.loc[future, "queue"] = random.choice(["absent", "long", "zigzag"], future.sum())
    lost = future & (frame["time"] < frame["time"].max()) & (random.random(len(frame)) < 0.1)
    frame.loc[lost, ["sold", "online", "counter", "queue"]] = np.nan
    return frame


@cache
def rewritten(data, number):
    origin = origin_of(untouched(data), number)
    return backtest(JOBS[data], data=rewrite_future(FRAMES[data], origin, seed=number))


def largest_change(before, after, name, origin):
    """In what was issued up to `origin`, and after it."""
    assert before[name].error is None
    assert after[name].error is None
    rows = before.forecasts(name).merge(after.forecasts(name), on=["series", "origin", "time"])
    assert (rows["origin"] == origin).any()
    change = np.max([np.abs(rows[f"{c}_x"] - rows[f"{c}_y"]) for c in PUBLISHED], axis=0)
    return change[rows["origin"] <= origin].max(), change[rows["origin"] > origin].max()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("data", "number"), [("daily", 0), ("daily", REFIT), ("daily", 37), ("hourly", 3)]
)
def test_rewriting_the_future_changes_nothing_issued_before_it(data, number, name):
    origin = origin_of(untouched(data), number)
    earlier, later = largest_change(untouched(data), rewritten(data, number), name, origin)
    assert earlier < 1e-8
    assert later > 1


class Peeker:
    """Scales by the mean of all that it is handed, as a careless model would."""

    def fit(self, context):
        return self

    def predict(self, context, origins):
        return np.full(context.index(origins).shape, np.nanmean(context.panel.target))


def test_a_model_that_peeks_is_caught(monkeypatch):
    monkeypatch.setitem(MODELS, "peeker", ModelInfo(f"{__name__}:Peeker"))
    job, frame = shop_job(models=["peeker"]), FRAMES["daily"]
    before = backtest(job, data=frame)
    origin = origin_of(before, 1)
    after = backtest(job, data=rewrite_future(frame, origin, seed=0))
    assert largest_change(before, after, "peeker", origin)[0] > 0.01


@pytest.mark.parametrize("name", NAMES)
def test_a_forecaster_gives_the_backtests_numbers_for_a_refit_at_that_origin(name):
    frame, origin = FRAMES["daily"].copy(), origin_of(untouched("daily"), REFIT)
    frame.loc[frame["time"] >= origin, ["sold", "online", "counter", "queue"]] = np.nan
    forecast = Forecaster.from_job(JOBS["daily"], name).fit(frame).predict()
    published = forecast.to_frame().set_index(["series", "time"])

    rows = untouched("daily").forecasts(name).astype({"series": str})
    rows = rows[rows["origin"] == origin_of(untouched("daily"), REFIT)]
    rows = rows.set_index(["series", "time"])
    assert len(rows) > 15
    pd.testing.assert_frame_equal(published.loc[rows.index, PUBLISHED], rows[PUBLISHED], rtol=1e-6)
