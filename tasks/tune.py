"""Search one model's parameters, and enter the best as a challenger."""

import logging

from nightcast.backtesting.candidates import candidates
from nightcast.backtesting.tuning import Trial, Tuning, tune
from nightcast.monitoring.gate import ValidatedData
from nightcast.tasks.stage import stage
from nightcast.tasks.track import run_tags
from nightcast.tracking.experiment import Experiment
from nightcast.tracking.runs import log_tuning
from nightcast.workspace.state import JobState

log = logging.getLogger(__name__)


@stage
def search(
    state: JobState, data: ValidatedData, model: str, trials: int, seconds: float | None
) -> Tuning:
    def show(trial: Trial) -> None:
        log.info("  trial %d: %s %.5g", trial.number, state.job.metric.upper(), trial.score)

    [spec] = candidates(state.job, [model])
    return tune(state.job, spec, data.data, trials=trials, seconds=seconds, on_trial=show)


@stage
def enter_challenger(state: JobState, tuning: Tuning) -> None:
    experiment = Experiment(state.workspace, state.job.name)
    log_tuning(experiment, state.job, tuning, run_tags(state.workspace))
    challenger = {"entry": tuning.spec.document(), "seen_until": tuning.seen_until}
    state.records.update("tuned", {tuning.spec.name: challenger})
