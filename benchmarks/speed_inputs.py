"""Jobs of every size, generated or made from the public benchmark tables."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import yaml

_YEAR = 8760
_STORES, _RETAIL_HORIZON = 10, 28
_ITEMS_AT_ONCE = 500
_DEPARTMENTS = {
    # The share of the items, and the median item's daily sales.
    "foods_1": (0.07, 0.75),
    "foods_2": (0.13, 0.6),
    "foods_3": (0.27, 1.05),
    "hobbies_1": (0.14, 0.42),
    "hobbies_2": (0.05, 0.18),
    "household_1": (0.17, 0.75),
    "household_2": (0.17, 0.2),
}


def write_job(folder: Path, source: Path, known: list[str], **data: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    data |= {"source": str(source), "time": "timestamp", "target": "target", "known": known}
    job = {"name": "job", "data": data, "schedule": None}
    (folder / "job.yaml").write_text(yaml.safe_dump(job))
    return folder / "job.yaml"


def washington(data: Path, folder: Path, times: int = 1) -> Path:
    """The Washington table with its last day left to forecast, repeated `times` over."""
    frame = pd.read_csv(next(data.glob("**/washington.csv")), parse_dates=["timestamp"])
    if times > 1:
        span, random = pd.Timedelta(weeks=104), np.random.default_rng(0)
        frame = frame[frame["timestamp"] > frame["timestamp"].max() - span]
        copies = (frame.assign(timestamp=frame["timestamp"] - n * span) for n in range(times))
        frame = pd.concat(copies).sort_values("timestamp")
        frame["target"] = random.poisson(frame["target"])
    frame["target"] = frame["target"].mask(frame["timestamp"] >= "2012-12-31")
    folder.mkdir(parents=True, exist_ok=True)
    frame.to_csv(folder / "data.csv", index=False)
    return write_job(folder, folder / "data.csv", list(frame.columns[2:]))


def many_series(data: Path, folder: Path, count: int) -> Path:
    """A year of hours each: a random mix of real years, at its own size, with counting noise."""
    shapes = []
    for name, start in [
        ("washington", "2011-01-03"),
        ("washington", "2012-01-02"),
        ("ohio", "2016-01-04"),
        ("ohio", "2017-01-02"),
        ("seoul", "2017-12-04"),
    ]:
        table = pd.read_csv(next(data.glob(f"**/{name}.csv")), parse_dates=["timestamp"])
        hours = pd.date_range(start, periods=_YEAR, freq="h")
        year = table.set_index("timestamp")["target"].reindex(hours)
        shapes.append(year.fillna(year.shift(168)).fillna(0) / year.mean())
    random, rows = np.random.default_rng(0), []
    for _ in range(count):
        shifted = [np.roll(shape, 168 * random.integers(52)) for shape in shapes]
        mix = random.dirichlet(np.full(len(shapes), 0.3)) @ shifted
        rows.append(random.poisson(mix * random.lognormal(4, 1)))
    frame = pd.DataFrame(
        {
            "series": pd.Categorical(np.repeat([f"s{n:05}" for n in range(count)], _YEAR)),
            "timestamp": np.tile(pd.date_range("2024-01-01", periods=_YEAR, freq="h"), count),
            "target": np.concatenate(rows).astype(float),
        }
    )
    folder.mkdir(parents=True, exist_ok=True)
    frame.to_parquet(folder / "data.parquet")
    return write_job(folder, folder / "data.parquet", [], series="series")


def weekly_items(folder: Path, count: int, forecast: dict[str, object]) -> Path:
    """Two years of weekly counts of 100 items a store, each at its own size and season."""
    random, weeks = np.random.default_rng(0), pd.date_range("2023-01-02", periods=104, freq="7D")
    season = np.sin(np.arange(104) * np.pi / 26 + random.uniform(0, 2 * np.pi, (count, 1)))
    rates = random.lognormal(2, 1, (count, 1)) * (1 + season / 3)
    store, item = np.divmod(np.repeat(np.arange(count), len(weeks)), 100)
    keys = {"store": store, "item": item, "brand": item % 10, "week": np.tile(weeks, count)}
    folder.mkdir(parents=True)
    pd.DataFrame(keys).assign(units=random.poisson(rates).ravel()).to_parquet(folder / "d.parquet")
    data = {"source": "d.parquet", "time": "week", "target": "units", "series": ["store", "item"]}
    job = {"name": "job", "data": data | {"static": ["brand"]}, "schedule": None}
    job["forecast"] = {"horizon": 4, **forecast}
    (folder / "job.yaml").write_text(yaml.safe_dump(job))
    return folder / "job.yaml"


def retail(folder: Path, series: int = 30_490, days: int = 1_941, seed: int = 0) -> Path:
    """Daily sales shaped like M5's: the items of ten stores, mostly zeros, with weekly prices.

    sales.parquet ends with 28 days that have only prices, and held_out.parquet has their sales.
    Before its launch an item has zeros and no price.
    """
    random = np.random.default_rng(seed)
    dates = pd.date_range("2011-01-29", periods=days + _RETAIL_HORIZON, unit="us")
    items, rates, prices = _retail_items(-(-series // _STORES), dates, random)
    folder.mkdir(parents=True, exist_ok=True)
    text = [(name, pa.string()) for name in ("store", "item", "department", "category")]
    numbers = [("date", pa.timestamp("us")), ("price", pa.float64()), ("sales", pa.float64())]
    schema, held_out = pa.schema(text + numbers), []
    with pq.ParquetWriter(folder / "sales.parquet", schema) as writer:
        for store, count in enumerate(map(len, np.array_split(range(series), _STORES))):
            sales, price = _store_sales(rates[:count], prices[:count], dates, random)
            keys = items[:count].assign(store=f"store_{store}").astype("category")
            for first in range(0, count, _ITEMS_AT_ONCE):
                part = slice(first, first + _ITEMS_AT_ONCE)
                rows = keys[part].merge(dates.to_frame(name="date"), how="cross")
                rows = rows.assign(price=price[part].ravel(), sales=sales[part].ravel())
                is_ahead = rows["date"] >= dates[days]
                held_out.append(rows.loc[is_ahead, ["store", "item", "date", "sales"]])
                rows["sales"] = rows["sales"].mask(is_ahead)
                writer.write_table(pa.table(rows[schema.names]).cast(schema))
    pd.concat(held_out).to_parquet(folder / "held_out.parquet", index=False)
    data = {"source": "sales.parquet", "time": "date", "target": "sales", "known": ["price"]}
    data |= {"series": ["store", "item"], "static": ["department", "category"]}
    job = {"name": "retail", "data": data, "metric": "rmsse", "schedule": None}
    job["forecast"] = {"horizon": _RETAIL_HORIZON}
    (folder / "job.yaml").write_text(yaml.safe_dump(job))
    return folder / "job.yaml"


def _retail_items(
    count: int, dates: pd.DatetimeIndex, random: np.random.Generator
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """What the stores share: the items, and as [item, day] their rates of sale and list prices."""
    shares, medians = np.array(list(_DEPARTMENTS.values())).T
    group = np.sort(random.choice(len(shares), count, p=shares))
    department = pd.Series(np.array(list(_DEPARTMENTS))[group])
    items = pd.DataFrame({"department": department, "category": department.str[:-2]})
    items["item"] = [f"{name}_{number:04}" for number, name in enumerate(department)]
    angle = 2 * np.pi * dates.day_of_year.to_numpy() / 365.25
    phase = random.uniform(0, 2 * np.pi, len(shares))[group] + random.normal(0, 0.8, count)
    logs = random.exponential(0.15, (count, 1)) * np.sin(angle + phase[:, None])
    week = np.array([-0.04, -0.12, -0.13, -0.12, 0, 0.21, 0.2])[dates.day_of_week]
    logs += random.uniform(0.5, 1.5, len(shares))[group, None] * week
    logs += 0.12 * np.outer(items["category"] == "foods", dates.day <= 10)
    logs += _drift(count, len(dates), 0.3, random) + random.normal(0, 0.95, (count, 1))
    launch = random.integers(0.9 * len(dates), size=count) * (random.random(count) < 0.55)
    changes = random.normal(0.03, 0.07, logs.shape) * (random.random(logs.shape) < 1 / 400)
    prices = random.lognormal(1.2, 0.7, (count, 1)) * np.exp(changes.cumsum(axis=1))
    prices[np.arange(len(dates)) < launch[:, None]] = np.nan
    return items, medians[group, None] * np.exp(logs), prices


def _store_sales(
    rates: np.ndarray, list_prices: np.ndarray, dates: pd.DatetimeIndex, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Sales and prices as [item, day]."""
    count, days = rates.shape
    week = np.arange(days) // 7
    weekly = count, week[-1] + 1
    discount = (random.uniform(0.1, 0.35, weekly) * (random.random(weekly) < 0.03))[:, week]
    prices = (list_prices[:, 7 * week] * (1 - discount)).round(2)
    logs = -random.gamma(4, 0.35, (count, 1)) * np.log(prices / list_prices[:, -1:])
    logs += _drift(count, days, 0.25, random) + random.normal(0, 0.5, (count, 1))
    logs += random.normal(0, 0.25) + random.normal(0, 0.05, days)
    # A stock-out starts about once a year, and lasts from days to months.
    until = (random.random(rates.shape) < 1 / 400) * random.lognormal(2.8, 1.1, rates.shape)
    is_out = np.maximum.accumulate(np.arange(days) + until, axis=1) > np.arange(days)
    is_closed = (dates.month == 12) & (dates.day == 25)
    mean = np.nan_to_num(rates * np.exp(logs)) * ~is_out * ~is_closed
    shape = random.uniform(1.5, 8, (count, 1))
    return random.poisson(mean * random.gamma(shape, 1 / shape, mean.shape)).astype(float), prices


def _drift(count: int, days: int, deviation: float, random: np.random.Generator) -> np.ndarray:
    """[item, day]: a level that wanders, and forgets half of its past in five months."""
    keep, levels = 0.5 ** (1 / 150), random.normal(0, deviation, (days, count))
    for day in range(1, days):
        levels[day] = keep * levels[day - 1] + np.sqrt(1 - keep**2) * levels[day]
    return levels.T
