"""Tonight's data, once it has passed the gate, or else the last data that did."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nightcast.config.job import Job
from nightcast.data.load import LoadedData, load
from nightcast.data.panel import Panel
from nightcast.data.summary import Summary
from nightcast.data.table import Table
from nightcast.errors import InputError
from nightcast.monitoring.alert import Alert
from nightcast.monitoring.alignment import has_newer_actuals, last_actual, on_grid, origin_time
from nightcast.monitoring.carry import carry_forward
from nightcast.monitoring.gate import objections
from nightcast.store.trusted import Circumstances, Trusted
from nightcast.tracking.registry import Registry, Version
from nightcast.workspace import Workspace

_ACCEPT = "If the change is real, run again with --accept-data."


@dataclass(frozen=True, eq=False)
class Intake:
    job: Job
    trusted: Trusted
    """Tonight's data, unless it was `refused`."""
    champion: Version | None
    alerts: tuple[Alert, ...] = ()
    refused: bool = False
    carried: Panel | None = None
    """The trusted data moved up to tonight's origin, after a refusal."""
    error: InputError | None = None
    """Why the source could not be read at all."""
    restarts: bool = False
    """Whether it was taken without comparison, so that earlier forecasts may be in other units."""
    looks_back: bool = False
    """Whether `--as-of` lies before what real nights have published, which must then stay."""

    @property
    def data(self) -> Panel | Table:
        return self.trusted.data

    @property
    def summary(self) -> Summary:
        return self.trusted.circumstances.summary

    @property
    def night(self) -> str:
        """The origin in ISO 8601, or for a table the time it was read."""
        if isinstance(self.data, Table):
            return self.trusted.circumstances.seen
        series = np.arange(len(self.data.times))
        return str(self.data.stamps(series, np.array(self.data.end)).max().isoformat())

    def raise_if_unreadable(self) -> None:
        if self.error:
            raise InputError(f"{self.error} The champion stands, on the last trusted data.")


def read_or_error(
    job: Job, frame: pd.DataFrame | None, as_of: str | None
) -> LoadedData | InputError:
    try:
        return load(job, frame, as_of, forecasting=True)
    except InputError as error:
        return error


def take_in(
    job: Job, read: LoadedData | InputError, as_of: str | None = None, accept: bool = False
) -> Intake:
    """`read` is the data, or why there is none, which is raised unless a champion can stand in."""
    champion = Registry(Workspace.current(), job.name).champion()
    last = Trusted.load(job) if champion else None
    waited, earlier = _clock(last, as_of)
    if last is None or earlier or accept:
        if isinstance(read, InputError):
            raise read
        looks_back = earlier and last is not None and not last.circumstances.replayed
        return Intake(
            job, _trust(read, None, as_of), champion, restarts=True, looks_back=looks_back
        )

    standing = Intake(job, last, champion, refused=True)
    if isinstance(read, InputError):
        alert, carried = Alert("unreadable", str(read)), carry_forward(last.data, waited, None, [])
        return replace(standing, alerts=(alert,), carried=carried, error=read)
    if found := objections(read.data, last.data, waited, sparse=job.data.absent == "zero"):
        alerts = tuple(replace(alert, message=f"{alert.message} {_ACCEPT}") for alert in found)
        carried = carry_forward(last.data, waited, read.data, found)
        return replace(standing, alerts=alerts, carried=carried)
    trusted = _trust(read, last, as_of)
    late = (
        Alert(
            "columns", f"No values of {name!r} arrived for the horizon, so only its past is used."
        )
        for name in trusted.circumstances.late
    )
    return Intake(job, trusted, champion, tuple(late))


def _clock(last: Trusted | None, as_of: str | None) -> tuple[np.timedelta64, bool]:
    """How long ago `last` was new, and whether `as_of` lies before its end."""
    if last and as_of and isinstance(last.data, Panel):
        moment = on_grid(as_of, last.data)
        return moment - origin_time(last.data), bool(moment <= last_actual(last.data))
    return last.age if last else np.timedelta64(0, "s"), False


def _trust(read: LoadedData, last: Trusted | None, as_of: str | None) -> Trusted:
    now = Circumstances(read.summary, str(np.datetime64("now")), replayed=as_of is not None)
    if last is None:
        return Trusted(read.data, now)
    before = last.circumstances
    late = tuple(name for name in read.demoted if name in (*last.data.known, *before.late))
    seen = now.seen if has_newer_actuals(read.data, last.data) else before.seen
    return Trusted(read.data, replace(now, seen=seen, late=late))
