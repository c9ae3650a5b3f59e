"""Fit the models side by side, and rank them."""

import logging
from collections.abc import Sequence
from concurrent.futures import Future

from prefect.utilities.annotations import quote

from nightcast.backtesting.cache import BacktestCache
from nightcast.backtesting.plan import BacktestPlan, Fold, FoldResult
from nightcast.backtesting.result import BacktestResult
from nightcast.errors import NightcastError
from nightcast.tasks.stage import stage
from nightcast.workers import in_order, submitted
from nightcast.workspace.state import JobState

log = logging.getLogger(__name__)


@stage
def backtest(state: JobState, plan: BacktestPlan, fresh: bool) -> BacktestResult:
    cache = BacktestCache(plan, state.workspace.cache / state.job.name / "backtest", fresh)
    reused = ", reusing earlier nights' origins" if cache.reused else ""
    log.info("Backtesting %d models%s", len(plan.specs), reused)
    leaderboard = plan.rank(cache.complete(_train_all(plan, cache.pending)))
    if not leaderboard.finished:
        first = leaderboard.results[0]
        raise NightcastError(f"Every model failed. {first.name}: {first.error}")
    return leaderboard


@stage
def train(name: str, folds: Sequence[Future[FoldResult]]) -> list[FoldResult]:
    """The folds of all models are under way. This task ends with the last of one model's."""
    done = list(in_order(folds, len(folds), f"{name}, fits"))
    log.info("  %s done", name)
    return done


def _train_all(plan: BacktestPlan, folds: list[Fold]) -> list[FoldResult]:
    done = []
    with submitted(BacktestPlan.run_fold, folds, plan.job.compute, plan) as futures:
        for name in dict.fromkeys(fold.spec.name for fold in folds):
            own = [f for fold, f in zip(folds, futures, strict=True) if fold.spec.name == name]
            done += train.with_options(task_run_name=f"train-{_escaped(name)}")(name, quote(own))
    return done


def _escaped(name: str) -> str:
    """Prefect reads a run's name as a template."""
    return name.replace("{", "{{").replace("}", "}}")
