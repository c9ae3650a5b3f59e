"""Tonight's data, once it has passed the gate, or else the last data that did."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from nightcast.config.job import Job
from nightcast.data.load import Checked, load
from nightcast.data.panel import Panel
from nightcast.data.summary import Summary
from nightcast.data.table import Table
from nightcast.errors import InputError
from nightcast.operations.alert import Alert
from nightcast.operations.alignment import last_actual, origin_time
from nightcast.operations.carry import carry_forward
from nightcast.operations.gate import objections
from nightcast.store.manifest import public_document
from nightcast.store.registry import Registry, Version
from nightcast.store.snapshot import load_snapshot, save_snapshot
from nightcast.workspace import Workspace

_ACCEPT = "If the change is real, run again with --accept-data."


@dataclass(frozen=True, eq=False)
class Intake:
    job: Job
    data: Panel | Table
    """Trusted: tonight's, unless it was `refused`."""
    summary: Summary
    seen: np.datetime64
    """When this data was new, in UTC."""
    champion: Version | None
    alerts: tuple[Alert, ...] = ()
    refused: bool = False
    carried: Panel | None = None
    """The trusted data moved up to tonight's origin, after a refusal."""
    error: InputError | None = None
    """Why the source could not be read at all."""

    def raise_if_unreadable(self) -> None:
        if self.error:
            raise InputError(f"{self.error} The champion stands, on the last trusted data.")

    @property
    def night(self) -> str:
        """The origin in ISO 8601, or for a table the time it was read."""
        if isinstance(self.data, Table):
            return str(self.seen)
        series = np.arange(len(self.data.times))
        return str(self.data.stamps(series, np.array(self.data.end)).max().isoformat())


def read_or_error(job: Job, frame: pd.DataFrame | None, as_of: str | None) -> Checked | InputError:
    try:
        return load(job, frame, as_of, forecasting=True)
    except InputError as error:
        return error


def take_in(
    job: Job, read: Checked | InputError, as_of: str | None = None, accept: bool = False
) -> Intake:
    """`read` is the data, or why there is none, which is raised unless a champion can stand in."""
    now, champion = np.datetime64("now"), Registry(Workspace.current(), job.name).champion()
    trusted = last_trusted(job, champion) if champion and not accept else None
    if trusted and as_of and isinstance(trusted.data, Panel):
        # A replay keeps its own clock, and is not judged against its future.
        waited = _on_grid(as_of, trusted.data) - origin_time(trusted.data)
        trusted = trusted if _on_grid(as_of, trusted.data) > last_actual(trusted.data) else None
    elif trusted:
        waited = now - trusted.seen
    if isinstance(read, InputError):
        if trusted is None:
            raise read
        return _refuse(trusted, waited, [Alert("unreadable", str(read))], None, read)
    if trusted and (found := objections(read.data, trusted.data, waited)):
        alerts = [Alert(alert.kind, f"{alert.message} {_ACCEPT}") for alert in found]
        return _refuse(trusted, waited, alerts, read.data, None)
    late = [Alert("columns", _late(read.demoted))] if trusted and _newly_late(read, trusted) else []
    seen = trusted.seen if trusted and _no_newer(read.data, trusted.data) else now
    return Intake(job, read.data, read.summary, seen, champion, tuple(late))


def trust(intake: Intake) -> None:
    """Make this the data that the next night is judged against."""
    if not intake.refused:
        notes = {"summary": asdict(intake.summary), "seen": str(intake.seen)}
        save_snapshot(intake.data, _file(intake.job), notes | {"meaning": _meaning(intake.job)})


def last_trusted(job: Job, champion: Version) -> Intake | None:
    """None also when the job now reads its data in another way, which no comparison can judge."""
    if not _file(job).exists():
        return None
    data, notes = load_snapshot(_file(job))
    if notes["meaning"] != _meaning(job):
        return None
    summary = TypeAdapter(Summary).validate_python(notes["summary"])
    return Intake(job, data, summary, np.datetime64(notes["seen"]), champion)


def _refuse(
    trusted: Intake,
    waited: np.timedelta64,
    alerts: list[Alert],
    new: Panel | Table | None,
    error: InputError | None,
) -> Intake:
    carried = None
    if isinstance(trusted.data, Panel):
        refused = new if isinstance(new, Panel) else None
        days = (waited + np.timedelta64(4, "h")).astype("timedelta64[D]")
        origin = origin_time(trusted.data) + days
        if refused and not _no_newer(refused, trusted.data):
            origin = origin_time(refused)
        # Known columns are taken from refused data unless they are what was objected to.
        sound = not any(repr(name) in a.message for name in trusted.data.known for a in alerts)
        carried = carry_forward(trusted.data, origin, refused if sound else None)
    return replace(trusted, alerts=tuple(alerts), refused=True, carried=carried, error=error)


def _no_newer(new: Panel | Table, old: Panel | Table) -> bool:
    if isinstance(new, Panel) and isinstance(old, Panel):
        return bool(last_actual(new) <= last_actual(old))
    return False


def _newly_late(read: Checked, trusted: Intake) -> bool:
    return any(name in trusted.data.known for name in read.demoted)


def _late(columns: tuple[str, ...]) -> str:
    return f"No values arrived for the horizon in {', '.join(columns)}, so only their past is used."


def _on_grid(as_of: str, panel: Panel) -> np.datetime64:
    """As `panel.times` holds it."""
    try:
        stamp = pd.Timestamp(as_of)
    except ValueError:
        raise InputError(f"--as-of {as_of!r} is not a time such as 2012-10-01T00:00.") from None
    if panel.timezone and stamp.tz is None:
        stamp = stamp.tz_localize(panel.timezone, ambiguous=True, nonexistent="shift_forward")
    moment: np.datetime64 = (stamp.tz_convert(None) if stamp.tz else stamp).to_datetime64()
    return moment


def _meaning(job: Job) -> dict[str, object]:
    reading = {
        k: v for k, v in public_document(job)["data"].items() if k not in ("source", "future")
    }
    return reading | {"horizon": job.forecast.horizon}


def _file(job: Job) -> Path:
    return Workspace.current().state(job.name) / "trusted.npz"
