"""Noticing a night that has not happened, which leaves no run to report it."""

import logging
from datetime import UTC, datetime, timedelta

from nightcast.monitoring.notify import notify
from nightcast.run_result import RunResult
from nightcast.servers.schedule import ScheduleRecord
from nightcast.workspace.records import JobRecords

log = logging.getLogger(__name__)


def last_night(result: RunResult) -> str | None:
    """When a night last ended. One that failed counts, as it has been announced."""
    return result.last_run if result.failure else result.last_retrain


def announce_if_late(records: JobRecords, late_after: timedelta) -> None:
    """It reads only the workspace, so it works while Prefect or the runner is down."""
    if (due := ScheduleRecord.read(records).due) is None:
        return
    time, last = datetime.fromisoformat(due), last_night(records.last_result())
    if datetime.now(UTC) > time + late_after and not (
        last and datetime.fromisoformat(last) >= time
    ):
        message = (
            f"The night scheduled for {time:%Y-%m-%d %H:%M %Z} has not finished, so the forecast "
            "is an old one. `nightcast up` runs it as soon as it can; look for a run that is late, "
            "paused or still running in Prefect."
        )
        announce_missed_night(records, message)


def announce_missed_night(records: JobRecords, message: str) -> None:
    """Once until the next night, whoever notices."""
    marker = {"after": last_night(records.last_result())}
    if records.read("missed") != marker:
        records.update("missed", marker)
        log.info("%s: %s", records.job, message)
        urls = records.read("notify").get("urls", ())
        notify(urls, f"nightcast: {records.job} has missed a night", message, "failure")
