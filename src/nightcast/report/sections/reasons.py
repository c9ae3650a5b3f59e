"""Why each selection's forecast is what it is."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nightcast.arrays import Floats
from nightcast.data.panel import pick
from nightcast.numerals import number
from nightcast.report import charts, marks, style
from nightcast.report.charts import Chart
from nightcast.report.data import ReportData
from nightcast.report.explanation import Explanation, follows_the_week, usual_in_words
from nightcast.report.figure import Figure, Listing
from nightcast.report.outlook import Outlook, SelectionForecast
from nightcast.report.wording import column, listed, percent, rounded, span

_LEVEL_STEPS = 8
_MOST_COLOURS = 5
_MOST_VALUES = 60_000


@dataclass(frozen=True, eq=False)
class Contribution:
    name: str
    values: Floats
    """[series, step]."""
    texts: Sequence[str]
    """What it is: for each selection, or once for all."""


def reasons(report: ReportData, outlook: Outlook) -> Iterator[Figure]:
    if report.forecaster is None:
        return
    forecast, selections = outlook.forecast, report.selections
    mean = forecast.extra_columns.get("model_mean", forecast.mean)
    found = Explanation.of(forecast, mean, report.forecaster.predict_from, report.seconds)
    parts = list(_contributions(report, outlook, found, mean))
    totals = np.array([selections.in_all(part.values) for part in parts]).T
    by_step = np.array([selections.by_step(part.values) for part in parts])
    has_room, notes = (
        by_step[: _MOST_COLOURS + 1].size <= _MOST_VALUES,
        _notes(report, outlook, found),
    )
    for at, (own, sums) in enumerate(zip(outlook.each, totals, strict=True)):
        largest = 1 + np.argsort(-np.abs(sums[1:]), kind="stable")
        order = [0, *(p for p in largest if p == 1 or by_step[p, at, outlook.present[at]].any())]
        *cells, total = column(np.append(sums, own.total), np.abs(sums).max() or 1)
        rows = [
            [
                parts[p].name,
                parts[p].texts[at % len(parts[p].texts)],
                "+" * bool(p and sums[p] > 0) + cells[p],
            ]
            for p in order
        ]
        drawn = []
        if len(own.times) > 1 and (has_room or own.selection.by is not None):
            steps = {parts[p].name: by_step[p, at, outlook.present[at]] for p in order}
            drawn.append(_stacked(report, own.times, steps))
        caption = _caption(report, own, sums[0], parts[order[1]].name, sums[order[1]])
        listing = Listing(["Part", "", report.target], rows, 2, ["Forecast", "", total])
        yield Figure(caption, drawn, listing=listing, notes=notes)


def _contributions(
    report: ReportData, outlook: Outlook, found: Explanation, own_mean: Floats
) -> Iterator[Contribution]:
    """They add up to the published mean. `own_mean` is the model's, before any override."""
    panel, baseline = outlook.history, outlook.gridded(found.baseline)
    window = panel.seasons[-1] if follows_the_week(panel) else _LEVEL_STEPS
    with warnings.catch_warnings(action="ignore"):  # A series without recent actuals has no level.
        level = np.nan_to_num(np.nanmean(outlook.recent(window), axis=1, keepdims=True))
    latest = f"As in the latest {span(window, panel)} of actuals"
    yield Contribution("Recent level", np.where(outlook.grid.present, level, np.nan), [latest])
    expected = "What the model expects of these dates" + " with usual inputs" * bool(found.effects)
    name = "Calendar, trend and inputs" if panel.known and panel.is_large else "Calendar and trend"
    yield Contribution(name, baseline - level, [expected])
    for columns, effect in found.effects.items():
        texts = _against_usual(report, outlook, columns, found)
        yield Contribution(listed(columns), outlook.gridded(effect), texts)
    yield Contribution(
        "Overrides", outlook.gridded(outlook.forecast.mean - own_mean), ["Set by hand"]
    )


def _caption(
    report: ReportData, own: SelectionForecast, level: float, name: str, effect: float
) -> str:
    start = f"{own.selection.label}: at" if report.many else "At"
    moves = f"{'adds' if effect > 0 else 'takes off'} {rounded(abs(effect))}"
    return (
        f"{start} the recent level it would be {rounded(level)} {report.target}. "
        f"The largest effect is “{name}”, which {moves}."
    )


def _against_usual(
    report: ReportData, outlook: Outlook, columns: tuple[str, ...], found: Explanation
) -> list[str]:
    """By selection: how the column differs from its usual values."""
    if len(columns) > 1:
        return ["Together, against their usual values"]
    panel, (name,), index = outlook.history, columns, outlook.forecast.index
    series = panel.rows_of(index["series"])
    steps = panel.locate(series, index["time"])
    real, usual = (
        outlook.gridded(np.where(series >= 0, pick(values, series, steps), np.nan))
        for values in (panel.known[name], found.usual[name])
    )
    if name in panel.categories:
        differs = np.where(outlook.grid.present, ~np.isnan(real) & (real != usual), np.nan)
        shares = report.selections.in_all(differs, averaged=True)
        return [f"Not as usual in {percent(share)} of {report.step}s" for share in shares]
    now, then = (report.selections.in_all(each, averaged=True) for each in (real, usual))
    return [f"Averages {number(a)}, usually {number(b)}" for a, b in zip(now, then, strict=True)]


def _notes(report: ReportData, outlook: Outlook, found: Explanation) -> list[str]:
    if not found.effects:
        return []
    return [
        "A column's effect is how far the forecast moves when it has its own values in place of "
        f"its typical ones {usual_in_words(outlook.history, report.step)}. Columns that move "
        "together share their effect."
    ]


def _stacked(report: ReportData, times: np.ndarray, parts: dict[str, Floats]) -> Chart:
    names, total = list(parts), np.sum(list(parts.values()), axis=0)
    if len(names) > _MOST_COLOURS + 1:
        rest = np.sum([parts[name] for name in names[_MOST_COLOURS:]], axis=0)
        parts = {name: parts[name] for name in names[:_MOST_COLOURS]} | {"Other": rest}
    colours = ("#c9d0d8", *style.PALETTE)
    bars = [
        marks.bars(times, *part[::-1], colour)
        for part, colour in zip(parts.items(), colours, strict=False)
    ]
    drawn = [*bars, marks.marked_line(times, total, "Mean forecast", style.ACTUAL)]
    return Chart(drawn, report.time_axis(), charts.axis(report.step_unit), stacked=True)
