"""The Bayesian analysis, with its tables and draws in MLflow."""

from typing import TYPE_CHECKING

from nightcast.data.panel import Panel
from nightcast.data.restore import with_history
from nightcast.monitoring.gate import ValidatedData
from nightcast.tasks.stage import stage
from nightcast.tasks.track import run_tags
from nightcast.tracking.experiment import Experiment
from nightcast.workspace.state import JobState

if TYPE_CHECKING:
    from nightcast.studies.bayes.result import BayesianAnalysis


@stage
def analyse_posterior(
    state: JobState, data: ValidatedData, engine: str | None = None
) -> "BayesianAnalysis":
    from nightcast.studies.bayes.analysis import analyse

    whole = data.data
    if isinstance(whole, Panel) and whole.archive:
        whole = with_history(whole)
    analysis = analyse(state.job.analysed_by(engine), whole)
    experiment, warnings = Experiment(state.workspace, state.job.name), " ".join(analysis.warnings)
    tags = run_tags(state.workspace) | {"kind": "analysis", "warnings": warnings or None}
    with experiment.run("bayesian analysis", tags) as run_id:
        experiment.log(run_id, {"description": analysis.description})
        experiment.log_tables(run_id, {**analysis.tables, "draws": analysis.draws})
    return analysis
