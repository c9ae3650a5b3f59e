"""Choose the plan that fits the job and its data."""

from nightcast.config.backtest import Backtest
from nightcast.config.entry import Entry
from nightcast.config.job import Job
from nightcast.data.panel import Panel
from nightcast.data.table import Table
from nightcast.errors import InputError
from nightcast.evaluation.interpolation import CalendarPlan
from nightcast.evaluation.mixed import MixedPlan
from nightcast.evaluation.plan import Plan
from nightcast.evaluation.rolling import RollingPlan
from nightcast.evaluation.shuffled import ShuffledPlan, reads_rows
from nightcast.evaluation.splits import SplitPlan
from nightcast.features.basis import Basis

_NEED_TIME = ("rolling", "calendar")


def make_plan(job: Job, entries: tuple[Entry, ...], data: Panel | Table) -> Plan:
    """Builds the features that all models share. Raises `InputError` on too little data."""
    _check_exports(entries)
    source = data if isinstance(data, Table) else Basis.of(data, job.data.country)
    groups = _by_method(job, entries, timed=isinstance(source, Basis))
    plans = [_plan(job.model_copy(update={"backtest": how}), own, source) for how, own in groups]
    if [how for how, _ in groups] == [job.backtest]:
        return plans[0]
    return MixedPlan(job, plans, source if isinstance(source, Basis) else None)


def _by_method(
    job: Job, entries: tuple[Entry, ...], timed: bool
) -> list[tuple[Backtest, tuple[Entry, ...]]]:
    """The entries that share each way of scoring, the job's own first."""

    def spelled_out(settings: Backtest) -> str:
        return settings.model_copy(update={"method": settings.protocol(timed)}).model_dump_json()

    groups: dict[str, tuple[Backtest, list[Entry]]] = {
        spelled_out(job.backtest): (job.backtest, [])
    }
    for entry in entries:
        settings = entry.backtest or job.backtest
        groups.setdefault(spelled_out(settings), (settings, []))[1].append(entry)
    return [(settings, tuple(own)) for settings, own in groups.values() if own]


def _plan(job: Job, entries: tuple[Entry, ...], source: Basis | Table) -> Plan:
    timed = isinstance(source, Basis)
    protocol = job.backtest.protocol(timed)
    for key, users in job.backtest.unused_keys(timed).items():
        raise InputError(
            f"`backtest.{key}` means nothing to the method {protocol!r}. "
            f"Remove it, or set `backtest.method` to {' or '.join(users)}."
        )
    if isinstance(source, Table):
        if protocol in _NEED_TIME:
            raise InputError(f"The method {protocol!r} needs timed data. Set `data.time`.")
        return SplitPlan(job, entries, source)
    if protocol in _NEED_TIME:
        return (RollingPlan if protocol == "rolling" else CalendarPlan)(job, entries, source)
    # Of the default field, only those that can be scored this way compete.
    able = entries if job.models else tuple(filter(reads_rows, entries)) or entries
    return ShuffledPlan(job, able, source)


def _check_exports(entries: tuple[Entry, ...]) -> None:
    taken = {"latest.csv": "the published forecast"}
    for entry in entries:
        if entry.export:
            owner = taken.setdefault(entry.export.file.lower(), repr(entry.name))
            if owner != repr(entry.name):
                raise InputError(
                    f"{entry.name!r} exports to {entry.export.file}, which is the file of {owner}. "
                    "Choose another name."
                )
