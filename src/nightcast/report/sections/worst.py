"""Where the backtest went most wrong."""

import pandas as pd

from nightcast.numerals import number
from nightcast.report.data import ReportData
from nightcast.report.figure import Figure, Listing
from nightcast.report.wording import counted, step_name, wall_clock

_LISTED = 8


def moments(report: ReportData) -> Figure:
    """The worst days, or for coarser data the worst steps, or for a table the worst rows."""
    rows, unit = report.rows, "day" if report.hours else report.step
    when = wall_clock(rows["time"]).normalize() if report.timed else rows["time"]
    means = _sizes(rows).groupby(when.to_numpy()).mean()
    worst, like = means.nlargest(_LISTED, "size"), report.result.metrics["mae"]
    listing = Listing(
        [unit.capitalize(), "Actual", report.noun.capitalize(), "Error"],
        [
            [
                step_name(key, unit) if report.timed else f"{key:,}",
                *(number(row[name], like) for name in ("actual", "forecast", "size")),
            ]
            for key, row in worst.iterrows()
        ],
    )
    caption = f"The {counted(len(worst), unit)} with the largest error, of {len(means):,}."
    if report.hours or report.many:
        over = ["each day"] * report.hours + ["all series"] * report.many
        caption += f" Figures are {report.unit}, averaged over {' and '.join(over)}."
    return Figure(caption, listing=listing)


def _sizes(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[["actual", "forecast"]].assign(size=rows["error"].abs())
