"""Fit the models side by side, one task per fold, and rank them."""

import logging
from collections import Counter

from prefect.task_runners import ThreadPoolTaskRunner
from prefect.utilities.annotations import quote

from nightcast.backtesting.cache import BacktestCache
from nightcast.backtesting.plan import BacktestPlan, Fold, FoldResult
from nightcast.backtesting.result import BacktestResult
from nightcast.errors import NightcastError
from nightcast.tasks.cluster import FoldRunner, fold_runner
from nightcast.tasks.stage import stage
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
def train(fold: Fold, run_fold: FoldRunner) -> FoldResult:
    return run_fold(fold)


def _train_all(plan: BacktestPlan, folds: list[Fold]) -> list[FoldResult]:
    left, done = Counter(fold.spec.name for fold in folds), []
    with fold_runner(plan) as (run_fold, slots), ThreadPoolTaskRunner[FoldResult](slots) as runner:
        futures = [
            runner.submit(
                train.with_options(task_run_name=f"train-{_escaped(fold.spec.name)}"),
                {"fold": quote(fold), "run_fold": run_fold},
            )
            for fold in folds
        ]
        for fold, future in zip(folds, futures, strict=True):
            done.append(future.result())
            left[fold.spec.name] -= 1
            if not left[fold.spec.name]:
                log.info("  %s done", fold.spec.name)
    return done


def _escaped(name: str) -> str:
    """Prefect reads a run's name as a template."""
    return name.replace("{", "{{").replace("}", "}}")
