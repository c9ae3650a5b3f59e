"""A job's `schedule`, read by the engine that runs it: Prefect's."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from tzlocal import get_localzone_name

from nightcast.config.job import Job
from nightcast.errors import InputError


def timezone_of(job: Job) -> str:
    return job.data.timezone or get_localzone_name() or "UTC"


def check_schedule(job: Job) -> None:
    """Raises `InputError` for a schedule that Prefect refuses or that never fires."""
    next_run_after(job, datetime.now(UTC))


def next_run_after(job: Job, time: datetime) -> datetime | None:
    """The first scheduled time later than `time`, or None for a job without a schedule."""
    if job.schedule is None:
        return None
    from prefect.server.schemas.schedules import CronSchedule

    start = time.astimezone(UTC).replace(microsecond=0) + timedelta(seconds=1)
    try:
        schedule = CronSchedule(cron=job.schedule, timezone=timezone_of(job))
        # In a thread, because a notebook already runs an event loop in this one.
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(asyncio.run, schedule.get_dates(1, start)).result()[0]
    except (ValueError, IndexError):
        raise InputError(
            f"The `schedule` of {job.name}, {job.document().get('schedule', job.schedule)!r}, is "
            "not one that Prefect can run. Write minute, hour, day, month and weekday, like "
            "'0 2 * * *', for a day that exists."
        ) from None
