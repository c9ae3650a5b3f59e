"""What the accuracy benchmark forecasts: a folder of tables, held-out series, and M4 hourly."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

KEYS = ["series", "timestamp", "target"]
RECORDED = "peers.csv"


@dataclass(frozen=True, eq=False)
class Case:
    """The last `origins` × `horizon` steps of each series are the test period."""

    name: str
    frame: pd.DataFrame
    """`series`, `timestamp`, `target`, then the known columns. A missing step is an absent row."""
    horizon: int
    origins: int
    refit_every: int
    transforms: tuple[str, ...] = ("plain", "square root")
    """Of the target, for mlforecast, which is credited with the best."""

    @property
    def known(self) -> list[str]:
        return [name for name in self.frame if name not in KEYS]

    @property
    def frequency(self) -> str:
        return frequency_of(self.frame)

    @property
    def season(self) -> int:
        return season_of(self.frame)

    def split(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The rows before the test period, and those in it."""
        span = self.origins * self.horizon * pd.tseries.frequencies.to_offset(self.frequency)
        ends = self.frame.groupby("series")["timestamp"].transform("max")
        tested = self.frame["timestamp"] > ends - span
        return self.frame[~tested], self.frame[tested]


def frequency_of(frame: pd.DataFrame) -> str:
    step = _step(frame)
    if step.days >= 28:
        return "MS"
    return f"{step.days}D" if step.days else f"{step.seconds // 60}min"


def season_of(frame: pd.DataFrame) -> int:
    """Steps in the shortest cycle: a day, a week or a year."""
    step = _step(frame)
    return {0: pd.Timedelta(days=1) // step, 1: 7, 7: 52}.get(step.days, 12)


def tables(folder: Path) -> Iterator[Case]:
    """Each CSV with `timestamp`, `target`, optionally `series`, and known columns.

    `peers.csv` may give a table's `horizon`, `origins` and `refit_every`. Otherwise a season is
    forecast from 28 origins, or from as many as fit in the last quarter of the table.
    """
    protocols = recorded(folder)
    for path in sorted(set(folder.glob("*.csv")) - {folder / RECORDED}):
        frame = pd.read_csv(path, parse_dates=["timestamp"])
        frame = frame if "series" in frame else frame.assign(series=path.stem)
        if path.stem in protocols.index:
            protocol = protocols.loc[path.stem, ["horizon", "origins", "refit_every"]]
            yield Case(path.stem, frame, *map(int, protocol))
        else:
            horizon, steps = season_of(frame), frame["timestamp"].nunique()
            yield Case(path.stem, frame, horizon, max(1, min(28, steps // 4 // horizon)), 14)


def recorded(folder: Path) -> pd.DataFrame:
    path = folder / RECORDED
    return pd.read_csv(path, index_col="table") if path.is_file() else pd.DataFrame()


def held_out(raw: Path) -> Iterator[Case]:
    """Series that no default was chosen on. None has known columns."""
    prices = pd.read_csv(raw / "electricity-short-with-ex-vars.csv")
    prices = prices[prices["unique_id"].isin(["BE", "FR"])]
    yield _cut("hourly prices", prices["unique_id"], prices["ds"], prices["y"], 24, 14, 7)

    load = pd.read_csv(raw / "AEP_hourly.csv", parse_dates=["Datetime"])
    load = load.groupby("Datetime")["AEP_MW"].mean().loc["2008-07":"2009-12"]
    yield _cut("hourly load", "AEP", load.index, load, 24, 42, 14)

    bikes = pd.read_csv(raw / "montreal_bikes.csv", sep=";", encoding="latin-1")
    days = pd.to_datetime(bikes["Date"], dayfirst=True)
    yield _cut("daily bikes", "Berri 1", days, bikes["Berri 1"], 7, 14, 4)

    transit = pd.read_csv(raw / "chicago_boardings.csv", parse_dates=["service_date"])
    transit = transit.groupby("service_date").first()
    rail = transit["rail_boardings"].loc["2004-03":"2005-12"]
    yield _cut("daily rail", "rail", rail.index, rail, 7, 26, 4)

    items = pd.read_csv(raw / "m5_sales_exog_small.csv")
    items = items[items["unique_id"].isin(["FOODS_1_002", "FOODS_1_008", "FOODS_1_009"])]
    yield _cut("mostly zeros", items["unique_id"], items["ds"], items["y"], 7, 26, 13)

    stores = pd.read_csv(raw / "Walmart_Store_sales.csv").query("Store <= 10")
    yield _cut("weekly sales", stores["Store"], stores["Date"], stores["Weekly_Sales"], 4, 12, 4)

    bus = transit["bus"].loc[:"2011"].resample("MS").sum()
    yield _cut("monthly bus", "bus", bus.index, bus, 6, 8, 2)

    air = pd.read_csv(raw / "airline-passengers.csv")
    yield _cut("monthly airline", "airline", air["Month"], air["Passengers"], 12, 4, 1)


def m4_hourly(raw: Path) -> Iterator[Case]:
    frame = pd.read_parquet(raw / "m4_hourly.parquet")
    frame = frame.rename(columns={"series_id": "series", "value": "target"})[KEYS]
    yield Case("M4 hourly", frame, 48, 1, 1, transforms=("differences",))


def _cut(name, series, times, target, horizon: int, origins: int, refit_every: int) -> Case:
    frame = pd.DataFrame({"series": series, "timestamp": pd.to_datetime(times), "target": target})
    frame = frame.astype({"series": str, "target": float}).reset_index(drop=True)
    return Case(name, frame, horizon, origins, refit_every, ("plain", "square root", "differences"))


def _step(frame: pd.DataFrame) -> pd.Timedelta:
    first = frame["timestamp"][frame["series"] == frame["series"].iloc[0]]
    return first.sort_values().diff().min()
