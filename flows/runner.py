"""Serves each job's deployments until stopped. `nightcast up` runs it as a module."""

import asyncio
import logging
import signal
import sys
from datetime import UTC, datetime
from pathlib import Path

import httpx
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.settings import get_current_settings

from nightcast.config.load import load_job
from nightcast.errors import InputError
from nightcast.flows.deployments import deploy, withdraw
from nightcast.flows.failures import announce_if_ended
from nightcast.flows.job_run import close_open_runs, correct_late_stop, open_runs
from nightcast.flows.schedules import catch_up_at_start, follow_edits, keep_one_night_due
from nightcast.servers.schedule import ScheduleRecord, check_schedule, schedule_of
from nightcast.servers.supervisor import READY
from nightcast.workspace import Workspace
from nightcast.workspace.records import JobRecords

log = logging.getLogger("nightcast.runner")
_PAUSE_SECONDS = 2


class ServedJob:
    """A job file, as it last read without an error, and its deployments."""

    def __init__(
        self,
        client: SyncPrefectClient,
        nights: Runner,
        apart: Runner,
        records: JobRecords,
        file: str,
    ) -> None:
        self.client, self.records, self.file = client, records, Path(file)
        self.schedule = ScheduleRecord.read(records).in_file
        self.edited = datetime.fromtimestamp(0, UTC)
        self.needs_deploying = False
        close_open_runs(records.workspace, records.job, deployed=True)
        announce_if_ended(records)
        self.deployment_id = deploy(client, nights, apart, records, file)
        self.refresh()
        catch_up_at_start(client, self.deployment_id, records)

    def refresh(self) -> None:
        correct_late_stop(self.client, self.records.last_result())
        try:
            self._read_file()
        except (InputError, OSError) as error:  # Its runs will fail, and announce that.
            log.warning("%s", error)
        try:
            record = follow_edits(
                self.client, self.deployment_id, self.records, self.schedule, self.edited
            )
        except ObjectNotFound:
            self.needs_deploying = True
        else:
            keep_one_night_due(self.client, self.deployment_id, record)

    def _read_file(self) -> None:
        edited = datetime.fromtimestamp(self.file.stat().st_mtime, UTC)
        if edited != self.edited:
            self.edited = edited
            check_schedule(job := load_job(self.file))
            self.schedule, self.needs_deploying = schedule_of(job), job.name != self.records.job
            self.records.save_contact(job.notify, "" if self.needs_deploying else str(self.file))


def main(files: list[str]) -> None:
    workspace = Workspace.current()
    found = {file: records for file in files if (records := _records_of(workspace, file))}
    # A runner starts one run at a time, in order, so a job's other runs wait in Prefect.
    count = min(len(files), get_current_settings().runner.process_limit or len(files))
    apart, *runners = [
        Runner("nightcast", limit=1, pause_on_shutdown=False, prefetch_seconds=1)
        for _ in range(1 + count)
    ]
    with get_client(sync_client=True) as client:
        for records in JobRecords.all(workspace):
            if records.job not in {served.job for served in found.values()}:
                withdraw(client, records)
        jobs = [
            ServedJob(client, runners[index % count], apart, records, file)
            for index, (file, records) in enumerate(found.items())
        ]
        print(READY, flush=True)
        asyncio.run(_serve([apart, *runners], jobs))


async def _serve(runners: list[Runner], jobs: list[ServedJob]) -> None:
    """Returns on SIGTERM, or to be restarted when a job needs new deployments."""
    stop = asyncio.Event()
    async with asyncio.TaskGroup() as group:
        for runner in runners:
            group.create_task(runner.start())
        while not all(runner.started for runner in runners):
            await asyncio.sleep(0.05)
        # Only now, as each runner installs a handler that stops just itself.
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
        watching = group.create_task(_watch(jobs, stop))
        await stop.wait()
        watching.cancel()
        await asyncio.gather(*(runner.astop() for runner in runners))


async def _watch(jobs: list[ServedJob], stop: asyncio.Event) -> None:
    while not stop.is_set():
        await asyncio.sleep(_PAUSE_SECONDS)
        try:
            if await asyncio.to_thread(_refresh, jobs):
                stop.set()
        except (httpx.HTTPError, ObjectNotFound, OSError) as error:
            log.warning("The schedules could not be checked: %r", error)


def _refresh(jobs: list[ServedJob]) -> bool:
    """Returns whether to restart, which waits until it would interrupt no run."""
    for job in jobs:
        job.refresh()
    return any(job.needs_deploying for job in jobs) and not any(
        open_runs(job.records.workspace, job.records.job, deployed=True) for job in jobs
    )


def _records_of(workspace: Workspace, file: str) -> JobRecords | None:
    """A file that broke since `up` started is served under its earlier name."""
    try:
        return JobRecords(workspace, load_job(file).name)
    except InputError:
        return JobRecords.of_file(workspace, file)


if __name__ == "__main__":
    main(sys.argv[1:])
