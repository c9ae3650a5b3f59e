"""Infer a job from a data file and the flags of `init`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any, cast

import numpy as np

from nightcast.config.job import Compute, Job
from nightcast.config.load import load_job
from nightcast.config.variables import public
from nightcast.data.buckets import bucket_count, sample_by
from nightcast.data.drafting.identifiers import find_series, find_target, find_time, times_repeat
from nightcast.data.drafting.questions import ask_about_possible_times, ask_about_series, question
from nightcast.data.drafting.roles import Roles, for_panel, for_table, usable_columns
from nightcast.data.drafting.sheets import unpivot_hints
from nightcast.data.load import validate
from nightcast.data.panel import Panel
from nightcast.data.parsing.columns import ColumnParser
from nightcast.data.parsing.years import is_year
from nightcast.data.restore import sample_of
from nightcast.data.selection import select
from nightcast.data.sources import with_other_sources
from nightcast.data.table import Table
from nightcast.data.unpivot import unpivot
from nightcast.io.pieces import PiecedSource
from nightcast.io.raw_table import RawTable
from nightcast.io.read_log import ReadLog
from nightcast.io.source import named_columns, open_source

_UNNAMED = "?"
_LONGEST_SUPPLIED = 5
"""Rows for the future set the horizon, unless they run to this many usual horizons."""


@dataclass(frozen=True, eq=False)
class InferredJob:
    data: dict[str, Any]
    """The job's `data` section."""
    comments: list[str]
    preview: Panel | Table
    """What the job will read: its steps, series and horizon."""

    @property
    def name(self) -> str:
        stem = PurePosixPath(public(self.data["source"]).replace("\\", "/")).name.split(".")[0]
        return re.sub(r"[^\w]+", "-", stem).strip("-_").lower()[:60] or "forecast"


def infer_job(hints: Mapping[str, Any], horizon: int | None, is_table: bool) -> InferredJob:
    """`hints` are keys of the `data` section, with paths relative to the current folder."""
    data, log = dict(hints), ReadLog()
    if data.get("aggregate") == "count":
        data.setdefault("target", ("count",))
    settings = _job({"target": _UNNAMED, "time": _UNNAMED * 2} | data).data
    required = [name for name in named_columns(settings) if name.strip(_UNNAMED)]
    source = open_source(settings, Path(), Compute(), log)
    data, sample = (data, None) if is_table else _sample(source, data, required)
    raw = source.whole(log) if sample is None else sample
    if not is_table and (keys := unpivot_hints(raw, data)):
        data |= keys
        settings = _job(data).data
        raw = unpivot(raw, settings, log)
    raw.require(required)
    raw = select(raw, settings, log)
    data = _identified(ColumnParser(raw, settings, log), data, is_table)
    settings = _job(data).data
    raw.require(named_columns(settings))
    columns = ColumnParser(select(raw, settings, log), settings, log)
    roles = usable_columns(columns, settings)
    preview = _preview(columns, data, roles, horizon)
    if isinstance(preview, Panel):
        preview = (
            _with_supplied_horizon(preview, columns, data, roles) if horizon is None else preview
        )
        for_panel(roles, columns, settings, preview)
        irrelevant = {"ends": len(preview.series) == 1, "absent": not settings.aggregate}
        log.inferred |= {
            key: value for key, value in preview.inferred.items() if not irrelevant.get(key)
        }
    else:
        for_table(roles, columns, settings)
    codes = [name for name in roles.categorical if name in (*roles.known, *roles.observed)]
    data = (
        log.inferred
        | data
        | {"static": [*settings.static, *roles.static]}
        | {"known": roles.known, "observed": roles.observed, "categorical": codes}
    )
    return InferredJob(
        {key: value for key, value in data.items() if value}, roles.comments, preview
    )


def _job(data: Mapping[str, Any], horizon: int | None = None) -> Job:
    return load_job({"name": "draft", "data": dict(data), "forecast": {"horizon": horizon}})


def _sample(
    source: PiecedSource, hints: dict[str, Any], required: list[str]
) -> tuple[dict[str, Any], RawTable | None]:
    """Of a large source, the hints with its time and series, and all rows of some series.

    The series are found among all the rows of some times, as the first rows may have only a few.
    """
    if bucket_count(source.cells) == 1:
        return hints, None
    head = source.first_table()
    if unpivot_hints(head, hints):
        return hints, None
    head.require(required)
    time = hints.get("time") or find_time(
        head, (*hints.get("target", ()), *hints.get("series", ()))
    )
    if not time:
        return hints, None
    settings = _job({"target": _UNNAMED, "time": time} | hints).data
    raw = head if hints.get("series") else sample_by(source, time, head)
    found = _identified(ColumnParser(raw, settings, ReadLog()), hints | {"time": time}, False)
    return (found, sample_by(source, found["series"], head)) if found["series"] else (hints, None)


def _identified(columns: ColumnParser, hints: dict[str, Any], is_table: bool) -> dict[str, Any]:
    """The hints, completed with the time, the target and the series."""
    raw, series = columns.raw, hints.get("series", ())
    time = (
        () if is_table else hints.get("time") or find_time(raw, (*hints.get("target", ()), *series))
    )
    taken = (*hints.get("target", ()), *series, *hints.get("static", ()))
    if not time and not is_table:
        ask_about_possible_times(raw, [name for name in raw.names if name not in taken])
    target = hints.get("target") or (find_target(columns, (*time, *taken)),)
    if time and not series:
        series = find_series(raw, time, target)
        # A year that many rows share is a feature of a table, such as a car's year.
        is_coarse = (
            not {"time", "aggregate"} & set(hints) and len(time) < 3 and is_year(raw[time[0]])
        )
        if is_coarse and times_repeat(raw, (*time, *series)):
            if time[1:]:
                raise question(raw, time[1])
            ask_about_possible_times(raw, [n for n in raw.names if n not in (*target, *time)])
            time = series = ()
        elif not hints.get("unpivot"):
            ask_about_series(raw, series)
    return hints | {"time": time, "target": target, "series": series}


def _preview(
    columns: ColumnParser, data: dict[str, Any], roles: Roles, horizon: int | None
) -> Panel | Table:
    """The data as it reads with every usable column known."""
    listed = {"known": roles.known, "allow_leaks": roles.known, "categorical": roles.categorical}
    job = _job(data | listed, horizon)
    sources = with_other_sources(job, PiecedSource.of_table(columns.raw), ReadLog())
    loaded = validate(job, sources, None, demoting=False)
    if loaded.future_error:
        raise loaded.future_error
    is_large = isinstance(loaded.data, Panel) and loaded.data.is_large
    return sample_of(cast(Panel, loaded.data)) if is_large else loaded.data


def _with_supplied_horizon(
    panel: Panel, columns: ColumnParser, data: dict[str, Any], roles: Roles
) -> Panel:
    if not _supplied(panel):
        return panel
    longest = _preview(columns, data, roles, _LONGEST_SUPPLIED * panel.horizon)
    if isinstance(longest, Panel) and (steps := _supplied(longest)) < longest.horizon:
        return replace(longest, times=longest.times[:, : longest.end + steps])
    return panel


def _supplied(panel: Panel) -> int:
    """The steps of the horizon that every known column with any value there reaches."""
    reached = [
        np.flatnonzero(~np.isnan(v[:, panel.end :]).all(axis=0)) for v in panel.known.values()
    ]
    return min((int(steps[-1]) + 1 for steps in reached if len(steps)), default=0)
