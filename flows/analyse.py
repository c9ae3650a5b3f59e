"""The Bayesian analysis."""

from typing import Literal

from nightcast.flows.turn import job_flow, turn_of
from nightcast.studies.bayes.result import BayesianAnalysis
from nightcast.tasks.analyse import analyse_posterior
from nightcast.tasks.ingest import ingest


@job_flow
def analyse(
    job: str = "bike-bayes", engine: Literal["exact", "nuts"] | None = None
) -> BayesianAnalysis:
    """Fit a Bayesian linear model, check it, and log its tables and draws to MLflow.

    Args:
        job: A job file, or the name of a bundled job.
        engine: In place of the job's own. `nuts` samples with PyMC.
    """
    with turn_of(job) as loaded:
        intake = ingest(loaded, None, False)
        intake.raise_if_unreadable()
        return analyse_posterior(loaded.analysed_by(engine), intake)
