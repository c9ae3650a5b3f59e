"""Read the source, and pass it through the gate."""

import logging

from prefect.runtime import task_run

from nightcast.config.job import Job
from nightcast.errors import SourceUnavailableError
from nightcast.store.intake import Intake, read_or_error, take_in
from nightcast.tasks.handover import handed_over
from nightcast.tasks.stage import stage

log = logging.getLogger(__name__)
_RETRY_SECONDS = [2.0, 10.0, 30.0]


class _TryAgainError(Exception):
    pass


@stage
def ingest(job: Job, as_of: str | None, accept_data: bool) -> Intake:
    if intake := handed_over().intake:
        return intake
    read = read_or_error(job, None, as_of)
    if isinstance(read, SourceUnavailableError) and task_run.run_count <= len(_RETRY_SECONDS):
        log.warning("%s Trying again.", read)
        raise _TryAgainError(str(read))
    return take_in(job, read, as_of, accept_data)


ingest = ingest.with_options(
    retries=len(_RETRY_SECONDS),
    retry_delay_seconds=_RETRY_SECONDS,
    retry_condition_fn=lambda _task, _run, state: isinstance(state.data, _TryAgainError),
)
