"""From a data file and a few hints to a job that reads it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from nightcast.config.job import Job
from nightcast.config.load import load_job
from nightcast.data.cells import Cells
from nightcast.data.drafting import roles as deciding
from nightcast.data.drafting.identifiers import find_series, find_target, find_time, times_repeat
from nightcast.data.ledger import Ledger
from nightcast.data.load import Checked, check
from nightcast.data.panel import Panel
from nightcast.data.parsing.columns import Columns
from nightcast.data.parsing.stamps import is_year
from nightcast.data.selection import select
from nightcast.data.sources.download import public
from nightcast.data.sources.read import named_columns, read_source

_UNNAMED = "?"
_LONGEST_SUPPLIED = 5
"""Rows for the future set the horizon, unless they run to this many usual horizons."""


@dataclass(frozen=True, eq=False)
class Draft:
    data: dict[str, Any]
    """The job's `data` section."""
    remarks: list[str]
    checked: Checked

    @property
    def name(self) -> str:
        stem = PurePosixPath(public(self.data["source"]).replace("\\", "/")).name.split(".")[0]
        return re.sub(r"[^\w]+", "-", stem).strip("-_").lower()[:60] or "forecast"


def draft(hints: Mapping[str, Any], horizon: int | None, is_table: bool) -> Draft:
    """`hints` are keys of the `data` section, with paths relative to the current folder."""
    ledger, data = Ledger(), dict(hints)
    if data.get("aggregate") == "count":
        data.setdefault("target", ("count",))
    spec = _job({"target": _UNNAMED, "time": _UNNAMED * 2} | data).data
    required = [name for name in named_columns(spec) if name.strip(_UNNAMED)]
    cells = read_source(spec, Path(), ledger, required)
    cells = select(cells, spec, ledger)
    columns = Columns(cells, spec, Ledger())
    if not is_table:
        data.setdefault("time", find_time(cells, (*spec.target, *spec.series)))
    if "target" not in data:
        data["target"] = (find_target(columns, (*data.get("time", ()), *spec.series)),)
    _settle_series(cells, data, guessed="time" not in hints)

    if not data.get("time"):
        cells = select(cells, _job(data).data, ledger)
        columns = Columns(cells, spec, Ledger())
    roles = deciding.usable_columns(columns, _job(data).data)

    def checked(known: list[str], horizon: int | None) -> Checked:
        listed = {"known": known, "allow_leaks": known, "categorical": roles.categorical}
        job = _job(data | listed, horizon)
        return check(job, Columns(cells, job.data, ledger), ledger, demoting=False)

    result = checked(roles.known, horizon)
    if isinstance(panel := result.data, Panel):
        if data.get("aggregate") and panel.inferred["absent"] == "zero":
            roles.remark("Left out, as details of single events: {}.", roles.known)
            roles.known = []
        if not horizon and roles.known and _supplied(panel):
            longest = _LONGEST_SUPPLIED * panel.horizon
            steps = _supplied(checked(roles.known, longest).data)
            result = checked(roles.known, steps) if steps < longest else result
        deciding.for_panel(roles, columns, _job(data).data, panel)
        data = _worth_stating(panel, data) | data
    else:
        deciding.for_table(roles, columns, _job(data).data)
        data = ledger.inferred | data
    used = (*roles.known, *roles.observed)
    data |= {"known": roles.known, "observed": roles.observed}
    data["categorical"] = [name for name in roles.categorical if name in used]
    return Draft({key: value for key, value in data.items() if value}, roles.remarks, result)


def _job(data: Mapping[str, Any], horizon: int | None = None) -> Job:
    return load_job({"name": "draft", "data": dict(data), "forecast": {"horizon": horizon}})


def _settle_series(cells: Cells, data: dict[str, Any], guessed: bool) -> None:
    if not (time := data.get("time")) or "series" in data or "aggregate" in data:
        return
    data["series"] = find_series(cells, time, data["target"])
    # A year or month that many rows share is a feature of a table, such as the year of a car.
    if (
        guessed
        and len(time) < 3
        and is_year(cells.table[time[0]])
        and times_repeat(cells, (*time, *data["series"]))
    ):
        data["time"] = data["series"] = ()


def _supplied(panel: Any) -> int:
    """The steps of the horizon that every known column with any value there reaches."""
    reached = [
        np.flatnonzero(~np.isnan(v[:, panel.end :]).all(axis=0)) for v in panel.known.values()
    ]
    return min((int(steps[-1]) + 1 for steps in reached if len(steps)), default=0)


def _worth_stating(panel: Panel, data: Mapping[str, Any]) -> dict[str, Any]:
    moot = {"ends": len(panel.series) == 1, "absent": "aggregate" not in data}
    return {key: value for key, value in panel.inferred.items() if not moot.get(key)}
