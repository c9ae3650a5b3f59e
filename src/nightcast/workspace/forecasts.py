"""`forecasts/<job>/`: the latest forecast, and a file in `history/` for each one published."""

import filecmp
import re
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from nightcast.arrays import Ints
from nightcast.csv_text import as_text
from nightcast.data.panel import Panel
from nightcast.files import write_csv
from nightcast.workspace.paths import Workspace

_NUMBERS = ["forecast", "lower", "upper"]
_NUMBER = re.compile(r"(model_)?(forecast|lower|upper|mean|q0\.\d+|q[\d.]+e-\d+)|row")
_ISSUED = re.compile(r"(\d{8}T\d{4}|rows)-\d{3,}")
_SCORED_NIGHTS, _FEWEST_SCORED_NIGHTS = 90, 14
_BATCH_BYTES = 50_000_000
"""The latest nights that fit are scored, or if they are too few, more in further batches."""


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
        if not (earlier and self._has_numbers_of(forecast, max(earlier))):
            numbers = (file.stem.rpartition("-")[2] for file in earlier)
            number = 1 + max((int(text) for text in numbers if text.isdigit()), default=0)
            paths.append(self.history / f"{night}-{number:03}.csv")
        tables = dict.fromkeys(paths, forecast) | ({} if totals is None else {self.totals: totals})
        return {path: partial(write_csv, table) for path, table in tables.items()}

    def in_history(self, file: Path) -> Path | None:
        """The last file of `history/`, if it has the same content."""
        last = max(self.history.glob("*.csv"), default=None)
        return last if last and filecmp.cmp(last, file, shallow=False) else None

    def recent(self, panel: Panel) -> Iterator[pd.DataFrame]:
        """The model's first forecast of each recent night, with its `night`: batches, oldest first.

        Where the night's last forecast has an `override`, `replaced` is the model's value there.
        """
        files, batches = self._scored()
        for batch in np.unique(batches)[::-1]:
            frames = [
                self._with_overrides(frame, files[at]).assign(night=at)
                for at in np.flatnonzero(batches == batch)[::-1]
                if (frame := self._read(files[at])) is not None
            ]
            if frames:
                rows = _on_panel(pd.concat(frames, ignore_index=True), panel)
                yield rows.assign(night=rows.groupby("night")["origin"].transform("max"))

    def current(self, panel: Panel) -> pd.DataFrame | None:
        """The points of `latest.csv`, unless it is of a plain table."""
        frame = self._read(self.latest)
        if frame is None or "origin" not in frame:
            return None
        return _on_panel(frame[["series", "origin", "time", "forecast"]], panel)

    def overridden(self, panel: Panel) -> pd.DataFrame:
        """The rows of `latest.csv` that are overrides."""
        frame = self._read(self.latest)
        if frame is None or "model_forecast" not in frame:
            return pd.DataFrame()
        return _on_panel(frame[frame["overridden"]], panel)

    def unused_before(self, cutoff: datetime) -> list[Path]:
        """The older files of `history/`, except the last and those of nights that are scored."""
        scored = {file.stem.rpartition("-")[0] for file in self._scored()[0]}
        files = (file for file in self.history.glob("*.csv") if _ISSUED.fullmatch(file.stem))
        return [
            file
            for modified, file in sorted((file.stat().st_mtime, file) for file in files)[:-1]
            if modified < cutoff.timestamp() and file.stem.rpartition("-")[0] not in scored
        ]

    def _scored(self) -> tuple[list[Path], Ints]:
        """The first file of each night that is scored, latest first, and its batch."""
        files = sorted(self.history.glob("[0-9]*-001.csv"), reverse=True)[:_SCORED_NIGHTS]
        batches = np.cumsum([file.stat().st_size for file in files]) // _BATCH_BYTES
        count = max(np.sum(batches == 0), _FEWEST_SCORED_NIGHTS)
        return files[:count], batches[:count]

    def _with_overrides(self, first: pd.DataFrame, file: Path) -> pd.DataFrame:
        night = file.stem.rpartition("-")[0]
        latest = max(self.history.glob(f"{night}-[0-9][0-9][0-9].csv"))
        last = first if latest == file else self._read(latest)
        if "model_forecast" in first:
            own = first.filter(regex=r"^model_(forecast|lower|upper|mean|q\d.*)$")
            values = {name.removeprefix("model_"): column for name, column in own.items()}
            first = first.drop(columns=list(own)).assign(**values)
        if last is None or "model_forecast" not in last:
            return first
        names = {"forecast": "override", "model_forecast": "replaced"}
        overrides = last.loc[last["overridden"], ["series", "time", *names]].rename(columns=names)
        return first.merge(overrides, "left", ["series", "time"], suffixes=("_key", None))

    def _has_numbers_of(self, forecast: pd.DataFrame, file: Path) -> bool:
        earlier = self._read(file)
        if earlier is None or earlier.shape != forecast.shape:
            return False
        return np.allclose(earlier[_NUMBERS], forecast[_NUMBERS], rtol=1e-9)

    def _read(self, file: Path) -> pd.DataFrame | None:
        """None for a file that is absent. One that is damaged is set aside."""
        if not file.is_file():
            return None
        try:
            frame = _read_csv(file)
            for name in () if "row" in frame else ("origin", "time"):
                pd.to_datetime(frame[name].cat.categories, utc=True, format="ISO8601")
            if len(frame) and frame[[*_NUMBERS, "version"]].notna().all(axis=None):
                return frame
        except (ValueError, KeyError):
            pass
        self.workspace.set_aside(file)
        return None


def _read_csv(file: Path) -> pd.DataFrame:
    """As a stream and with text as categories, which takes a third of the memory."""
    lines = csv.ParseOptions(newlines_in_values=True)
    with csv.open_csv(file, parse_options=lines) as header:
        names = header.schema.names
    text = pa.dictionary(pa.int32(), pa.string())
    types = {name: pa.float64() if _NUMBER.fullmatch(name) else text for name in names}
    types |= {"overridden": pa.bool_()} if "model_forecast" in names else {}
    options = csv.ConvertOptions(column_types=types)
    with csv.open_csv(file, csv.ReadOptions(use_threads=False), lines, options) as reader:
        frame: pd.DataFrame = reader.read_all().to_pandas(split_blocks=True, self_destruct=True)
    return frame


def _on_panel(rows: pd.DataFrame, panel: Panel) -> pd.DataFrame:
    """Rows as they were read, with the panel's names of series and its time zone."""
    times = {}
    for name in ("origin", "time"):
        codes, texts = pd.factorize(rows[name])
        stamps = pd.to_datetime(texts.astype(str), utc=True, format="ISO8601")
        times[name] = stamps.tz_convert(panel.timezone)[codes]
    codes, texts = pd.factorize(rows["series"])
    names = {as_text(name): name for name in panel.series}
    series = pd.Categorical([names.get(text, text) for text in texts])[codes]
    return rows.assign(series=series if panel.is_large else series.astype("str"), **times)
