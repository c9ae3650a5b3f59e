"""The data as it was understood, and how its columns relate to the target."""

import numpy as np
import pandas as pd

from nightcast.arrays import Floats
from nightcast.data.panel import Panel
from nightcast.numerals import MISSING, number
from nightcast.report import charts, marks, style
from nightcast.report.charts import Chart
from nightcast.report.data import ReportData, at_most, sample_note
from nightcast.report.figure import Figure, Listing
from nightcast.report.groupings import Grouping, by_column
from nightcast.report.wording import counted, moment

_MOST_COLUMNS = 18


def summary(report: ReportData) -> Figure:
    read = report.summary
    caption = counted(read.rows, "row")
    if read.start and read.end:
        first, last = (moment(pd.Timestamp(end), report.hours) for end in (read.start, read.end))
        pace = read.frequency if report.step == "step" else report.step
        caption += f" in {read.series:,} series" * report.many
        caption += f", by {pace}, from {first} to {last}"
    caption += ". " + ("Notes from the check:" if read.notes else "Nothing needed repair.")
    rows = [[c.name, c.role, c.type, f"{c.distinct:,}", f"{c.missing:,}"] for c in read.columns]
    listing = Listing(["Column", "Role", "Type", "Distinct", "Missing"], rows, 3) if rows else None
    return Figure(caption, listing=listing, bullets=read.notes)


def statistics(report: ReportData) -> Figure:
    data = report.data
    columns = {report.target: data.target, **data.known}
    columns |= report.panel.observed if report.timed else {}
    rows = [
        [name, *_describe(values[..., : data.target.shape[-1]])]
        for name, values in columns.items()
        if name not in data.categories
    ]
    header = ["Column", "Mean", "SD", "Lowest", "25%", "Median", "75%", "Highest"]
    caption = "Every numeric column that the job uses."
    return Figure(caption, listing=Listing(header, rows), notes=_recent_note(report))


def correlations(report: ReportData) -> Figure | None:
    target, features, notes = _sample(report)
    numeric = features.drop(columns=list(report.data.categories), errors="ignore")
    if numeric.columns.empty:
        return None
    names = [report.target, *numeric]
    matrix = pd.DataFrame(np.column_stack([target, numeric])).corr().to_numpy()
    caption = "Blue pairs rise together; orange pairs move apart."
    if np.isfinite(matrix[0, 1]):
        caption = (
            f"The closest tie to {names[0]} is {names[1]} ({number(matrix[0, 1], 1)}). {caption}"
        )
    context = {"names": names, "matrix": matrix}
    return Figure(caption, notes=notes, template="correlations.html", context=context)


def relations(report: ReportData) -> Figure | None:
    target, features, notes = _sample(report)
    y, drawn = charts.axis(report.unit), []
    for name, column in features.items():
        known = column.notna().to_numpy()
        values = column.to_numpy()[known]
        if grouping := by_column(report, name, values):
            drawn.append(_by_group(grouping, target[known], y))
        else:
            drawn.append(_by_number(name, values, target[known], y))
    caption = (
        "Rows as dots, or as a density where they are many: darker is more. The line is a straight "
        "fit to that feature alone. For a code or a flag, bars give the mean."
    )
    return Figure(caption, drawn, notes=notes) if drawn else None


def _recent_note(report: ReportData) -> list[str]:
    whole = report.plan.data
    if not (isinstance(whole, Panel) and whole.archive):
        return []
    return [f"Of the last {counted(report.panel.end, report.step)} only."]


def _describe(values: Floats) -> list[str]:
    values = values[~np.isnan(values)]
    if not len(values):
        return [MISSING] * 7
    spread = values.std(ddof=1) if len(values) > 1 else None
    return [number(x) for x in (values.mean(), spread, *np.quantile(values, np.linspace(0, 1, 5)))]


def _sample(report: ReportData) -> tuple[Floats, pd.DataFrame, list[str]]:
    """The target and the features that vary, most closely correlated first, with their notes."""
    target = np.atleast_2d(report.data.target)
    cells = np.flatnonzero(~np.isnan(target))
    series, columns = np.divmod(cells[at_most(len(cells))], target.shape[1])
    features, actual = pd.DataFrame(report.inputs(series, columns)), target[series, columns]
    features = features.loc[:, features.max() > features.min()]
    with np.errstate(all="ignore"):
        closeness = features.corrwith(pd.Series(actual)).abs().fillna(0)
    notes = _recent_note(report) + sample_note(len(cells))
    if len(closeness) > _MOST_COLUMNS:
        notes.append(f"Only the {_MOST_COLUMNS} most correlated of {len(closeness):,} features.")
    return actual, features[closeness.nlargest(_MOST_COLUMNS).index], notes


def _by_number(name: str, values: Floats, target: Floats, y: marks.Spec) -> Chart:
    ends = np.array([values.min(), values.max()])
    fitted = np.polynomial.Polynomial.fit(values, target, 1)(ends)
    traces = [marks.cloud(values, target), marks.line(ends, fitted, "Fit", style.ACCENT)]
    return Chart(traces, charts.axis(name), y, 180)


def _by_group(grouping: Grouping, target: Floats, y: marks.Spec) -> Chart:
    shown, title = grouping.shown()
    means = pd.Series(target).groupby(grouping.codes).mean()[list(shown)]
    trace = marks.bars(np.arange(len(shown)), means, "Mean", style.FORECAST)
    return Chart([trace], charts.label_axis(title, list(shown.values())), y, 180)
