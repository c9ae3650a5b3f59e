"""New series against the mean forecast of their brand in the other stores.

python benchmarks/new_series.py DATA/suite/orange_juice.parquet [--earlier] [ACTUALS]

A tenth of the series lose all their history, or all but their last ACTUALS weeks. Each of four
origins, four weeks apart, draws another tenth. `--earlier` cuts the last 16 weeks off first.
"""

import sys

import numpy as np
import pandas as pd

from nightcast import Forecaster

HORIZON, ORIGINS = 4, 4


def scored_rows(frame: pd.DataFrame, number: int, actuals: int) -> pd.DataFrame:
    weeks = np.sort(frame["timestamp"].unique())[: -number * HORIZON or None]
    frame = frame[frame["timestamp"] <= weeks[-1]]
    names = np.random.default_rng(number).permutation(frame["series"].unique())
    is_new = frame["series"].isin(names[: len(names) // 10])
    is_future = frame["timestamp"] >= weeks[-HORIZON]
    history = frame[~is_future & ~(is_new & (frame["timestamp"] < weeks[-HORIZON - actuals]))]
    columns = {"known": ["price", "deal", "feat"], "static": ["store", "brand"]}
    model = Forecaster(
        "ensemble", time="timestamp", target="target", series="series", horizon=HORIZON, **columns
    )
    forecast = model.fit(history).predict(frame[is_future].drop(columns="target")).to_frame()
    actual = frame.assign(is_new=is_new).astype({"series": str})[is_future]
    rows = actual.merge(forecast, left_on=["series", "timestamp"], right_on=["series", "time"])
    of_brand = rows["forecast"].mask(rows["is_new"]).groupby([rows["brand"], rows["time"]])
    return rows.assign(brand_mean=of_brand.transform("mean"))[rows["is_new"]]


if __name__ == "__main__":
    sales = pd.read_parquet(sys.argv[1])
    first = ORIGINS * ("--earlier" in sys.argv)
    kept = int(sys.argv[-1]) if sys.argv[-1].isdigit() else 0
    found = pd.concat(scored_rows(sales, first + number, kept) for number in range(ORIGINS))
    errors = found[["forecast", "brand_mean"]].sub(found["target"], axis=0).abs().mean()
    covered = found["target"].between(found["lower"], found["upper"]).mean()
    print(f"MAE {errors['forecast']:,.0f} against {errors['brand_mean']:,.0f}")
    print(f"80% intervals cover {covered:.0%} of {len(found):,} rows")
