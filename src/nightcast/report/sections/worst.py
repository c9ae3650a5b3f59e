"""Where the backtest went most wrong."""

import pandas as pd

from nightcast.report.figure import Figure, Listing
from nightcast.report.subject import Subject, wall_clock
from nightcast.report.wording import counted, moment, number, percent

_LISTED = 8


def moments(subject: Subject) -> Figure:
    """The worst days, or for coarser data the worst steps, or for a table the worst rows."""
    rows, unit = subject.rows, "day" if subject.hours else subject.step
    when = wall_clock(rows["time"]).normalize() if subject.timed else rows["time"]
    means = _sizes(rows).groupby(when.to_numpy()).mean()
    worst, like = means.nlargest(_LISTED, "size"), subject.result.metrics["mae"]
    listing = Listing(
        [unit.capitalize(), "Actual", subject.guess.capitalize(), "Error"],
        [
            [
                moment(key, hours=False) if subject.timed else f"{key:,}",
                *(number(row[name], like) for name in ("actual", "forecast", "size")),
            ]
            for key, row in worst.iterrows()
        ],
    )
    caption = f"The {counted(len(worst), unit)} with the largest error, of {len(means):,}."
    if subject.hours or subject.many:
        over = ["each day"] * subject.hours + ["all series"] * subject.many
        caption += f" Figures are averages over {' and '.join(over)}; misses do not cancel out."
    return Figure(caption, listing=listing)


def series(subject: Subject) -> Figure | None:
    if not subject.many:
        return None
    sizes = _sizes(subject.rows).groupby(subject.rows["series"], observed=True)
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
