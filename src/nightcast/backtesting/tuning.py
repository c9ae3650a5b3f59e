"""Search a model's parameters on data that will not rank it."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from nightcast.backtesting.cross_validation import tuning_rows
from nightcast.backtesting.metrics import HIGHER_IS_BETTER
from nightcast.backtesting.origins import Origins
from nightcast.backtesting.planning import make_plan
from nightcast.backtesting.tuning_spaces import SPACES, Dimension
from nightcast.config.backtest import Backtest
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.data.panel import Panel
from nightcast.data.restore import sample_of
from nightcast.data.table import Table
from nightcast.errors import InputError, NightcastError
from nightcast.features.context import FeatureContext

if TYPE_CHECKING:
    import optuna

_SUFFIX = "-tuned"
_RANDOM_TRIALS = 6


@dataclass(frozen=True)
class Trial:
    number: int
    """From 0, which is the model as it was given."""
    params: Mapping[str, Any]
    """Over the model's defaults."""
    score: float
    """The job's metric on the tuning data; NaN if the model failed."""
    seconds: float


@dataclass(frozen=True)
class Tuning:
    spec: ModelSpec
    """The best trial, as a challenger."""
    best: Trial
    trials: tuple[Trial, ...]
    seen_until: str | None
    """The first time that the search did not see. Earlier origins must not rank `spec`."""


def tune(
    job: Job,
    spec: ModelSpec,
    data: Panel | Table,
    *,
    trials: int,
    seconds: float | None,
    on_trial: Callable[[Trial], None] | None = None,
) -> Tuning:
    """Stops after `trials`, or starts none once `seconds` have passed. The first always runs."""
    if spec.model not in SPACES:
        raise InputError(f"{spec.name!r} has nothing to tune. Choose from: {', '.join(SPACES)}.")
    deadline = time.monotonic() + (math.inf if seconds is None else seconds)
    data = _tuning_data(spec.backtest or job.backtest, data)
    job = job.model_copy(update={"backtest": Backtest()})
    sign = -1 if job.metric in HIGHER_IS_BETTER else 1
    done: list[Trial] = []

    def evaluate(params: Mapping[str, Any]) -> float:
        done.append(_trial(len(done), job, _with(spec, params), data))
        if on_trial:
            on_trial(done[-1])
        return sign * done[-1].score

    evaluate({})
    study = _study(job.seed)
    while len(done) < trials and time.monotonic() < deadline:
        asked = study.ask()
        loss = evaluate({name: _draw(asked, name, r) for name, r in SPACES[spec.model].items()})
        study.tell(asked, math.inf if math.isnan(loss) else loss)
    best = done[int(np.nanargmin([sign * trial.score for trial in done]))]
    searched = {k: v for k, v in best.params.items() if best.number and k in SPACES[spec.model]}
    name = spec.name.removesuffix(_SUFFIX) + _SUFFIX
    changes = {"name": name, "params": spec.params | searched, "tuned": True, "export": None}
    tuned = spec.model_copy(update=changes)
    return Tuning(tuned, best, tuple(done), _end_of(data) if isinstance(data, Panel) else None)


def _tuning_data(ranking: Backtest, data: Panel | Table) -> Panel | Table:
    """Timed data up to the first origin that is scored, or a table's tuning rows."""
    if isinstance(data, Table):
        return data.take(np.flatnonzero(tuning_rows(data)))
    if ranking.protocol(timed=True) != "rolling":
        raise InputError(
            f"Tuning needs origins earlier than those that are scored, and `method: "
            f"{ranking.method}` leaves none. Remove it to tune on a rolling backtest."
        )
    data = sample_of(data, ranking.series) if data.is_large else data
    return data.known_at(int(Origins.of(FeatureContext.of(data), ranking).scored[0]))


def _end_of(panel: Panel) -> str:
    """The earliest among the series, like the first origin of a leaderboard's rows."""
    return str(panel.stamps(np.arange(len(panel.series)), np.array(panel.end)).min().isoformat())


def _trial(number: int, job: Job, spec: ModelSpec, data: Panel | Table) -> Trial:
    started = time.perf_counter()
    try:
        plan = make_plan(job, (spec,), data)
    except InputError as error:
        raise InputError(
            f"Tuning may use only data that the leaderboard does not score, and that is not "
            f"enough. {error}"
        ) from None
    (result,) = plan.run().results
    if number == 0 and job.metric not in result.metrics:
        cause = result.error or f"its {job.metric} is undefined on the tuning data"
        raise NightcastError(f"{spec.name!r} cannot be tuned: {cause}")
    score = result.metrics.get(job.metric, math.nan)
    return Trial(number, spec.document()["params"], score, time.perf_counter() - started)


def _with(spec: ModelSpec, params: Mapping[str, Any]) -> ModelSpec:
    """Not yet marked as tuned, and under no protocol of its own."""
    changes = {"params": {**spec.params, **params}, "tuned": False, "backtest": None}
    return spec.model_copy(update=changes)


def _study(seed: int) -> "optuna.Study":
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS)
    return optuna.create_study(sampler=sampler)


def _draw(trial: "optuna.Trial", name: str, bounds: Dimension) -> float | str:
    if isinstance(bounds, tuple):
        return trial.suggest_categorical(name, bounds)
    if isinstance(bounds.low, int) and isinstance(bounds.high, int):
        return trial.suggest_int(name, bounds.low, bounds.high, log=bounds.log)
    return float(f"{trial.suggest_float(name, bounds.low, bounds.high, log=bounds.log):.3g}")
