"""A `Forecast` as a Plotly figure, for notebooks."""

import html
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from plotly import graph_objects as go
from plotly.subplots import make_subplots

from nightcast.data.panel import Panel
from nightcast.errors import InputError, suggest

if TYPE_CHECKING:
    from nightcast.forecast import Forecast

_USUAL_SERIES = 4
_ACTUAL, _FORECAST, _INTERVAL = "#2b3440", "#0072b2", "rgba(0, 114, 178, 0.18)"


def plot_forecast(forecast: "Forecast", names: list[str] | None, history: int | None) -> go.Figure:
    frame, panel = forecast.to_frame(), forecast.history
    target = ", ".join(forecast.job.data.target)
    if panel is None:
        return _styled(go.Figure(_table_trace(frame)), target, 1).update_xaxes(title="Row")
    sizes = frame["forecast"].abs().groupby(frame["series"]).sum()
    names = [str(name) for name in names or sizes.nlargest(_USUAL_SERIES).index]
    for name in sorted(set(names).difference(sizes.index)):
        raise InputError(f"The forecast has no series {name!r}. {suggest(name, sizes.index[:100])}")
    titles = [html.escape(name) for name in names] if len(sizes) > 1 else None
    figure = make_subplots(len(names), subplot_titles=titles)
    steps = max(4 * panel.horizon, min(2 * panel.seasons[-1], 168)) if history is None else history
    for place, name in enumerate(names, start=1):
        rows = frame[frame["series"] == name]
        for trace in _series_traces(
            rows, panel, steps, f"{forecast.job.forecast.interval:.0%} interval"
        ):
            figure.add_trace(trace.update(showlegend=place == 1, legendgroup=trace.name), place, 1)
    return _styled(figure, target, len(names))


def _series_traces(
    rows: pd.DataFrame, panel: Panel, steps: int, interval: str
) -> Iterator[go.Scatter]:
    row = panel.rows_of(rows["series"][:1])
    columns, times = np.arange(max(panel.end - steps, 0), panel.end), rows["time"]
    yield go.Scatter(
        x=panel.stamps(row, columns),
        y=panel.target[row, columns],
        name="Actual",
        mode="lines",
        line_color=_ACTUAL,
    )
    yield go.Scatter(
        x=pd.concat([times, times[::-1]]),
        y=pd.concat([rows["upper"], rows["lower"][::-1]]),
        name=interval,
        mode="lines",
        fill="toself",
        fillcolor=_INTERVAL,
        line={"color": _INTERVAL, "width": 10 if len(rows) == 1 else 0},
        hoverinfo="skip",
    )
    mode = "lines+markers" if len(rows) < 15 else "lines"
    yield go.Scatter(x=times, y=rows["forecast"], name="Forecast", mode=mode, line_color=_FORECAST)


def _table_trace(frame: pd.DataFrame) -> go.Scatter:
    above, below = frame["upper"] - frame["forecast"], frame["forecast"] - frame["lower"]
    return go.Scatter(
        x=frame["row"],
        y=frame["forecast"],
        error_y={"array": above, "arrayminus": below, "color": _INTERVAL},
        mode="markers",
        marker_color=_FORECAST,
    )


def _styled(figure: go.Figure, target: str, panels: int) -> go.Figure:
    return figure.update_yaxes(title=html.escape(target)).update_layout(
        template="plotly_white",
        height=140 + 200 * panels,
        margin={"l": 60, "r": 20, "t": 70, "b": 40},
        legend={"orientation": "h", "yref": "container", "y": 0.99, "yanchor": "top", "x": 0},
    )
