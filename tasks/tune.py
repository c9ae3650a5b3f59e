"""Search one model's parameters, and enter the best as a challenger."""

import logging
from typing import TYPE_CHECKING

from nightcast.backtesting.threads import one_thread_each
from nightcast.config.model import ModelSpec
from nightcast.store.intake import Intake
from nightcast.store.journal import Journal
from nightcast.tasks.stage import stage
from nightcast.tasks.track import run_tags
from nightcast.workspace import Workspace

if TYPE_CHECKING:
    from nightcast.backtesting.tuning import Trial, Tuning

log = logging.getLogger(__name__)


@stage
def search(intake: Intake, spec: ModelSpec, trials: int, seconds: float | None) -> "Tuning":
    from nightcast.backtesting.tuning import tune

    def show(trial: "Trial") -> None:
        log.info("  trial %d: %s %.5g", trial.number, intake.job.metric.upper(), trial.score)

    with one_thread_each():
        return tune(intake.job, spec, intake.data, trials=trials, seconds=seconds, on_trial=show)


@stage
def enter_challenger(intake: Intake, tuning: "Tuning") -> None:
    from nightcast.tracking.experiment import Experiment
    from nightcast.tracking.runs import log_tuning

    workspace, job = Workspace.current(), intake.job
    log_tuning(Experiment(workspace, job.name), job, tuning, run_tags())
    spec = tuning.spec.model_dump(mode="json", exclude_unset=True)
    challenger = {"entry": spec, "seen_until": tuning.seen_until}
    Journal(workspace, job.name).update("tuned", {tuning.spec.name: challenger})
