"""Choose the backtest that fits the job and its data."""

from nightcast.backtesting.cross_validation import CrossValidationPlan
from nightcast.backtesting.plan import BacktestPlan
from nightcast.backtesting.rolling import RollingPlan
from nightcast.backtesting.sampled import SampledPlan
from nightcast.config.backtest import Backtest
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.data.panel import Panel
from nightcast.data.remembered import RememberedValues
from nightcast.data.restore import with_history
from nightcast.data.table import Table
from nightcast.errors import InputError
from nightcast.features.context import FeatureContext

_USUAL_KEYS = {"method", "origins", "refit_every", "series", "folds", "holdout", "seed"}


def make_plan(
    job: Job,
    specs: tuple[ModelSpec, ...],
    data: Panel | Table,
    remembered: RememberedValues | None = None,
    champion: ModelSpec | None = None,
) -> BacktestPlan:
    """Builds the features that all models share. Raises `InputError` on too little data.

    In a large job, `champion` is a finalist whatever its score.
    """
    timed = bool(job.data.time)
    for spec in specs:
        _check_method(spec.backtest or job.backtest, timed)
    is_study_plan = is_study(job.backtest, timed) or any(spec.backtest for spec in specs)
    if isinstance(data, Panel) and data.is_large:
        if not is_study_plan:
            return SampledPlan(job, specs, data, remembered, champion)
        data = with_history(data)
    source = (
        data
        if isinstance(data, Table)
        else FeatureContext.of(data, job.data.country, job.data.direction)
    )
    if is_study_plan:
        from nightcast.studies.planning import study_plan

        return study_plan(job, specs, source)
    if isinstance(source, Table):
        return CrossValidationPlan(job, specs, source)
    return RollingPlan(job, specs, source, remembered)


def is_study(settings: Backtest, timed: bool) -> bool:
    """Whether it asks for a protocol of the reference studies."""
    usual = ("rolling",) if timed else ("kfold", "holdout")
    given = settings.model_dump(exclude_defaults=True)
    return settings.protocol(timed) not in usual or not given.keys() <= _USUAL_KEYS


def _check_method(settings: Backtest, timed: bool) -> None:
    protocol = settings.protocol(timed)
    for key, users in settings.unused_keys(timed).items():
        raise InputError(
            f"`backtest.{key}` means nothing to the method {protocol!r}. "
            f"Remove it, or set `backtest.method` to {' or '.join(users)}."
        )
    if not timed and protocol in ("rolling", "calendar"):
        raise InputError(f"The method {protocol!r} needs timed data. Set `data.time`.")
