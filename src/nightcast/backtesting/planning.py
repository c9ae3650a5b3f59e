"""Choose the plan that fits the job and its data."""

from nightcast.backtesting.interpolation import CalendarPlan
from nightcast.backtesting.mixed import MixedPlan
from nightcast.backtesting.plan import Plan
from nightcast.backtesting.rolling import RollingPlan
from nightcast.backtesting.shuffled import ShuffledPlan, reads_rows
from nightcast.backtesting.splits import SplitPlan
from nightcast.config.backtest import Backtest
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.data.panel import Panel
from nightcast.data.table import Table
from nightcast.errors import InputError
from nightcast.features.context import FeatureContext

_NEED_TIME = ("rolling", "calendar")


def make_plan(job: Job, specs: tuple[ModelSpec, ...], data: Panel | Table) -> Plan:
    """Builds the features that all models share. Raises `InputError` on too little data."""
    _check_exports(specs)
    source = data if isinstance(data, Table) else FeatureContext.of(data, job.data.country)
    groups = _by_method(job, specs, timed=isinstance(source, FeatureContext))
    plans = [_plan(job.model_copy(update={"backtest": how}), own, source) for how, own in groups]
    if [how for how, _ in groups] == [job.backtest]:
        return plans[0]
    return MixedPlan(job, plans, source if isinstance(source, FeatureContext) else None)


def _by_method(
    job: Job, specs: tuple[ModelSpec, ...], timed: bool
) -> list[tuple[Backtest, tuple[ModelSpec, ...]]]:
    """The entries that share each way of scoring, the job's own first."""

    def spelled_out(settings: Backtest) -> str:
        return settings.model_copy(update={"method": settings.protocol(timed)}).model_dump_json()

    groups: dict[str, tuple[Backtest, list[ModelSpec]]] = {
        spelled_out(job.backtest): (job.backtest, [])
    }
    for spec in specs:
        settings = spec.backtest or job.backtest
        groups.setdefault(spelled_out(settings), (settings, []))[1].append(spec)
    return [(settings, tuple(own)) for settings, own in groups.values() if own]


def _plan(job: Job, specs: tuple[ModelSpec, ...], source: FeatureContext | Table) -> Plan:
    timed = isinstance(source, FeatureContext)
    protocol = job.backtest.protocol(timed)
    for key, users in job.backtest.unused_keys(timed).items():
        raise InputError(
            f"`backtest.{key}` means nothing to the method {protocol!r}. "
            f"Remove it, or set `backtest.method` to {' or '.join(users)}."
        )
    if isinstance(source, Table):
        if protocol in _NEED_TIME:
            raise InputError(f"The method {protocol!r} needs timed data. Set `data.time`.")
        return SplitPlan(job, specs, source)
    if protocol in _NEED_TIME:
        return (RollingPlan if protocol == "rolling" else CalendarPlan)(job, specs, source)
    # Of the default field, only those that can be scored this way compete.
    able = specs if job.models else tuple(filter(reads_rows, specs)) or specs
    return ShuffledPlan(job, able, source)


def _check_exports(specs: tuple[ModelSpec, ...]) -> None:
    taken = {"latest.csv": "the published forecast"}
    for spec in specs:
        if spec.export:
            owner = taken.setdefault(spec.export.file.lower(), repr(spec.name))
            if owner != repr(spec.name):
                raise InputError(
                    f"{spec.name!r} exports to {spec.export.file}, which is the file of {owner}. "
                    "Choose another name."
                )
