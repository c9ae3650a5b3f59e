"""What the fitted models show: their members, weights and other findings."""

import numpy as np
import pandas as pd

from nightcast.models.catalog import description_of
from nightcast.models.ensemble import members_of
from nightcast.numerals import number
from nightcast.report import charts
from nightcast.report.charts import Chart
from nightcast.report.data import ReportData, label_of
from nightcast.report.feature_names import feature_name
from nightcast.report.figure import Figure, Listing, Picker
from nightcast.report.wording import percent

_MOST_WEIGHTS = 12
_MOST_ROWS = 100
_SHOWN_ELSEWHERE = {"coefficients", "features", "weights"}


def members(report: ReportData) -> Figure:
    result = report.result
    if (table := result.findings.tables.get("weights")) is None:
        return Figure(f"{result.name}: {description_of(result.spec, report.timed)}")
    texts = {member.name: description_of(member, timed=True) for member in members_of(result.spec)}
    rows = [
        [name, texts.get(name, ""), percent(weight)]
        for name, weight in table.set_index("member")["weight"].sort_values()[::-1].items()
    ]
    caption = f"{result.name} is a weighted mean of these models. Recent errors set the weights."
    return Figure(caption, listing=Listing(["Member", "What it does", "Weight"], rows, 2))


def coefficients(report: ReportData) -> Figure | None:
    tables = {
        label_of(result): _in_plain_words(report, result.findings.tables["coefficients"])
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
    return Figure(caption, details=details, bullets=warnings)


def _in_plain_words(report: ReportData, table: pd.DataFrame) -> pd.DataFrame:
    if not report.timed:
        return table
    names = [feature_name(name, report.target, report.panel) for name in table["feature"]]
    return table.assign(feature=names)


def _by_weight(table: pd.DataFrame) -> pd.DataFrame:
    """Without the intercept, which is the first row."""
    return table.iloc[1:].sort_values("scaled", key=np.abs, ascending=False)


def _weights_chart(table: pd.DataFrame) -> Chart:
    largest = _by_weight(table).head(_MOST_WEIGHTS)
    title = f"Weight on the {table['effect_on'].iloc[0]}"
    weights = largest["scaled"].to_numpy()
    return charts.ranking(list(largest["feature"]), weights, charts.axis(title))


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
