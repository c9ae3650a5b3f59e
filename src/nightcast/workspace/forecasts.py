"""`forecasts/<job>/`: the latest forecast, and a file in `history/` for each one published."""

import filecmp
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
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
from nightcast.partitioned_frame import PartitionedFrame, concatenated
from nightcast.workspace.paths import Workspace

_NUMBERS = ["forecast", "lower", "upper"]
_POINTS = ["series", "origin", "time", "forecast"]
_NUMBER = re.compile(r"(model_)?(forecast|lower|upper|mean|q0\.\d+|q[\d.]+e-\d+)|row")
_ISSUED = re.compile(r"(\d{8}T\d{4}|rows)-\d{3,}")
_SCORED_NIGHTS, _FEWEST_SCORED_NIGHTS = 90, 14
_BLOCK_BYTES = 4_000_000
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
            if (frame := self._read(file, _origins)) is not None:
                return max(map(pd.Timestamp, frame["origin"])) if "origin" in frame else None
        return None

    def files_for(
        self, forecast: PartitionedFrame, totals: PartitionedFrame | None = None
    ) -> dict[Path, Callable[[Path], None]]:
        """What publishing it writes. History is never rewritten, and gains only new numbers."""
        origins = forecast.to_frame(_origins)
        night = f"{origins['origin'].max():%Y%m%dT%H%M}" if "origin" in origins else "rows"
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
        (files, batches), due = self._scored(), partial(_due, panel)
        for batch in np.unique(batches)[::-1]:
            frames = [
                self._with_overrides(frame, files[at]).assign(night=at)
                for at in np.flatnonzero(batches == batch)[::-1]
                if (frame := self._read(files[at], due)) is not None
            ]
            if frames:
                rows = _on_panel(pd.concat(frames, ignore_index=True), panel)
                yield rows.assign(night=rows.groupby("night")["origin"].transform("max"))

    def current(self, panel: Panel) -> pd.DataFrame | None:
        """The points of `latest.csv`, unless it is of a plain table."""
        frame = self._read(self.latest, lambda rows: rows.filter(_POINTS))
        return None if frame is None or "origin" not in frame else _on_panel(frame, panel)

    def overridden(self, panel: Panel) -> pd.DataFrame:
        """The rows of `latest.csv` that are overrides."""
        frame = self._read(self.latest, _overridden)
        if frame is None or "model_forecast" not in frame:
            return pd.DataFrame()
        return _on_panel(frame, panel)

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
        last = first if latest == file else self._read(latest, _overridden)
        if "model_forecast" in first:
            own = first.filter(regex=r"^model_(forecast|lower|upper|mean|q\d.*)$")
            values = {name.removeprefix("model_"): column for name, column in own.items()}
            first = first.drop(columns=list(own)).assign(**values)
        if last is None or "model_forecast" not in last:
            return first
        names = {"forecast": "override", "model_forecast": "replaced"}
        overrides = last.loc[last["overridden"], ["series", "time", *names]].rename(columns=names)
        return first.merge(overrides, "left", ["series", "time"], suffixes=("_key", None))

    def _has_numbers_of(self, forecast: PartitionedFrame, file: Path) -> bool:
        def numbers(rows: pd.DataFrame) -> pd.DataFrame:
            return rows[_NUMBERS].assign(columns=rows.shape[1])

        earlier = self._read(file, numbers)
        if earlier is None or len(earlier) != len(forecast):
            return False
        return np.allclose(earlier, forecast.to_frame(numbers), rtol=1e-9)

    def _read(
        self, file: Path, keep: Callable[[pd.DataFrame], pd.DataFrame]
    ) -> pd.DataFrame | None:
        """What `keep` gives of each block of rows.

        None for a file that is absent. One that is damaged is set aside.
        """
        if not file.is_file():
            return None
        with suppress(ValueError, KeyError):
            if blocks := [keep(_checked(block)) for block in _read_csv(file)]:
                return concatenated(blocks)
        self.workspace.set_aside(file)
        return None


def _read_csv(file: Path) -> Iterator[pd.DataFrame]:
    """In blocks, with text as categories."""
    lines = csv.ParseOptions(newlines_in_values=True)
    with csv.open_csv(file, parse_options=lines) as header:
        names = header.schema.names
    text = pa.dictionary(pa.int32(), pa.string())
    types = {name: pa.float64() if _NUMBER.fullmatch(name) else text for name in names}
    types |= {"overridden": pa.bool_()} if "model_forecast" in names else {}
    blocks = csv.ReadOptions(use_threads=False, block_size=_BLOCK_BYTES)
    with csv.open_csv(file, blocks, lines, csv.ConvertOptions(column_types=types)) as reader:
        yield from (batch.to_pandas() for batch in reader)


def _checked(rows: pd.DataFrame) -> pd.DataFrame:
    for name in () if "row" in rows else ("origin", "time"):
        pd.to_datetime(rows[name].cat.categories, utc=True, format="ISO8601")
    if rows[[*_NUMBERS, "version"]].isna().any(axis=None):
        raise ValueError("A row has no forecast.")
    return rows


def _origins(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[["origin"]].drop_duplicates() if "origin" in rows else rows[:0]


def _overridden(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["overridden"]] if "model_forecast" in rows else rows[:0]


def _due(panel: Panel, rows: pd.DataFrame) -> pd.DataFrame:
    """Those that may have an actual, and each series' first, whose origin names the night.

    With issue times, the last step is needed too: it gives the gap.
    """
    if panel.delivery:
        return rows
    origins, times = (_times(rows[name]).to_numpy("datetime64[us]") for name in ("origin", "time"))
    return rows[(times <= panel.last_actual) | (times == origins)]


def _times(texts: pd.Series) -> pd.DatetimeIndex:
    codes, distinct = pd.factorize(texts)
    return pd.to_datetime(distinct.astype(str), utc=True, format="ISO8601")[codes]


def _on_panel(rows: pd.DataFrame, panel: Panel) -> pd.DataFrame:
    """Rows as they were read, with the panel's names of series and its time zone."""
    times = {name: _times(rows[name]).tz_convert(panel.timezone) for name in ("origin", "time")}
    codes, texts = pd.factorize(rows["series"])
    names = {as_text(name): name for name in panel.series}
    series = pd.Categorical([names.get(text, text) for text in texts])[codes]
    return rows.assign(series=series if panel.is_large else series.astype("str"), **times)
