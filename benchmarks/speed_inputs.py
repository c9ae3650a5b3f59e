"""Jobs of every size, generated or made from the public benchmark tables."""

from pathlib import Path

import numpy as np
import pandas as pd
import yaml

_YEAR = 8760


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
