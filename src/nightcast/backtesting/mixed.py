"""Entries of one job under different methods, side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from nightcast.arrays import Floats
from nightcast.backtesting.leaderboard import Leaderboard, Result
from nightcast.backtesting.plan import Attempt, Piece, Plan
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.features.context import FeatureContext


@dataclass(frozen=True, eq=False)
class Routed:
    """A fold of one of the plans."""

    plan: int
    fold: Any


class MixedPlan(Plan):
    """The first of `plans` gives the leaderboard its own method and rows."""

    def __init__(self, job: Job, plans: Sequence[Plan], context: FeatureContext | None) -> None:
        self.job, self.plans, self.context = job, plans, context
        self.specs = tuple(spec for plan in plans for spec in plan.specs)
        self.data, self.method, self.rows = plans[0].data, plans[0].method, plans[0].rows

    def pieces(self) -> list[Piece]:
        return [
            replace(piece, fold=Routed(number, piece.fold))
            for number, plan in enumerate(self.plans)
            for piece in plan.pieces()
        ]

    def fit(self, piece: Piece) -> Any:
        return self.plans[piece.fold.plan].fit(_unrouted(piece))

    def predict(self, model: Any, piece: Piece) -> Floats:
        plan: Plan = self.plans[piece.fold.plan]
        return plan.predict(model, _unrouted(piece))

    def result(self, spec: ModelSpec, attempts: Sequence[Attempt]) -> Result:
        number, plan = next((n, p) for n, p in enumerate(self.plans) if spec in p.specs)
        own = [
            replace(attempt, piece=_unrouted(attempt.piece))
            for attempt in attempts
            if attempt.piece.fold.plan == number
        ]
        is_own_method = plan.job.backtest == self.job.backtest
        return replace(plan.result(spec, own), rows=None if is_own_method else plan.rows)

    def leaderboard(self, attempts: Sequence[Attempt]) -> Leaderboard:
        """Ranked within each method, and honest methods first."""
        ranked = super().leaderboard(attempts)
        place = {spec.name: n for n, plan in enumerate(self.plans) for spec in plan.specs}

        def section(result: Result) -> tuple[bool, bool, int]:
            flatters = result.method.optimistic is not None
            return result.error is not None, flatters, place[result.name]

        return replace(ranked, results=tuple(sorted(ranked.results, key=section)))


def _unrouted(piece: Piece) -> Piece:
    return replace(piece, fold=piece.fold.fold)
