"""Hyperparameter search."""

from nightcast.backtesting.contestants import contestants
from nightcast.backtesting.tuning import Tuning
from nightcast.flows.turn import job_flow, turn_of
from nightcast.tasks.ingest import ingest
from nightcast.tasks.tune import enter_challenger, search


@job_flow
def tune(
    job: str = "bikes", model: str = "xgboost", trials: int = 30, seconds: float | None = None
) -> Tuning:
    """Search one model's parameters. The best enter the next leaderboard as a challenger.

    Args:
        job: A job file, or the name of a bundled job.
        model: A built-in model, or an entry of the job.
        trials: Stop after this many trials.
        seconds: Start no trial after this long.
    """
    with turn_of(job) as loaded:
        intake = ingest(loaded, None, False)
        intake.raise_if_unreadable()
        tuning = search(intake, contestants(loaded, [model])[0], trials, seconds)
        enter_challenger(intake, tuning)
    return tuning
