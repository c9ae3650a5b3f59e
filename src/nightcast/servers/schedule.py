"""A job's schedule: in its file, in Prefect, and as recorded in the workspace."""

import asyncio
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic import TypeAdapter
from tzlocal import get_localzone_name

from nightcast.config.job import Job
from nightcast.errors import InputError
from nightcast.workspace.records import JobRecords


@dataclass(frozen=True)
class ScheduleRecord:
    """The schedules in force, as `up` last saw them. They outlive Prefect's database."""

    in_file: dict[str, str] | None = None
    """The job file's, so that an edit there can be told from one in the dashboard."""
    schedules: list[dict[str, Any]] = field(default_factory=list)
    """The `retrain` deployment's, in Prefect's JSON: `schedule`, `active` and so on."""
    paused: bool = False
    """The whole deployment."""
    since: str | None = None
    """When they last changed. No earlier night can have been missed."""
    due: str | None = None
    """The first scheduled time that no night has followed. None unless `up` serves the job."""

    @classmethod
    def read(cls, records: JobRecords) -> "ScheduleRecord":
        stored = records.read("schedule")
        return cls(**{f.name: stored[f.name] for f in fields(cls) if f.name in stored})

    def save(self, records: JobRecords) -> None:
        if asdict(self) != records.read("schedule"):
            records.update("schedule", asdict(self))

    @property
    def active(self) -> list[dict[str, Any]]:
        return [s["schedule"] for s in self.schedules if s["active"] and not self.paused]

    def next_after(self, last_night: str | None) -> datetime | None:
        start = max(map(datetime.fromisoformat, filter(None, [last_night, self.since])))
        return min(filter(None, (next_time(s, start) for s in self.active)), default=None)

    def __str__(self) -> str:
        if not self.schedules:
            return "has no schedule"
        if not self.active:
            return "is paused in the dashboard"
        times = " and ".join(map(_describe, self.active))
        is_files = [s.get("cron") for s in self.active] == [(self.in_file or {}).get("cron", "")]
        return f"retrains {times}{'' if is_files else ', as set in the dashboard'}"


def schedule_of(job: Job) -> dict[str, str] | None:
    """In Prefect's JSON."""
    timezone = job.data.timezone or get_localzone_name() or "UTC"
    return {"cron": job.schedule, "timezone": timezone} if job.schedule else None


def check_schedule(job: Job) -> None:
    """Raises `InputError` for a schedule that Prefect refuses or that never fires."""
    if (schedule := schedule_of(job)) and not next_time(schedule, datetime.now(UTC)):
        raise InputError(
            f"The `schedule` of {job.name}, {job.document().get('schedule', job.schedule)!r}, is "
            "not one that Prefect can run. Write minute, hour, day, month and weekday, like "
            "'0 2 * * *', for a day that exists."
        )


def next_time(schedule: Mapping[str, Any], after: datetime) -> datetime | None:
    """By the engine that runs it: Prefect's. None if it refuses the schedule, or never fires."""
    from prefect.server.schemas.schedules import SCHEDULE_TYPES

    start = after.astimezone(UTC).replace(microsecond=0) + timedelta(seconds=1)
    try:
        parsed: SCHEDULE_TYPES = TypeAdapter(SCHEDULE_TYPES).validate_python(schedule)
        # In a thread, because a notebook already runs an event loop in this one.
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(asyncio.run, parsed.get_dates(1, start)).result()[0]
    except (ValueError, IndexError):
        return None


def _describe(schedule: Mapping[str, Any]) -> str:
    if "interval" in schedule:
        return f"every {TypeAdapter(timedelta).validate_python(schedule['interval'])}"
    return f"at {schedule.get('cron') or ' '.join(schedule['rrule'].split())}"
