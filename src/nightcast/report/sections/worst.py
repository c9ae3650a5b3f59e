"""Where the backtest went most wrong."""

import pandas as pd

from nightcast.numerals import number
from nightcast.report.data import ReportData, wall_clock
from nightcast.report.figure import Figure, Listing
from nightcast.report.wording import counted, moment, percent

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
                moment(key, hours=False) if report.timed else f"{key:,}",
                *(number(row[name], like) for name in ("actual", "forecast", "size")),
            ]
            for key, row in worst.iterrows()
        ],
    )
    caption = f"The {counted(len(worst), unit)} with the largest error, of {len(means):,}."
    if report.hours or report.many:
        over = ["each day"] * report.hours + ["all series"] * report.many
        caption += f" Figures are averages over {' and '.join(over)}; misses do not cancel out."
    return Figure(caption, listing=listing)


def series(report: ReportData) -> Figure | None:
    if not report.many:
        return None
    sizes = _sizes(report.rows).groupby(report.rows["series"], observed=True)
    means, totals = sizes.mean(), sizes["size"].sum()
    worst = means.nlargest(_LISTED, "size")
    listing = Listing(
        ["Series", "Mean actual", "Error", "Naive's error"],
        [
            [str(name), *(number(row[column]) for column in ("actual", "size", "naive"))]
            for name, row in worst.iterrows()
        ],
    )
    share = totals[worst.index].sum() / (totals.sum() or 1)
    better = int((means["size"] < means["naive"]).sum())
    caption = (
        f"These {len(worst)} hold {percent(share)} of all error. "
        f"The model beats naive on {better:,} of {len(means):,} series."
    )
    return Figure(caption, listing=listing)


def _sizes(rows: pd.DataFrame) -> pd.DataFrame:
    naive = (rows["naive"] - rows["actual"]).abs()
    return rows[["actual", "forecast"]].assign(size=rows["error"].abs(), naive=naive)
