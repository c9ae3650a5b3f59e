"""Where the backtest went most wrong."""

from functools import partial

import pandas as pd

from nightcast.numerals import number
from nightcast.report.data import ReportData
from nightcast.report.figure import Figure, Listing
from nightcast.report.wording import counted, step_name, wall_clock

_LISTED = 8


def moments(report: ReportData) -> Figure:
    """The worst days, or for coarser data the worst steps, or for a table the worst rows."""
    unit = "day" if report.hours else report.step
    means = report.means_by("when", partial(_sizes, report.timed))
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


def _sizes(timed: bool, rows: pd.DataFrame) -> pd.DataFrame:
    when = wall_clock(rows["time"]).normalize() if timed else rows["time"]
    size = (rows["forecast"] - rows["actual"]).abs()
    return rows[["actual", "forecast"]].assign(size=size, when=when.to_numpy())
