"""The Bayesian analysis, with its tables and draws in MLflow."""

from nightcast.config.job import Job
from nightcast.store.intake import Intake
from nightcast.studies.bayes.result import BayesianAnalysis
from nightcast.tasks.stage import stage
from nightcast.tasks.track import run_tags
from nightcast.workspace import Workspace


@stage
def analyse_posterior(job: Job, intake: Intake) -> BayesianAnalysis:
    from nightcast.studies.bayes.analysis import analyse
    from nightcast.tracking.experiment import Experiment

    analysis, experiment = analyse(job, intake.data), Experiment(Workspace.current(), job.name)
    tags = run_tags() | {"kind": "analysis", "warnings": " ".join(analysis.warnings) or None}
    with experiment.run("bayesian analysis", tags) as run_id:
        experiment.log(run_id, {"description": analysis.description})
        experiment.log_tables(run_id, {**analysis.tables, "draws": analysis.draws})
    return analysis
