"""Made-up sales of enough items to be a large job, once partitions are made small."""

import numpy as np
import pandas as pd
import pytest

from nightcast import forecast
from nightcast.config.load import load_job
from nightcast.data import partitioning

FIRST_DAY = pd.Timestamp("2023-01-02")
HORIZON = 7
QUICK_GLOBAL = {"name": "global", "params": {"max_rows": 4000, "n_estimators": 20}}


@pytest.fixture
def small_partitions(monkeypatch):
    monkeypatch.setattr(partitioning, "CELLS", 3000)
    monkeypatch.setattr(partitioning, "SERIES", 15)
    monkeypatch.setattr(partitioning, "FEWEST_SAMPLED", 12)
    monkeypatch.setattr(forecast, "PARTITION_ROWS", 100)


def store_frame(days=200, items=20, seed=0):
    """Two stores. Every fifth item is launched late, and the horizon has prices."""
    frames, longest = [], 400
    for number in range(2 * items):
        random, (store, item) = np.random.default_rng([seed, number]), divmod(number, items)
        day = np.arange(longest)
        price = np.repeat(random.choice([4.0, 5.0], longest // 5), 5)
        mean = random.lognormal(3, 0.7) * (1 + 0.5 * (day % 7 > 4)) * (5 / price) ** 2
        columns = {"store": f"s{store}", "item": f"i{item:02}", "brand": f"b{item % 3}"}
        columns |= {"date": FIRST_DAY + pd.to_timedelta(day, "D"), "price": price}
        frame = pd.DataFrame(columns).assign(
            units=np.where(day < days, random.poisson(mean), np.nan)
        )
        frames.append(frame[random.integers(60, 170) * (item % 5 == 4) : days + HORIZON])
    return pd.concat(frames, ignore_index=True)


def store_job(models=("naive", "linear", "theta"), data=(), forecast=(), **settings):
    columns = {"source": "sales.parquet", "time": "date", "series": ["store", "item"]}
    columns |= {"target": "units", "known": ["price"], "static": ["brand"]}
    return load_job(
        {
            "name": "stores",
            "data": columns | dict(data),
            "forecast": {"horizon": HORIZON, **dict(forecast)},
            "models": list(models),
            **settings,
        }
    )
