"""The Bayesian analysis."""

from typing import Literal

from nightcast.flows.job_run import job_flow, job_run, read_data
from nightcast.flows.session import PythonInputs
from nightcast.studies.bayes.result import BayesianAnalysis
from nightcast.tasks.analyse import analyse_posterior
from nightcast.tasks.announce import announce_analysis


@job_flow
def analyse(
    job: str = "bike-bayes",
    engine: Literal["exact", "nuts"] | None = None,
    inputs: PythonInputs | None = None,
) -> BayesianAnalysis:
    """Fit a Bayesian linear model, check it, and log its tables and draws to MLflow.

    Args:
        job: A job file, or the name of a bundled job.
        engine: In place of the job's own. `nuts` samples with PyMC.
    """
    with job_run(job, inputs) as state:
        data = read_data(state, inputs, must_be_readable=True)
        analysis = analyse_posterior(state, data, engine)
        announce_analysis(state, analysis)
    return analysis
