"""A job with nothing to forecast along time: how well it predicts, and what. And the CSV file."""

import io

import numpy as np
import pandas as pd

from nightcast.files import print_csv
from nightcast.numerals import number
from nightcast.partitioned_frame import PartitionedFrame
from nightcast.report import charts, marks, style
from nightcast.report.charts import Chart
from nightcast.report.data import ReportData
from nightcast.report.figure import Figure, Listing
from nightcast.report.wording import column, counted, percent

_MOST_LISTED = 100
_MOST_DOWNLOADED = 30_000
_METRICS = {
    "mae": "are off by {} on average",
    "rmse": "have a root mean squared error (RMSE) of {}",
    "mse": "have a mean squared error (MSE) of {}",
    "r2": "have an R² of {}",
    "mape": "are off by {}% on average (MAPE)",
    "wape": "are off by {}% of the actuals (WAPE)",
    "pinball": "have a pinball loss of {}",
}


def score(report: ReportData) -> Figure | None:
    """Leads with the job's own metric."""
    if report.outlook:
        return None
    result, rows = report.result, report.sample
    actual, predicted = rows["actual"].to_numpy(), rows["forecast"].to_numpy()
    ends = np.array([actual.min(), actual.max()])
    chart = Chart(
        [marks.cloud(actual, predicted), marks.line(ends, ends, "Exact", style.ACCENT)],
        charts.axis(f"Actual {report.unit}"),
        charts.axis(f"Predicted {report.unit}"),
        height=280,
    )
    metric = report.job.metric if report.job.metric in result.metrics else "mae"
    phrase = _METRICS.get(metric, f"score {{}} in {metric.upper()}")
    headline = f"Predictions of {report.unit} {phrase.format(number(result.metrics[metric]))}"
    if result.method.optimistic:
        headline += f" ({result.method.optimistic})"
    caption = "The closer a row lies to the line, the better it was predicted."
    if (r2 := result.metrics.get("r2", 0)) > 0:
        caption = f"The model, {result.name}, explains {percent(r2)} of the variation. {caption}"
    return Figure(caption, [chart], headline=headline)


def table(report: ReportData) -> Figure | None:
    if report.timed:
        return None
    rows = _table_rows(report)
    if report.run.forecast is None:
        caption = (
            f"Every row has its {report.target}, so these are {report.result.name}'s predictions "
            f"of the {counted(len(rows), 'row')} that it was tested on."
        )
    else:
        caption = f"Predictions for the {counted(len(rows), 'row')} without a {report.target}."
    headers = {"actual": "Actual", "forecast": "Prediction", "lower": "Low", "upper": "High"}
    shown, like = rows.head(_MOST_LISTED), rows["forecast"].abs().mean() or 1
    numbers = shown["row"].to_numpy()
    cells = {"Row": [f"{row:,}" for row in numbers]}
    cells |= {h: column(shown[n].to_numpy(), like) for n, h in headers.items() if n in shown}
    for name, values in list(report.inputs(0 * numbers, numbers - 1).items())[:6]:
        labels = report.data.categories.get(name)
        cells[f"{name} "] = [labels[int(x)] if labels and x == x else number(x) for x in values]
    notes = [f"The first {len(shown):,} rows."] * (len(shown) < len(rows))
    listing = Listing(list(cells), list(zip(*cells.values(), strict=True)))
    return Figure(f"{caption} Low to high is the {report.interval}.", listing=listing, notes=notes)


def download(report: ReportData) -> Figure | None:
    """The published file, to seven digits. Of a large one, the series that the page shows."""
    table = report.run.rows if report.timed else PartitionedFrame.of(_table_rows(report))
    if table is None:
        return None
    count, notes = len(table), []
    if count > _MOST_DOWNLOADED and report.timed:
        rows = table.to_frame(lambda own: own[own["series"].isin(report.selections.positions)])
    else:
        rows = table.to_frame()
    if count > _MOST_DOWNLOADED:
        rows = rows.head(_MOST_DOWNLOADED)
        rest = " latest.csv has them all." * (report.run.rows is not None)
        notes.append(f"It holds {len(rows):,} of the {count:,} rows.{rest}")
    text = io.StringIO()
    print_csv(rows.astype(dict.fromkeys(rows.select_dtypes(float), "float32")), text)
    context = {"text": text.getvalue(), "file": f"{report.job.name}.csv"}
    return Figure(counted(len(rows), "row"), notes=notes, template="download.html", context=context)


def _table_rows(report: ReportData) -> pd.DataFrame:
    if report.run.forecast is not None:
        return report.run.forecast
    rows = report.rows.rename(columns={"time": "row"}).sort_values("row", kind="stable")
    return rows[["row", "actual", "forecast", "lower", "upper"]]
