"""Choose tonight's models, and build what they share: lags, the calendar and the origins."""

from collections.abc import Sequence

import pandas as pd
from pandas.api.types import is_datetime64_any_dtype

from nightcast.backtesting.candidates import can_run, candidates
from nightcast.backtesting.plan import BacktestPlan
from nightcast.backtesting.planning import make_plan
from nightcast.backtesting.promotion import with_champion
from nightcast.config.load import load_spec
from nightcast.config.model import ModelSpec
from nightcast.monitoring.gate import ValidatedData
from nightcast.tasks.stage import stage
from nightcast.workspace.state import JobState


@stage
def build_features(state: JobState, data: ValidatedData, only: Sequence[str]) -> BacktestPlan:
    """The job's models, the tuned challengers and the champion, on the same rows."""
    job, tuned = state.job, state.records.read("tuned")
    listed = [name for name in only if name not in tuned]
    specs = candidates(job, listed, data.data) if listed or not only else ()
    taken = {spec.name for spec in specs}
    challengers = [
        (spec, found["seen_until"])
        for name, found in tuned.items()
        if name not in taken and (name in only or not only)
        if can_run(spec := load_spec(found["entry"]), job)
    ]
    champion = state.champion.spec if state.champion and can_run(state.champion.spec, job) else None

    def plan_with(extra: Sequence[ModelSpec]) -> BacktestPlan:
        entered = with_champion((*specs, *extra), champion)
        return make_plan(job, entered, data.data, state.remembered, champion)

    plan = plan_with([spec for spec, _ in challengers])
    unseen = [spec for spec, seen_until in challengers if _is_unseen(plan.rows, seen_until)]
    return plan if len(unseen) == len(challengers) else plan_with(unseen)


def _is_unseen(rows: pd.DataFrame, seen_until: str | None) -> bool:
    """A tuned model may not be ranked on origins that chose its parameters."""
    if seen_until is None or not is_datetime64_any_dtype(rows["origin"]):
        return True
    first = rows["origin"].min()
    return bool(first.tz_localize(None) >= pd.Timestamp(seen_until).tz_localize(None))
