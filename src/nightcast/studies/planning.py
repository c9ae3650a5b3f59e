"""Choose the backtest of a job that uses the studies' protocols."""

from nightcast.backtesting.plan import BacktestPlan
from nightcast.backtesting.rolling import RollingPlan
from nightcast.config.backtest import Backtest
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.data.table import Table
from nightcast.features.context import FeatureContext
from nightcast.studies.calendar_split import CalendarPlan
from nightcast.studies.mixed import MixedPlan
from nightcast.studies.protocols import ProtocolPlan
from nightcast.studies.shuffled import ShuffledPlan, reads_rows


def study_plan(
    job: Job, specs: tuple[ModelSpec, ...], source: FeatureContext | Table
) -> BacktestPlan:
    groups = _by_method(job, specs)
    plans = [_plan(job.model_copy(update={"backtest": how}), own, source) for how, own in groups]
    return plans[0] if [how for how, _ in groups] == [job.backtest] else MixedPlan(job, plans)


def _by_method(
    job: Job, specs: tuple[ModelSpec, ...]
) -> list[tuple[Backtest, tuple[ModelSpec, ...]]]:
    """The models that share each way of scoring, the job's own first."""

    def key(settings: Backtest) -> str:
        method = settings.protocol(timed=bool(job.data.time))
        return settings.model_copy(update={"method": method}).model_dump_json()

    groups: dict[str, tuple[Backtest, list[ModelSpec]]] = {key(job.backtest): (job.backtest, [])}
    for spec in specs:
        settings = spec.backtest or job.backtest
        groups.setdefault(key(settings), (settings, []))[1].append(spec)
    return [(settings, tuple(own)) for settings, own in groups.values() if own]


def _plan(job: Job, specs: tuple[ModelSpec, ...], source: FeatureContext | Table) -> BacktestPlan:
    if isinstance(source, Table):
        return ProtocolPlan(job, specs, source)
    if (protocol := job.backtest.protocol(timed=True)) in ("rolling", "calendar"):
        return (RollingPlan if protocol == "rolling" else CalendarPlan)(job, specs, source)
    # Of the default models, only those that can be scored this way compete.
    able = specs if job.models else tuple(filter(reads_rows, specs)) or specs
    return ShuffledPlan(job, able, source)
