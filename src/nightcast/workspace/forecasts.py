"""`forecasts/<job>/`: the latest forecast, and a file in `history/` for each one ever published."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from nightcast.data.panel import Panel
from nightcast.files import as_text, write_csv
from nightcast.workspace.paths import Workspace

_NUMBERS = ["forecast", "lower", "upper"]
_SCORED_NIGHTS = 90
_SCORED_BYTES = 50_000_000


class PublishedForecasts:
    def __init__(self, workspace: Workspace, job: str) -> None:
        self.workspace, self.folder = workspace, workspace.forecasts(job)
        self.latest, self.history = self.folder / "latest.csv", self.folder / "history"
        self.totals = self.folder / "totals.csv"

    def origin(self) -> pd.Timestamp | None:
        """The latest origin of `latest.csv`; where that is lost, of the last file in `history/`."""
        for file in (self.latest, *sorted(self.history.glob("[0-9]*.csv"))[-1:]):
            if (frame := self._read(file)) is not None:
                return (
                    max(map(pd.Timestamp, frame["origin"].unique())) if "origin" in frame else None
                )
        return None

    def files_for(
        self, forecast: pd.DataFrame, totals: pd.DataFrame | None = None
    ) -> dict[Path, Callable[[Path], None]]:
        """What publishing it writes. History is never rewritten, and gains only new numbers."""
        night = f"{forecast['origin'].max():%Y%m%dT%H%M}" if "origin" in forecast else "rows"
        earlier, paths = list(self.history.glob(f"{night}-[0-9][0-9][0-9]*.csv")), [self.latest]
        if not any(self._has_numbers_of(forecast, file) for file in earlier):
            numbers = (file.stem.rpartition("-")[2] for file in earlier)
            number = 1 + max((int(text) for text in numbers if text.isdigit()), default=0)
            paths.append(self.history / f"{night}-{number:03}.csv")
        tables = dict.fromkeys(paths, forecast) | ({} if totals is None else {self.totals: totals})
        return {path: partial(write_csv, table) for path, table in tables.items()}

    def recent(self, panel: Panel) -> pd.DataFrame | None:
        """The first forecast of each recent night, oldest first, with its `night`."""
        files = sorted(self.history.glob("[0-9]*-001.csv"), reverse=True)[:_SCORED_NIGHTS]
        within = np.cumsum([file.stat().st_size for file in files]) <= _SCORED_BYTES
        frames = [
            frame.assign(night=file.name)
            for file in reversed(files[: max(within.sum(), 14)])
            if (frame := self._read(file)) is not None
        ]
        if not frames:
            return None
        rows = pd.concat(frames, ignore_index=True)
        rows["series"] = rows["series"].map({as_text(name): name for name in panel.series})
        for name in ("origin", "time"):
            stamps = pd.to_datetime(rows[name], utc=True, format="ISO8601")
            rows[name] = stamps.dt.tz_convert(panel.timezone)
        return rows.assign(night=rows.groupby("night")["origin"].transform("max"))

    def _has_numbers_of(self, forecast: pd.DataFrame, file: Path) -> bool:
        earlier = self._read(file)
        if earlier is None or earlier.shape != forecast.shape:
            return False
        return np.allclose(earlier[_NUMBERS], forecast[_NUMBERS], rtol=1e-9)

    def _read(self, file: Path) -> pd.DataFrame | None:
        """None for a file that is absent. One that is damaged is set aside."""
        if not file.is_file():
            return None
        types = dict.fromkeys(["series", "model", "version"], str) | dict.fromkeys(_NUMBERS, float)
        try:
            frame = pd.read_csv(file, dtype=types, low_memory=False, keep_default_na=False)
            for name in () if "row" in frame else ("origin", "time"):
                pd.to_datetime(frame[name].unique(), utc=True, format="ISO8601")
            if len(frame) and frame[[*_NUMBERS, "version"]].notna().all(axis=None):
                return frame
        except (ValueError, KeyError):
            pass
        self.workspace.set_aside(file)
        return None
