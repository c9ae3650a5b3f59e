"""What the fitted models show: the parts of a forecast, weights and other findings."""

import numpy as np
import pandas as pd

from nightcast.arrays import Floats
from nightcast.models.contract import REST
from nightcast.numerals import number
from nightcast.report import charts, marks, style
from nightcast.report.charts import Chart
from nightcast.report.data import ReportData, label_of
from nightcast.report.figure import Figure, Listing, Picker
from nightcast.report.wording import listed

_MOST_PARTS = 5
_MOST_WEIGHTS = 12
_MOST_ROWS = 100
_SHOWN_ELSEWHERE = {"coefficients", "features", "weights"}


def contributions(report: ReportData) -> Figure | None:
    if report.published is None:
        return None
    model, context = report.published
    panel = context.panel
    parts = model.contributions(context, np.array([panel.end]))
    if not parts:
        return None
    means = {name: np.nanmean(part[panel.active, 0], axis=0) for name, part in parts.items()}
    means = dict(sorted(means.items(), key=lambda part: -np.abs(part[1]).mean()))
    averages = {name: float(part.mean()) for name, part in means.items()}
    like = sum(averages.values()) or None
    rows = [[name, "+" * (value > 0) + number(value, like)] for name, value in averages.items()]
    largest = listed([" ".join(row) for row in rows[:3]])
    each = f" per {report.series}" * report.many
    caption = f"The parts that add up to it. The largest, on average{each}: {largest}."
    if panel.horizon == 1:
        x = charts.axis(f"Added to {report.target}", max(averages.values()))
        return Figure(caption, [charts.ranking(list(means), np.array([*averages.values()]), x)])
    details = {"Every part": Listing(["Part", "Adds on average"], rows)}
    return Figure(caption, [_stacked(report, _few(means))], details=details)


def members(report: ReportData) -> Figure | None:
    results = [r for r in report.leaderboard.finished if "weights" in r.findings.tables]
    choices = {}
    for result in results:
        table = result.findings.tables["weights"].sort_values("weight", ascending=False)
        weights, axis = table["weight"].to_numpy(), charts.share_axis(f"Weight in {result.name}")
        choices[result.name] = [charts.ranking(list(table["member"]), weights, axis)]
    caption = (
        "Its forecast is a weighted mean of these models. Their recent errors set the weights."
    )
    return Figure(caption, picker=Picker("Model", choices)) if choices else None


def coefficients(report: ReportData) -> Figure | None:
    tables = {
        label_of(result): result.findings.tables["coefficients"]
        for result in report.leaderboard.finished
        if len(result.findings.tables.get("coefficients", ())) > 1
    }
    if not tables:
        return None
    choices = {name: [_weights_chart(table)] for name, table in tables.items()}
    details = {f"Coefficients of {name}": _weights_listing(table) for name, table in tables.items()}
    model = "each linear model" if len(tables) > 1 else next(iter(tables))
    caption = (
        f"The largest weights of {model}, on its features as it scaled them. Features that "
        "move together share their weight, so read each one with care."
    )
    return Figure(caption, picker=Picker("Model", choices), details=details)


def other_findings(report: ReportData) -> Figure | None:
    results = report.leaderboard.finished
    warnings = [f"{r.name}: {warning}" for r in results for warning in r.findings.warnings]
    details = {
        f"{result.name}: {name.replace('_', ' ')}": _listing(table)
        for result in results
        for name, table in result.findings.tables.items()
        if name not in _SHOWN_ELSEWHERE
    }
    if not (warnings or details):
        return None
    caption = "From each model's last fit in the backtest."
    return Figure(caption, details=details, template="bullets.html", context={"bullets": warnings})


def _few(parts: dict[str, Floats]) -> dict[str, Floats]:
    """The first named parts, and the sum of the others."""
    named = [name for name in parts if name != REST][:_MOST_PARTS]
    others = [part for name, part in parts.items() if name not in named]
    rest = {"everything else": np.sum(others, axis=0)} if others else {}
    return {name: parts[name] for name in named} | rest


def _stacked(report: ReportData, parts: dict[str, Floats]) -> Chart:
    steps = np.arange(report.panel.horizon)
    clock = report.clock(report.panel.end + steps)
    dated = len(clock) == 1
    x, total = clock[0] if dated else steps + 1, np.sum(list(parts.values()), axis=0)
    bars = [marks.bars(x, parts[name], name, style.colour(at)) for at, name in enumerate(parts)]
    return charts.chart(
        [*bars, marks.marked_line(x, total, "Forecast", style.ACTUAL)],
        report.time_axis() if dated else report.step_axis(),
        charts.axis(report.target, np.abs(total).max()),
        height=360,
        barmode="relative",
    )


def _by_weight(table: pd.DataFrame) -> pd.DataFrame:
    """Without the intercept, which is the first row."""
    return table.iloc[1:].sort_values("scaled", key=np.abs, ascending=False)


def _weights_chart(table: pd.DataFrame) -> Chart:
    largest = _by_weight(table).head(_MOST_WEIGHTS)
    title = f"Weight on the {table['effect_on'].iloc[0]}"
    weights = largest["scaled"].to_numpy()
    return charts.ranking(list(largest["feature"]), weights, charts.axis(title, abs(weights[0])))


def _weights_listing(table: pd.DataFrame) -> Listing:
    names = {"feature": "Feature", "scaled": "As scaled", "unscaled": "In the data's units"}
    ordered = pd.concat([table.head(1), _by_weight(table)])
    return _listing(ordered[list(names)].rename(columns=names))


def _listing(table: pd.DataFrame) -> Listing:
    rows = [
        [number(cell, digits=6) if isinstance(cell, float) else str(cell) for cell in row]
        for row in table.head(_MOST_ROWS).itertuples(index=False)
    ]
    if len(table) > _MOST_ROWS:
        rows.append([f"and {len(table) - _MOST_ROWS:,} more", *[""] * (table.shape[1] - 1)])
    return Listing([str(name) for name in table], rows)
