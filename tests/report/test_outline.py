"""Every figure, on the usual kinds of job and on awkward ones."""

from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

from nightcast.backtesting.result import ModelResult
from nightcast.report.outline import FIRST_SCREEN, SECTIONS
from nightcast.report.page import render
from nightcast.studies.bayes.report_outline import SLOTS as BAYES
from reports import demand, job, report_of, with_run

SLOTS = [*FIRST_SCREEN, *(slot for slots in SECTIONS.values() for slot in slots), *BAYES]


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


@pytest.mark.parametrize("kind", ["single", "table", "bayesian"])
def test_charts_follow_plotlys_schema_and_label_their_axes(request, kind):
    report = request.getfixturevalue(kind)
    for figure in filter(None, (slot.draw(report) for slot in SLOTS)):
        first = next(iter(figure.picker.choices.values())) if figure.picker else figure.charts
        for chart in first:
            layout = go.Figure(list(chart.traces), chart.layout).layout
            assert all(axis.title.text or axis.ticktext for axis in (layout.xaxis, layout.yaxis))


def test_a_night_on_which_every_model_failed_still_shows_the_forecast(single):
    board = single.leaderboard
    failed = tuple(ModelResult(r.spec, r.method, error="out of memory") for r in board.results)
    text = render(with_run(single, leaderboard=replace(board, results=failed)))
    assert "Expect rides to average" in text
    assert text.count("out of memory") == len(failed)


def test_the_page_stays_within_its_size_limits(single):
    stations = [f"station {number}" for number in range(1_000)]
    naive = job(series="station", known=[]) | {"models": ["naive"]}
    thousand = report_of(naive, demand(stations, days=20).sample(frac=0.98, random_state=0))
    assert len(render(single).encode()) < 3e6
    page = render(thousand)
    assert len(page.encode()) < 10e6
    assert page.count("<option>station ") == 2_000
