"""Write the published forecast to the job's destinations."""

from nightcast.champion import export_forecast
from nightcast.forecast import Forecast
from nightcast.run_result import RunResult
from nightcast.tasks.stage import stage
from nightcast.workspace.state import JobState


@stage
def export(state: JobState, forecast: Forecast | None, result: RunResult) -> RunResult:
    """Returns the result, with an alert for each destination that was not written."""
    return export_forecast(state, forecast, result)
