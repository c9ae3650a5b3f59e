"""Made-up weekly sales of two items in two stores, which depend on price and display."""

from functools import cache

import numpy as np
import pandas as pd

from nightcast import Forecaster

FIRST_WEEK = pd.Timestamp("2024-01-01")
DATA = {"time": "week", "series": ["store", "item"], "target": "units"}
DATA |= {"known": ["price", "display"]}


def week(number):
    return FIRST_WEEK + pd.Timedelta(weeks=number)


def sales(weeks=80):
    """`weeks` of actuals, then three planned ones. A longer export starts the same."""
    random = np.random.default_rng(0)
    keys = [[week(number) for number in range(100)], ["north", "south"], ["007", "tea"]]
    frame = pd.MultiIndex.from_product(keys, names=["week", "store", "item"]).to_frame(index=False)
    frame["price"] = random.uniform(3, 5, len(frame)).round(2)
    frame["display"] = random.choice(["shelf", "aisle"], len(frame))
    mean = (120 - 15 * frame["price"]) * np.where(frame["display"] == "aisle", 1.4, 1)
    frame["units"] = pd.Series(random.poisson(mean)).where(frame["week"] < week(weeks))
    return frame[frame["week"] < week(weeks + 3)]


@cache
def fitted(metric="mae"):
    keys = {"horizon": 3, "quantiles": [0.95], "totals": [["store"]], "cumulative": True}
    return Forecaster("linear", **DATA, **keys, metric=metric, backtest={"origins": 8}).fit(sales())
