"""Every figure, on the usual kinds of job and on awkward ones."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from nightcast.backtesting.result import ModelResult
from nightcast.report.page import render
from reports import demand, job, report_of, store_sales, stores_job, with_run


def monthly():
    times = pd.date_range("2015-01-01", periods=72, freq="MS")
    return pd.DataFrame({"time": times, "rides": 100.0 + np.arange(72) % 12})


def ragged():
    """Series that end on different days, one that has just begun, and gaps."""
    frame = demand(["early", "late", "new"]).dropna()
    frame.loc[frame["station"] == "late", "time"] += pd.Timedelta(days=1)
    just_begun = (frame["station"] == "new") & (frame["time"] < "2024-04-11 20:00")
    return frame[~just_begun].sample(frac=0.9, random_state=0)


def across_a_clock_change():
    frame = demand(days=12)
    return frame.assign(time=frame["time"].dt.tz_localize("UTC"))


AWKWARD = {
    "one step ahead": lambda: (
        job() | {"forecast": {"horizon": 1}, "models": ["hybrid"]},
        demand(),
    ),
    "one origin": lambda: (job() | {"backtest": {"origins": 1}}, demand()),
    "monthly": lambda: (job(known=[]) | {"backtest": {}}, monthly()),
    "long since zero": lambda: (job(known=[]), demand().eval("rides = rides * (index < 99)")),
    "negative": lambda: (job(), demand().eval("rides = rides - 200")),
    "ragged": lambda: (job(series="station", known=[]), ragged()),
    "clock change": lambda: (
        job(timezone="America/New_York") | {"backtest": {"origins": 4}},
        across_a_clock_change(),
    ),
    "delivery gap": lambda: (job(delay="3h") | {"forecast": {"horizon": 6}}, demand()),
    "running totals": lambda: (
        stores_job() | {"forecast": {"cumulative": True, "totals": [["region"]]}},
        store_sales(4),
    ),
    "only negative levels": lambda: (
        stores_job(kind="level"),
        store_sales(3).eval("sales = -sales"),
    ),
    "shuffled": lambda: (job() | {"backtest": {"holdout": 0.2, "method": "holdout"}}, demand()),
    "ensemble": lambda: (
        job() | {"models": [{"name": "ensemble", "params": {"members": ["hybrid", "linear"]}}]},
        demand(),
    ),
    "table without features": lambda: (job(time=[], known=[]) | {"backtest": {}}, demand(days=2)),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_no_figure_fails_on_awkward_data(case, caplog, recwarn):
    report = report_of(*AWKWARD[case]())
    recwarn.clear()
    text = render(report).partition("<footer>")[0]
    assert (caplog.messages, [str(warning.message) for warning in recwarn]) == ([], [])
    assert " nan" not in text


def test_a_night_on_which_every_model_failed_still_shows_the_forecast(single):
    board = single.leaderboard
    failed = tuple(ModelResult(r.spec, r.method, error="out of memory") for r in board.results)
    text = render(with_run(single, leaderboard=replace(board, results=failed)))
    assert "rides on Fri 12 Apr 2024</h1>" in text
    assert text.count("out of memory") == len(failed)


def test_the_page_stays_small_and_says_what_it_leaves_out(single):
    assert len(render(single).encode()) < 150_000
    report = report_of(stores_job(known=[]) | {"models": ["naive"]}, store_sales(8_000, days=80))
    page = render(report)
    assert len(page.encode()) < 2.5e6
    assert "can open 1,000 of the 8,000 stores" in page
    assert "It holds 7,000 of the 56,000 rows" in page
    assert "only the sums in `forecast.totals` have ranges" in page
    named = {name for concern in report.concerns for name in concern.series}
    assert named and named <= set(report.selections.positions)
    total = report.run.totals.iloc[-1]
    assert report.outlook.each[0].total == pytest.approx(total["mean"])
    assert list(report.outlook.each[0].bounds) == [total["lower"], total["upper"]]
