"""From a data file and a few hints to a job that reads it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from nightcast.config.job import Job
from nightcast.config.load import load_job
from nightcast.config.variables import public
from nightcast.data.drafting.identifiers import find_series, find_target, find_time, times_repeat
from nightcast.data.drafting.roles import Roles, for_panel, for_table, usable_columns
from nightcast.data.ledger import Ledger
from nightcast.data.load import check
from nightcast.data.panel import Panel
from nightcast.data.parsing.columns import Columns
from nightcast.data.parsing.stamps import is_year
from nightcast.data.selection import select
from nightcast.data.sources.read import named_columns, read_source
from nightcast.data.table import Table

_UNNAMED = "?"
_LONGEST_SUPPLIED = 5
"""Rows for the future set the horizon, unless they run to this many usual horizons."""


@dataclass(frozen=True, eq=False)
class Draft:
    data: dict[str, Any]
    """The job's `data` section."""
    remarks: list[str]
    trial: Panel | Table
    """What the job will read: its steps, series and horizon."""

    @property
    def name(self) -> str:
        stem = PurePosixPath(public(self.data["source"]).replace("\\", "/")).name.split(".")[0]
        return re.sub(r"[^\w]+", "-", stem).strip("-_").lower()[:60] or "forecast"


def draft(hints: Mapping[str, Any], horizon: int | None, is_table: bool) -> Draft:
    """`hints` are keys of the `data` section, with paths relative to the current folder."""
    data, ledger = dict(hints), Ledger()
    if data.get("aggregate") == "count":
        data.setdefault("target", ("count",))
    spec = _job({"target": _UNNAMED, "time": _UNNAMED * 2} | data).data
    required = [name for name in named_columns(spec) if name.strip(_UNNAMED)]
    cells = select(read_source(spec, Path(), ledger, required), spec, ledger)
    data = _identified(Columns(cells, spec, ledger), data, is_table)
    spec = _job(data).data
    cells.require(named_columns(spec))
    columns = Columns(select(cells, spec, ledger), spec, ledger)
    roles = usable_columns(columns, spec)
    trial = _trial(columns, data, roles, horizon)
    if isinstance(trial, Panel):
        trial = _with_supplied_horizon(trial, columns, data, roles) if horizon is None else trial
        for_panel(roles, columns, spec, trial)
        moot = {"ends": len(trial.series) == 1, "absent": not spec.aggregate}
        ledger.inferred |= {
            key: value for key, value in trial.inferred.items() if not moot.get(key)
        }
    else:
        for_table(roles, columns, spec)
    codes = [name for name in roles.categorical if name in (*roles.known, *roles.observed)]
    data = (
        ledger.inferred
        | data
        | {"known": roles.known, "observed": roles.observed, "categorical": codes}
    )
    return Draft({key: value for key, value in data.items() if value}, roles.remarks, trial)


def _job(data: Mapping[str, Any], horizon: int | None = None) -> Job:
    return load_job({"name": "draft", "data": dict(data), "forecast": {"horizon": horizon}})


def _identified(columns: Columns, hints: dict[str, Any], is_table: bool) -> dict[str, Any]:
    """The hints, completed with the time, the target and the series."""
    cells, series = columns.cells, hints.get("series", ())
    time = (
        ()
        if is_table
        else hints.get("time") or find_time(cells, (*hints.get("target", ()), *series))
    )
    target = hints.get("target") or (find_target(columns, (*time, *series)),)
    if time and not series:
        series = find_series(cells, time, target)
        # A year or month that many rows share is a feature of a table, such as a car's year.
        is_coarse = (
            not {"time", "aggregate"} & set(hints) and len(time) < 3 and is_year(cells[time[0]])
        )
        if is_coarse and times_repeat(cells, (*time, *series)):
            time = series = ()
    return hints | {"time": time, "target": target, "series": series}


def _trial(
    columns: Columns, data: dict[str, Any], roles: Roles, horizon: int | None
) -> Panel | Table:
    """The data as it reads with every usable column known."""
    listed = {"known": roles.known, "allow_leaks": roles.known, "categorical": roles.categorical}
    job, ledger = _job(data | listed, horizon), Ledger()
    loaded = check(job, Columns(columns.cells, job.data, ledger), ledger, demoting=False)
    if loaded.future_error:
        raise loaded.future_error
    return loaded.data


def _with_supplied_horizon(
    panel: Panel, columns: Columns, data: dict[str, Any], roles: Roles
) -> Panel:
    if not _supplied(panel):
        return panel
    longest = _trial(columns, data, roles, _LONGEST_SUPPLIED * panel.horizon)
    if isinstance(longest, Panel) and (steps := _supplied(longest)) < longest.horizon:
        return replace(longest, times=longest.times[:, : longest.end + steps])
    return panel


def _supplied(panel: Panel) -> int:
    """The steps of the horizon that every known column with any value there reaches."""
    reached = [
        np.flatnonzero(~np.isnan(v[:, panel.end :]).all(axis=0)) for v in panel.known.values()
    ]
    return min((int(steps[-1]) + 1 for steps in reached if len(steps)), default=0)
