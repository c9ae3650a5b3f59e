"""`forecasts/<job>/`: the latest forecast, and a file in `history/` for each one ever issued."""

from pathlib import Path

import numpy as np
import pandas as pd

from nightcast.data.panel import Panel
from nightcast.files import as_text, write_csv

_NUMBERS = ["forecast", "lower", "upper"]
_SCORED_ISSUES = 90
_SCORED_BYTES = 50_000_000


def publish(forecast: pd.DataFrame, folder: Path) -> Path:
    """History is written first and never rewritten. Numbers issued before are not added again."""
    night = f"{forecast['origin'].max():%Y%m%dT%H%M}" if "origin" in forecast else "rows"
    earlier = list((folder / "history").glob(f"{night}-*.csv"))
    if not any(_same_numbers(forecast, file) for file in earlier):
        number = 1 + max((int(file.stem.rpartition("-")[2]) for file in earlier), default=0)
        write_csv(forecast, folder / "history" / f"{night}-{number:03}.csv")
    write_csv(forecast, folder / "latest.csv")
    return folder / "latest.csv"


def recent_issues(folder: Path, panel: Panel) -> pd.DataFrame | None:
    """The first forecast issued on each recent night, oldest first, with its `night`."""
    files = sorted((folder / "history").glob("[0-9]*-001.csv"), reverse=True)[:_SCORED_ISSUES]
    if not files:
        return None
    within = np.cumsum([file.stat().st_size for file in files]) <= _SCORED_BYTES
    text = dict.fromkeys(["series", "model", "version"], str)
    frames = [
        pd.read_csv(file, dtype=text, keep_default_na=False).assign(night=file.name)
        for file in reversed(files[: max(within.sum(), 14)])
    ]
    issued = pd.concat(frames, ignore_index=True)
    issued["series"] = issued["series"].map({as_text(name): name for name in panel.series})
    for name in ("origin", "time"):
        stamps = pd.to_datetime(issued[name], utc=True, format="ISO8601")
        issued[name] = stamps.dt.tz_convert(panel.timezone)
    return issued.assign(night=issued.groupby("night")["origin"].transform("max"))


def _same_numbers(forecast: pd.DataFrame, file: Path) -> bool:
    issued = pd.read_csv(file, usecols=_NUMBERS)
    return len(issued) == len(forecast) and np.allclose(issued, forecast[_NUMBERS], rtol=1e-9)
