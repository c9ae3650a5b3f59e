"""What a `Forecaster` predicts."""

import html
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nightcast.arrays import Flags, Floats
from nightcast.data.panel import Panel

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_ROWS_SHOWN = 12


@dataclass(frozen=True, eq=False)
class Forecast:
    """Point forecasts with a prediction interval. The arrays follow the rows of `index`."""

    index: pd.DataFrame
    """`series`, `origin` and `time`; for a plain table, `row`, counted from 1."""
    point: Floats
    lower: Floats
    upper: Floats
    model: np.ndarray
    """The name of the model that made each row."""
    interval: float
    """The share of actuals that the bounds should cover."""
    target: str
    version: str = ""
    """In MLflow's registry. Empty for a model that is not stored there."""
    history: Panel | None = field(default=None, repr=False)
    """The data that it was made from."""

    def __len__(self) -> int:
        return len(self.index)

    def __repr__(self) -> str:
        return f"{self._heading}\n{self._shown().to_string(max_rows=_ROWS_SHOWN)}"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(self._heading)}</p>{self._shown().to_html(max_rows=_ROWS_SHOWN)}"

    def to_frame(self) -> pd.DataFrame:
        """The columns of `latest.csv`."""
        values = {"forecast": self.point, "lower": self.lower, "upper": self.upper}
        return self.index.assign(**values, model=self.model, version=self.version)

    def plot(self, series: str | list[str] | None = None, history: int | None = None) -> "Figure":
        """A Plotly figure of the forecast after `history` steps of actuals.

        `series` names what to draw. Default: the four largest.
        """
        from nightcast.plotting import plot_forecast

        return plot_forecast(self, [series] if isinstance(series, str) else series, history)

    def take(self, rows: Flags) -> "Forecast":
        arrays = {name: getattr(self, name)[rows] for name in _ARRAYS}
        return replace(self, index=self.index[rows].reset_index(drop=True), **arrays)

    def append(self, other: "Forecast") -> "Forecast":
        """The rows of both, in order of series and time."""
        index = pd.concat([self.index, other.index], ignore_index=True)
        index = index.sort_values(["series", "time"])
        arrays = {
            name: np.concatenate([getattr(self, name), getattr(other, name)])[index.index]
            for name in _ARRAYS
        }
        return replace(self, index=index.reset_index(drop=True), **arrays)

    @property
    def _heading(self) -> str:
        extent = f"{len(self):,} rows"
        if "series" in self.index and (count := self.index["series"].nunique()):
            extent = f"{count:,} series, {len(self) // count:,} steps"
        return f"Forecast of {self.target}: {extent}, with {self.interval:.0%} intervals"

    def _shown(self) -> pd.DataFrame:
        return self.to_frame().drop(columns=["origin", "version"], errors="ignore")


_ARRAYS = ("point", "lower", "upper", "model")
