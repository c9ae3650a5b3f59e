"""Delete what is older than the job's `keep_days`."""

import logging
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from prefect import get_client
from prefect.client.schemas.filters import ArtifactFilter, FlowRunFilter
from prefect.client.schemas.objects import TERMINAL_STATES
from prefect.client.schemas.sorting import FlowRunSort

from nightcast.config.variables import redact
from nightcast.run_result import Alert, RunResult
from nightcast.servers.tags import prefect_tags
from nightcast.tasks.stage import stage
from nightcast.tracking.prune import find_prunable, prune
from nightcast.workspace.state import JobState

log = logging.getLogger(__name__)
_MOST_FLOW_RUNS = 200
"""In one night, which is one page of Prefect's results. A longer backlog takes several nights."""
_MOST_DAYS = 36_500


@stage
def prune_old(state: JobState, result: RunResult) -> RunResult:
    """The night is published, so a failure is only an alert."""
    if (days := state.job.keep_days) is None:
        return result
    try:
        found = find_prunable(state.workspace, state.job.name, days)
        prune(state.workspace, state.job.name, found)
        cutoff = datetime.now(UTC) - timedelta(days=min(days, _MOST_DAYS))
        for file in (forecasts := state.forecasts.unused_before(cutoff)):
            file.unlink()
        flow_runs = _delete_flow_runs(prefect_tags(state.workspace, state.job.name), cutoff)
    except Exception as error:
        message = redact(f"What is older than `keep_days` was not all deleted: {error}")
        alert = Alert("prune", message, remedy="The next night tries again.")
        result = replace(result, alerts=(*result.alerts, alert))
        with suppress(OSError):  # A full disk may be the failure.
            state.records.save_result(result)
    else:
        log.info("Deleted %s, %d forecasts, %d flow runs.", found, len(forecasts), flow_runs)
    return result


def _delete_flow_runs(tags: list[str], cutoff: datetime) -> int:
    """Prefect's own retention is for a whole server, and a temporary one does not apply it.

    Prefect deletes a run's task runs and logs with it, but not its artifacts.
    """
    ended = {
        "tags": {"all_": tags},
        "state": {"type": {"any_": list(TERMINAL_STATES)}},
        "expected_start_time": {"before_": cutoff},
    }
    with get_client(sync_client=True) as client:
        runs = client.read_flow_runs(
            flow_run_filter=FlowRunFilter.model_validate(ended),
            sort=FlowRunSort.EXPECTED_START_TIME_ASC,
            limit=_MOST_FLOW_RUNS,
        )
        for run in runs:
            own = ArtifactFilter.model_validate({"flow_run_id": {"any_": [run.id]}})
            for artifact in client.read_artifacts(artifact_filter=own):
                client.delete_artifact(artifact.id)
            client.delete_flow_run(run.id)
    return len(runs)
