"""Past forecasts, as they would have been issued."""

import pandas as pd
from prefect import flow
from prefect.runtime import deployment

from nightcast.flows.session import PythonInputs
from nightcast.tasks.announce import announce_backfill
from nightcast.tasks.backfill import choose_model, collect, issue_again, read_history
from nightcast.tasks.start import read_job, read_state
from nightcast.workspace import Workspace


# Not a `job_flow`: it changes nothing of the job, so it neither holds up a night nor fails one.
@flow(persist_result=False)
def backfill(
    job: str,
    first: str,
    last: str,
    out: str = "",
    models: tuple[str, ...] = (),
    inputs: PythonInputs | None = None,
) -> pd.DataFrame:
    """Write the forecasts of a past period beside their actuals. Nothing is published.

    Args:
        job: A job file, or the name of a bundled job.
        first: The first issue time, such as 2011-10-01.
        last: The last issue time.
        out: The CSV file to write. From the dashboard, a relative path is in the workspace.
        models: Use the best of these at the first issue, in place of the champion's model.
    """
    state = read_state(Workspace.current(), read_job(inputs.job if inputs and inputs.job else job))
    history, times = read_history(state, inputs.frame if inputs else None, first, last)
    spec = choose_model(state, history, times[0], models)
    if out and deployment.id:  # Such a run has no current folder that its user knows.
        out = str(state.workspace.root / out)
    rows = collect([issue_again(history, spec, issued) for issued in times], out)
    announce_backfill(state, rows, out)
    return rows


backfill.parameters.properties.pop("inputs", None)  # Not a field of the dashboard's form.
