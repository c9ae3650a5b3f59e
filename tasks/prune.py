"""Delete what is older than the job's `keep_days`."""

import logging
from contextlib import suppress
from dataclasses import replace

from nightcast.config.variables import redact
from nightcast.run_result import Alert, RunResult
from nightcast.tasks.stage import stage
from nightcast.tracking.prune import find_prunable, prune
from nightcast.workspace.state import JobState

log = logging.getLogger(__name__)


@stage
def prune_old(state: JobState, result: RunResult) -> RunResult:
    """The night is published, so a failure is only an alert."""
    if (days := state.job.keep_days) is None:
        return result
    try:
        found = find_prunable(state.workspace, state.job.name, days)
        prune(state.workspace, state.job.name, found)
    except Exception as error:
        message = redact(f"What is older than `keep_days` was not all deleted: {error}")
        alert = Alert("prune", message, remedy="The next night tries again.")
        result = replace(result, alerts=(*result.alerts, alert))
        with suppress(OSError):  # A full disk may be the failure.
            state.records.save_result(result)
    else:
        log.info("Deleted %s.", found)
    return result
