"""Search one model's parameters, and enter the best as a challenger."""

import logging
from typing import TYPE_CHECKING

from nightcast.config.entry import Entry
from nightcast.evaluation.threads import one_thread_each
from nightcast.store.intake import Intake
from nightcast.store.journal import Journal
from nightcast.tasks.stage import stage
from nightcast.tasks.track import run_tags
from nightcast.workspace import Workspace

if TYPE_CHECKING:
    from nightcast.evaluation.tuning import Trial, Tuning

log = logging.getLogger(__name__)


@stage
def search(intake: Intake, entry: Entry, trials: int, seconds: float | None) -> "Tuning":
    from nightcast.evaluation.tuning import tune

    def show(trial: "Trial") -> None:
        log.info("  trial %d: %s %.5g", trial.number, intake.job.metric.upper(), trial.score)

    with one_thread_each():
        return tune(intake.job, entry, intake.data, trials=trials, seconds=seconds, on_trial=show)


@stage
def enter_challenger(intake: Intake, tuning: "Tuning") -> None:
    from nightcast.store.runs import log_tuning
    from nightcast.store.tracking import Experiment

    workspace, job = Workspace.current(), intake.job
    log_tuning(Experiment(workspace, job.name), job, tuning, run_tags())
    entry = tuning.entry.model_dump(mode="json", exclude_unset=True)
    challenger = {"entry": entry, "seen_until": tuning.seen_until}
    Journal(workspace, job.name).update("tuned", {tuning.entry.name: challenger})
