"""Models of one job under different backtest methods, side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from nightcast.arrays import Floats
from nightcast.backtesting.plan import BacktestPlan, Fold, FoldResult
from nightcast.backtesting.result import BacktestResult, ModelResult
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec


@dataclass(frozen=True, eq=False)
class PlanSplit:
    """A split of one of the plans."""

    plan: int
    split: Any


class MixedPlan(BacktestPlan):
    """The first of `plans` gives the leaderboard its own method and rows."""

    def __init__(self, job: Job, plans: Sequence[BacktestPlan]) -> None:
        self.job, self.plans, self.context = job, plans, plans[0].context
        self.specs = tuple(spec for plan in plans for spec in plan.specs)
        self.data, self.method, self.rows = plans[0].data, plans[0].method, plans[0].rows

    def folds(self) -> list[Fold]:
        return [
            replace(fold, split=PlanSplit(number, fold.split))
            for number, plan in enumerate(self.plans)
            for fold in plan.folds()
        ]

    def fit(self, fold: Fold) -> Any:
        return self.plans[fold.split.plan].fit(_inner(fold))

    def predict(self, model: Any, fold: Fold) -> Floats:
        plan: BacktestPlan = self.plans[fold.split.plan]
        return plan.predict(model, _inner(fold))

    def result(self, spec: ModelSpec, done: Sequence[FoldResult]) -> ModelResult:
        number, plan = next((n, p) for n, p in enumerate(self.plans) if spec in p.specs)
        own = [replace(d, fold=_inner(d.fold)) for d in done if d.fold.split.plan == number]
        is_own_method = plan.job.backtest == self.job.backtest
        return replace(plan.result(spec, own), rows=None if is_own_method else plan.rows)

    def rank(self, done: Sequence[FoldResult]) -> BacktestResult:
        """Within each method, and optimistic methods last."""
        ranked = super().rank(done)
        place = {spec.name: n for n, plan in enumerate(self.plans) for spec in plan.specs}

        def section(result: ModelResult) -> tuple[bool, bool, int]:
            is_optimistic = result.method.optimistic is not None
            return result.error is not None, is_optimistic, place[result.name]

        return replace(ranked, results=tuple(sorted(ranked.results, key=section)))


def _inner(fold: Fold) -> Fold:
    return replace(fold, split=fold.split.split)
