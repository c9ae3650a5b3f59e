"""The suite's panels, and how forecasts of them are scored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

QUANTILES = {"lower": 0.1, "forecast": 0.5, "upper": 0.9}
CAP = 10
"""No series' scaled error counts for more, so that one series cannot decide a task."""
LEVELS_OF_TRIPS = [[], ["purpose"], ["state"], ["state", "purpose"], ["state", "region"]]
"""The groupings of domestic_trips, as in Hyndman and Athanasopoulos's textbook."""


@dataclass(frozen=True, eq=False)
class Task:
    """The last `origins` × `horizon` steps are the test period."""

    name: str
    frame: pd.DataFrame
    """`series`, `timestamp`, `target`, then known and static columns. A gap is an absent row."""
    frequency: str
    horizon: int
    origins: int
    season: int
    """The lag of the differences that scale the errors."""
    known: tuple[str, ...] = ()
    static: tuple[str, ...] = ()

    @property
    def refit_every(self) -> int:
        return 1 if self.origins <= 4 else -(-self.origins // 2)

    @property
    def grid(self) -> pd.DatetimeIndex:
        times = self.frame["timestamp"]
        return pd.date_range(times.min(), times.max(), freq=self.frequency)

    @property
    def first_origin(self) -> pd.Timestamp:
        return self.grid[-self.origins * self.horizon]

    def earlier(self) -> "Task":
        """The same task without its test period: the one to develop on."""
        return replace(self, frame=self.frame[self.frame["timestamp"] < self.first_origin])

    def scales(self) -> pd.Series:
        """By series, the mean absolute seasonal difference before the first origin, if above 0."""
        wide = self.frame.pivot(index="timestamp", columns="series", values="target")
        history = wide.reindex(self.grid[self.grid < self.first_origin])
        scales = history.diff(self.season).abs().mean()
        return scales[scales > 0]

    def summed(self, rows: pd.DataFrame, groupings: Sequence[Sequence[str]]) -> pd.DataFrame:
        """The sums of `target` in `rows`, by groupings of static columns, as series."""
        static = self.frame.groupby("series")[list(self.static)].first()
        sums = []
        for by in groupings:
            names = static.assign(total="total")[["total", *by]].agg("/".join, axis=1)
            groups = rows["series"].map(names)
            sums.append(rows.groupby([groups, "timestamp"])["target"].sum().reset_index())
        return pd.concat(sums, ignore_index=True)

    def score(self, forecasts: pd.DataFrame) -> dict[str, float]:
        """`forecasts` has `series`, `timestamp`, the keys of `QUANTILES` and optionally `mean`.

        Bias is the sum of `mean`, or else of `forecast`, over the sum of the actuals, minus 1.
        """
        scales, keys = self.scales(), ["series", "timestamp"]
        tested = (self.frame["timestamp"] >= self.first_origin) & self.frame["target"].notna()
        actuals = self.frame.loc[tested & self.frame["series"].isin(scales.index)]
        rows = actuals[[*keys, "target"]].merge(forecasts, "left", keys, validate="1:1")
        if missing := rows[list(QUANTILES)].isna().any(axis=1).sum():
            raise ValueError(f"{self.name}: {missing:,} of {len(rows):,} rows have no forecast.")

        def scaled(loss: pd.Series) -> float:
            return float((loss.groupby(rows["series"]).mean() / scales).clip(upper=CAP).mean())

        actual = rows["target"]
        losses = [pinball(actual - rows[name], level) for name, level in QUANTILES.items()]
        return {
            "mase": scaled((actual - rows["forecast"]).abs()),
            "quantile_loss": scaled(2 * sum(losses) / len(losses)),
            "coverage": float(actual.between(rows["lower"], rows["upper"]).mean()),
            "bias": float(rows.get("mean", rows["forecast"]).sum() / actual.sum() - 1),
        }


def tasks(folder: Path) -> Iterator[Task]:
    """Those listed in `tasks.csv`, each read from the Parquet file of its name."""
    for row in pd.read_csv(folder / "tasks.csv", keep_default_na=False).itertuples():
        frame = pd.read_parquet(folder / f"{row.task}.parquet")
        columns = tuple(row.known.split()), tuple(row.static.split())
        yield Task(row.task, frame, row.frequency, row.horizon, row.origins, row.season, *columns)


def pinball(error: pd.Series, level: float) -> pd.Series:
    return np.maximum(level * error, (level - 1) * error)
