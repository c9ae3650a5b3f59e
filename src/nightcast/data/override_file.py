"""Read a planner's overrides, and place them on a panel's series and steps."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nightcast.arrays import Flags, Ints, Times
from nightcast.config.data import Data
from nightcast.config.job import Job
from nightcast.data.grid import DAY
from nightcast.data.join.source import settings_for_source
from nightcast.data.panel import Panel
from nightcast.data.parsing.columns import ColumnParser
from nightcast.data.parsing.timestamps import read_timestamps
from nightcast.data.timeline.rounding import round_times
from nightcast.data.timeline.rows import Rows, read_rows
from nightcast.data.timeline.timezones import convert_timezone
from nightcast.errors import InputError, suggest
from nightcast.io.raw_table import RawTable
from nightcast.io.read_log import ReadLog
from nightcast.io.source import read_source

NOTES = {"author": "override_author", "reason": "override_reason"}
"""The optional columns of the file, and their names in a forecast. The file may use either."""
_OWN_NAMES = ("series", "time", "value", *NOTES, *NOTES.values())


@dataclass(frozen=True, eq=False)
class OverrideRows:
    """The rows that have a value, in the order of the file."""

    rows: Rows
    """Their `target` is the value, and their times are as in `Panel.times`."""
    series: Ints
    """Each one's row of the panel, or -1."""
    on_grid: Flags
    is_change: Flags
    """Whether the value is written as a change, such as `+10%`, which must not publish 10."""
    notes: pd.DataFrame
    """`override_author` and `override_reason`."""
    unplaced: tuple[str, ...]
    """A sentence about the rows that name no series or time."""


def read_override_rows(job: Job, panel: Panel, frame: pd.DataFrame | None = None) -> OverrideRows:
    """From `frame`, or else the job's file. Raises `InputError` if it or a cell is unreadable."""
    settings, log = job.data.model_copy(update=panel.inferred), ReadLog()
    raw = _read_table(job, settings, frame, log)
    settings = _settings_for(raw, settings)
    columns = ColumnParser(raw, settings, log)
    rows = round_times(read_rows(columns, settings, {}, log), False, log)
    _refuse_ambiguous_dates(raw, settings, log)
    if not settings.series and len(panel.series) == 1:
        rows = replace(rows, names=panel.series)
    grid = panel.grid
    rows = convert_timezone(rows.take(rows.has_actual), grid.zone, grid.step, settings, log)
    times, on_grid = _steps(rows.times, panel)
    notes = {own: _text(raw, name, settings)[rows.sources] for name, own in NOTES.items()}
    return OverrideRows(
        replace(rows, times=times),
        panel.rows_of(rows.names)[rows.series],
        on_grid,
        _is_change(raw, settings)[rows.sources],
        pd.DataFrame(notes),
        _unplaced(columns, settings, rows, log),
    )


def _read_table(job: Job, settings: Data, frame: pd.DataFrame | None, log: ReadLog) -> RawTable:
    names = (*settings.identifiers, *settings.target, *_OWN_NAMES)
    if frame is not None:
        if not isinstance(frame, pd.DataFrame):
            raise InputError(
                f"`overrides=` of `predict` takes a data frame, and not a {type(frame).__name__}. "
                "A file is named by `overrides=` of `Forecaster`, or by `forecast.overrides`."
            )
        return RawTable.of(frame, "the overrides").with_matched_names(names, log)
    settings = settings_for_source(settings, job.forecast.overrides, ReadLog())
    return read_source(settings.model_copy(update={"categorical": names}), job.folder, log)


