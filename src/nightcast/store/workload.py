"""Tonight's backtest: who competes, what earlier nights have done of it, and what is left."""

from collections.abc import Callable, Sequence

import pandas as pd
from pandas.api.types import is_datetime64_any_dtype

from nightcast.backtesting.contestants import contestants
from nightcast.backtesting.plan import Attempt, Piece, Plan
from nightcast.backtesting.planning import make_plan
from nightcast.backtesting.promotion import with_champion
from nightcast.backtesting.reuse import Reuse
from nightcast.backtesting.threads import one_thread_each
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.errors import InputError
from nightcast.store.intake import Intake
from nightcast.store.journal import Journal
from nightcast.workspace import Workspace


def plan_night(intake: Intake, only: Sequence[str]) -> Plan:
    """The job's entries, the tuned challengers and the champion's recipe, on the same rows."""
    job, champion = intake.job, intake.champion
    tuned = Journal(Workspace.current(), job.name).read("tuned")
    listed = [name for name in only if name not in tuned]
    specs = contestants(job, listed) if listed or not only else ()
    taken = {spec.name for spec in specs}
    challengers = [
        (ModelSpec.model_validate(found["entry"]), found["seen_until"])
        for name, found in tuned.items()
        if name not in taken and (name in only or not only)
    ]

    def plan_with(extra: Sequence[ModelSpec]) -> Plan:
        standing = champion.spec if champion and _can_run(champion.spec, job) else None
        field = with_champion((*specs, *(e for e in extra if _can_run(e, job))), standing)
        return make_plan(job, field, intake.data)

    plan = plan_with([spec for spec, _ in challengers])
    honest = [spec for spec, seen_until in challengers if _unseen(plan.rows, seen_until)]
    return plan if len(honest) == len(challengers) else plan_with(honest)


def _can_run(spec: ModelSpec, job: Job) -> bool:
    """A recipe from an earlier night may name a library or a column that is gone."""
    try:
        contestants(job.model_copy(update={"models": (spec,)}))
    except InputError:
        return False
    return True


def _unseen(rows: pd.DataFrame, seen_until: str | None) -> bool:
    """A tuned entry may not be ranked on origins that chose its parameters."""
    if seen_until is None or not is_datetime64_any_dtype(rows["origin"]):
        return True
    first = rows["origin"].min()
    return bool(first.tz_localize(None) >= pd.Timestamp(seen_until).tz_localize(None))


class Workload:
    def __init__(self, plan: Plan, fresh: bool) -> None:
        self.plan = plan
        self.reuse = Reuse(plan, Workspace.current().cache / plan.job.name / "backtest", fresh)
        self.early: dict[Piece, Attempt] = {}

    def start_early(self, time_is_up: Callable[[], bool]) -> None:
        """Work through the pieces while waiting for something else."""
        if self.plan.job.compute.on_dask:
            return
        with one_thread_each():
            for piece in self.reuse.pending:
                if time_is_up():
                    return
                self.early[piece] = self.plan.attempt(piece)
