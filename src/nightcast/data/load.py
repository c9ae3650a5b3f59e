"""From a job to checked data."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightcast.config.job import Job
from nightcast.config.variables import expand
from nightcast.data.panel import Panel
from nightcast.data.summary import Summary
from nightcast.data.table import Table
from nightcast.errors import InputError, suggest

_SEASONS = {"30min": (48, 336), "h": (24, 168), "D": (7,), "7D": (52,)}


@dataclass(frozen=True, eq=False)
class Checked:
    data: Panel | Table
    summary: Summary


def load(job: Job, frame: pd.DataFrame | None = None, as_of: str | None = None) -> Checked:
    """Read the job's source, or `frame` in its place. `as_of` hides all that was unknown then."""
    spec = job.data
    if frame is None:
        path = job.folder / expand(spec.source)
        if not path.is_file():
            raise InputError(f"There is no file {path}.")
        frame = pd.read_csv(path)
    for name in (*spec.time, *spec.target, *spec.known, *spec.observed):
        if name not in frame:
            raise InputError(f"The data has no column {name!r}. {suggest(name, frame.columns)}")
    frame = frame.copy()
    if spec.time:
        frame[spec.time[0]] = pd.to_datetime(frame[spec.time[0]])
        frame = frame.sort_values(spec.time[0])
    categories = {}
    for name in (*spec.known, *spec.observed):
        if name in spec.categorical or not pd.api.types.is_numeric_dtype(frame[name]):
            codes, labels = pd.factorize(frame[name])
            frame[name] = np.where(codes < 0, np.nan, codes)
            categories[name] = tuple(map(str, labels))
    target = frame[spec.target[0]].to_numpy(float)
    if not spec.time:
        table = Table(
            target, {name: frame[name].to_numpy(float) for name in spec.known}, categories
        )
        return Checked(table, Summary(len(frame), 1, None, None, None, (), ()))

    time = pd.DatetimeIndex(frame[spec.time[0]])
    frequency = min(
        _SEASONS,
        key=lambda f: abs(
            pd.Timedelta(f if f[0].isdigit() else "1" + f) - time.unique().diff().min()
        ),
    )
    seasons = _SEASONS[frequency]
    horizon = job.forecast.horizon or seasons[0]
    visible = ~np.isnan(target) & (time < pd.Timestamp(as_of) if as_of else True)
    end = len(pd.date_range(time.min(), time[visible].max(), freq=frequency))
    grid = pd.date_range(time.min(), periods=end + horizon, freq=frequency, unit="us")
    rows, series = pd.factorize(
        frame[spec.series] if spec.series else np.full(len(frame), spec.target[0]), sort=True
    )
    columns = grid.get_indexer(time)

    def spread(name: str, width: int) -> np.ndarray:
        values = np.full((len(series), width), np.nan)
        inside = (columns >= 0) & (columns < width)
        values[rows[inside], columns[inside]] = frame[name].to_numpy(float)[inside]
        return values

    panel = Panel(
        series=tuple(map(str, series)),
        times=grid.to_numpy()[None],
        target=spread(spec.target[0], end),
        frequency=frequency,
        seasons=seasons,
        known={name: spread(name, end + horizon) for name in spec.known},
        observed={name: spread(name, end) for name in (*spec.observed, *spec.parts)},
        categories=categories,
    )
    span = grid[0].isoformat(), grid[end - 1].isoformat()
    return Checked(panel, Summary(len(frame), len(series), frequency, *span, (), ()))