def _settings_for(raw: RawTable, settings: Data) -> Data:
    """With the file's columns in their roles: the job's own names, or else the generic ones."""

    def choose(own: tuple[str, ...], generic: str) -> tuple[str, ...]:
        if set(own) <= set(raw.names):
            return own
        if generic in raw.names:
            return (generic,)
        absent = next(name for name in own if name not in raw.names)
        either = "" if own == (generic,) else f", nor one named {generic!r}"
        raise InputError(
            f"There is no column {absent!r} in {raw.title}{either}. "
            + suggest(absent, raw.names[:100])
        )

    has_value = "value" in raw.names and "value" not in settings.identifiers
    target = ("value",) if has_value else choose(settings.target, "value")
    if len(target) < len(settings.target):  # The targets are part of the series' names.
        series = choose(("series",), "series")
    else:
        series = choose(settings.series, "series")
        series = series or ("series",) * ("series" in raw.names and len(target) == 1)
    roles = {"time": choose(settings.time, "time"), "series": series, "target": target}
    decimal = None if raw.decimal == "." else settings.decimal
    return settings.model_copy(update=roles | {"aggregate": None, "decimal": decimal})


def _refuse_ambiguous_dates(raw: RawTable, settings: Data, log: ReadLog) -> None:
    """A source's date order shows in its even spacing, which a few chosen dates do not have."""
    form = log.inferred.get("date_format", "")
    if settings.date_format or not form.startswith(("%d", "%m")) or "%m" not in form:
        return
    swapped = form.replace("%d", "%_").replace("%m", "%d").replace("%_", "%m")
    try:
        one, other = (
            read_timestamps(raw, settings.model_copy(update={"date_format": each}), ReadLog()).wall
            for each in (form, swapped)
        )
    except InputError:
        return
    if "%d" in form and (differs := (one != other) & ~np.isnat(one)).any():
        raise InputError(
            f"{raw.quote(settings.time[0], differs.argmax())}, which fits both {form!r} and "
            f"{swapped!r}. Write dates like 2024-05-31, or set `data.date_format`."
        )


def _steps(times: Times, panel: Panel) -> tuple[Times, Flags]:
    """The step that each time names, and whether it names one. Others keep their time.

    A step of a day or more is named by its date, or by the first day of its period, like `2024-05`.
    """
    grid = panel.grid
    if panel.is_sub_daily:
        numbers = grid.floor(times)
        return times, (grid.times(numbers) == times) & grid.is_open(numbers)
    dates = times.astype("datetime64[D]")
    numbers = grid.period(dates + DAY - np.timedelta64(1, "us"))
    if grid.stamps_ends:
        numbers = grid.period(dates.astype("datetime64[us]"))
    steps, starts = grid.times(numbers), grid.period_start(numbers)
    is_step = (dates == steps.astype(dates.dtype)) | (dates == starts.astype(dates.dtype))
    is_step &= grid.is_open(numbers)
    return np.where(is_step, steps, times), is_step


def _is_change(raw: RawTable, settings: Data) -> Flags:
    """A level, such as a share of beds, may itself be a percentage."""
    pattern = "^[+]|^[-\N{MINUS SIGN}].*%" if settings.kind == "level" else "^[+]|%"
    columns = map(raw.distinct, settings.target)
    found = [texts.str.contains(pattern).to_numpy(bool)[at] for at, texts in columns]
    return np.asarray(np.any(found, axis=0))


def _text(raw: RawTable, name: str, settings: Data) -> np.ndarray:
    for column in (NOTES[name], name):
        if column in raw.names and column not in settings.series:
            positions, texts = raw.distinct(column)
            return np.asarray(texts.to_numpy(object)[positions])
    return np.full(len(raw), "", object)


def _unplaced(columns: ColumnParser, settings: Data, rows: Rows, log: ReadLog) -> tuple[str, ...]:
    raw = columns.raw
    has_value = np.any([~np.isnan(columns.numbers(name)) for name in settings.target], axis=0)
    lost = np.setdiff1d(np.flatnonzero(has_value), rows.sources)
    problems = [f"There is a value but no series or valid time in {raw.where(n)}." for n in lost]
    if any(note.startswith("Totals and footnotes") for note in log.notes):
        problems.append(f"The last row of {raw.title} is a total or a footnote, not one series.")
    return tuple(problems)
