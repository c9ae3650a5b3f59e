"""Read the source."""

import logging
from time import sleep

import pandas as pd
from prefect.runtime import task_run

from nightcast.config.job import Job
from nightcast.data.load import LoadedData, load
from nightcast.errors import SourceUnavailableError
from nightcast.tasks.stage import stage

log = logging.getLogger(__name__)
RETRY_SECONDS = [2.0, 10.0, 30.0]
_LONGEST_RETRY_AFTER = 600.0


@stage
def ingest(job: Job, frame: pd.DataFrame | None, as_of: str | None) -> LoadedData:
    """A source that does not answer is tried again. After the last try, `future` may be absent."""
    retries_left = RETRY_SECONDS[task_run.run_count - 1 :]
    try:
        loaded = load(job, frame, as_of, forecasting=True)
        if retries_left and isinstance(loaded.future_error, SourceUnavailableError):
            raise loaded.future_error
    except SourceUnavailableError as error:
        if retries_left:
            log.warning("%s Trying again.", error)
            asked = min(error.retry_after or 0, _LONGEST_RETRY_AFTER)
            sleep(max(asked - retries_left[0], 0))
        raise
    return loaded


ingest = ingest.with_options(
    retries=len(RETRY_SECONDS),
    retry_delay_seconds=RETRY_SECONDS,
    retry_condition_fn=lambda _task, _run, state: isinstance(state.data, SourceUnavailableError),
)
