"""The flows as plain functions. Each checks the job and its data before any server starts."""

import importlib
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import pandas as pd

from nightcast.backtesting.contestants import contestants
from nightcast.config.load import JobLike
from nightcast.errors import InputError, SourceUnavailableError
from nightcast.flows.failures import announce_failure, load_announcing
from nightcast.flows.night import Night
from nightcast.flows.session import prefect_session
from nightcast.store.intake import Intake, read_or_error, take_in
from nightcast.store.workload import Workload, plan_night
from nightcast.tasks.handover import Handover, handover
from nightcast.tracking.database import open_client
from nightcast.workspace import Workspace

if TYPE_CHECKING:
    from nightcast.backtesting.tuning import Tuning
    from nightcast.studies.bayes.result import BayesianAnalysis

log = logging.getLogger(__name__)


def run(
    job: JobLike = "bikes",
    *,
    data: pd.DataFrame | None = None,
    as_of: str | None = None,
    models: Sequence[str] = (),
    fresh: bool = False,
    accept_data: bool = False,
) -> Night:
    """The main job, once, as a Prefect flow. `data` stands in for the job's source."""

    def prepare(intake: Intake) -> Handover:
        return Handover(intake.job, intake, Workload(plan_night(intake, models), fresh))

    as_of = None if as_of is None else str(as_of)
    with _launched(job, "retrain", prepare, data, as_of, accept_data) as name:
        from nightcast.flows.retrain import retrain

        return retrain(name, as_of or "", tuple(models), fresh, accept_data)


def tune(
    job: JobLike = "bikes", model: str = "xgboost", trials: int = 30, seconds: float | None = None
) -> "Tuning":
    """Search one model's parameters. The best enter the next leaderboard as a challenger."""
    from nightcast.backtesting.tuning import tunable

    def prepare(intake: Intake) -> Handover:
        if not tunable(contestants(intake.job, [model])[0]):
            raise InputError(f"{model!r} has no parameters to search. Try --model xgboost.")
        return Handover(intake.job, intake)

    with _launched(job, "tune", prepare) as name:
        from nightcast.flows.tune import tune

        return tune(name, model, trials, seconds)


def analyse(
    job: JobLike = "bike-bayes", engine: Literal["exact", "nuts"] | None = None
) -> "BayesianAnalysis":
    """The Bayesian analysis of a job, logged to MLflow."""
    from nightcast.studies.bayes.nuts import require_pymc

    def prepare(intake: Intake) -> Handover:
        if (settings := intake.job.analysed_by(engine).analysis) and settings.engine == "nuts":
            require_pymc()
        return Handover(intake.job, intake)

    with _launched(job, "analyse", prepare) as name:
        from nightcast.flows.analyse import analyse

        return analyse(name, engine)


@contextmanager
def _launched(
    job: JobLike,
    flow: str,
    prepare: Callable[[Intake], Handover],
    frame: pd.DataFrame | None = None,
    as_of: str | None = None,
    accept_data: bool = False,
) -> Iterator[str]:
    """Yields the flow's `job` parameter, with a server ready and the checked work handed over."""
    workspace, loaded = Workspace.current(), load_announcing(job)

    def meanwhile(server_is_up: Callable[[], bool]) -> None:
        importlib.import_module(f"nightcast.flows.{flow}")
        open_client(workspace)
        if ready.workload:
            ready.workload.start_early(server_is_up)

    with workspace.turn(loaded.name), ExitStack() as stack:
        try:
            log.info("Reading the data of %s", loaded.name)
            read = read_or_error(loaded, frame, as_of)
            # A source that may yet answer is left to the flow, which tries again.
            later = isinstance(read, SourceUnavailableError)
            ready = (
                Handover(loaded) if later else prepare(take_in(loaded, read, as_of, accept_data))
            )
            stack.enter_context(prefect_session(workspace, loaded.name, meanwhile))
        except Exception as error:
            announce_failure(loaded.name, str(error))
            raise
        stack.callback(handover.reset, handover.set(ready))
        yield str(job) if isinstance(job, str | Path) else loaded.name
