"""How the job has fared from night to night."""

import numpy as np
import pandas as pd

from nightcast.numerals import number
from nightcast.report import charts, marks, style
from nightcast.report.charts import Chart
from nightcast.report.data import ReportData
from nightcast.report.figure import Figure
from nightcast.report.wording import compared, counted, percent, wall_clock

_MOST_MODELS = 6


def live_accuracy(report: ReportData) -> Figure | None:
    nightly = report.run.live_nights
    if nightly is None or nightly.empty:
        return None
    overall = nightly[["mae", "naive_mae", "coverage"]].apply(np.average, weights=nightly["rows"])
    nights, expected = wall_clock(nightly["night"]), report.result.metrics["mae"]
    chart = Chart(
        [
            marks.marked_line(nights, nightly["mae"], "Published", style.FORECAST),
            marks.marked_line(nights, nightly["naive_mae"], "Naive", style.NAIVE),
        ],
        charts.time_axis("Forecast from", report.hours),
        charts.axis(f"Average error in {report.unit}", zero=True, guide=expected),
    )
    caption = (
        f"Over {counted(len(nightly), 'forecast')} the error was {number(overall['mae'])} "
        f"{report.unit}: {compared(overall['mae'], overall['naive_mae'], 'less', 'more')} naive. "
        f"The interval held {percent(overall['coverage'])} of actuals. "
        "The dotted line is the backtest's error."
    )
    return Figure(caption, [chart])


def ranks(report: ReportData) -> Figure | None:
    history = report.ranks
    if history.empty or history["night"].nunique() < 2:
        return None
    places = history.pivot_table("rank", "night", "model", aggfunc="last", sort=False)
    nights = pd.DatetimeIndex([pd.Timestamp(night).tz_localize(None) for night in places.index])
    latest = places.iloc[-1].sort_values().index[:_MOST_MODELS]
    traces = [
        marks.marked_line(nights, places[name], name, style.colour(place))
        for place, name in enumerate(latest)
    ]
    chart = Chart(
        traces,
        charts.time_axis("Retrain", hours=True),
        charts.axis("Rank", reversed=True, whole=True),
    )
    wins = int((places[latest[0]] == places.min(axis=1)).sum())
    caption = f"The leader, {latest[0]}, came first in {wins:,} of {len(places):,}."
    if len(latest) < places.shape[1]:
        caption += f" These are the best {len(latest)} of the latest retrain."
    return Figure(caption, [chart])
