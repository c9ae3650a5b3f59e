"""Hyperparameter search."""

from nightcast.backtesting.tuning import Tuning
from nightcast.flows.job_run import job_flow, job_run, read_data
from nightcast.flows.session import PythonInputs
from nightcast.tasks.announce import announce_tuning
from nightcast.tasks.tune import enter_challenger, search


@job_flow
def tune(
    job: str = "bikes",
    model: str = "xgboost",
    trials: int = 30,
    seconds: float | None = None,
    inputs: PythonInputs | None = None,
) -> Tuning:
    """Search one model's parameters. The best enter the next leaderboard as a challenger.

    Args:
        job: A job file, or the name of a bundled job.
        model: A built-in model, or one of the job's.
        trials: Stop after this many trials.
        seconds: Start no trial after this long.
    """
    with job_run(job, inputs) as state:
        data = read_data(state, inputs, must_be_readable=True)
        tuning = search(state, data, model, trials, seconds)
        enter_challenger(state, tuning)
        announce_tuning(state, tuning)
    return tuning
