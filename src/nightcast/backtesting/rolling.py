"""The rolling-origin backtest of timed data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nightcast.arrays import Floats, Ints
from nightcast.backtesting.leaderboard import Method, Result
from nightcast.backtesting.metrics import seasonal_change
from nightcast.backtesting.origins import Origins
from nightcast.backtesting.plan import Attempt, Piece, Plan, first_error
from nightcast.backtesting.production import Learned, interval_level, members_of
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.errors import InputError
from nightcast.features.context import FeatureContext
from nightcast.models.catalog import build_model
from nightcast.models.contract import Model
from nightcast.models.ensemble import Blend, weights_table
from nightcast.models.grouped import Grouped, groups_of
from nightcast.models.guarded import Guarded, floor
from nightcast.models.naive import SeasonalNaive


@dataclass(frozen=True, eq=False)
class Refit:
    """A fit at the first of `origins`, on the series in `group`."""

    origins: Ints
    group: slice


class RollingPlan(Plan):
    def __init__(self, job: Job, specs: tuple[ModelSpec, ...], context: FeatureContext) -> None:
        self.job, self.specs, self.context = job, specs, context
        self.data = context.panel
        self.origins = Origins.of(context, job.backtest)
        index = context.index(self.origins.columns)
        # A series cannot be forecast, so is not scored, before its first actual.
        started = context.target.count(index.series, index.origin) > 0
        self.actuals = np.where(started, context.panel.target[index.series, index.column], np.nan)
        self.is_scored = ~np.isnan(self.actuals[:, self.origins.warm_up :])
        if not self.is_scored.any():
            raise InputError("No actual falls in the backtest. Raise `backtest.origins`.")
        self.rows = self._rows()
        self.method = Method(
            f"Rolling-origin backtest: {len(self.origins.scored)} origins, horizon "
            f"{context.panel.horizon}, refit every {self.origins.refit_every}, "
            f"{len(self.rows):,} rows scored"
        )

    def pieces(self) -> list[Piece]:
        members = (member for spec in self.specs for member in members_of(spec))
        folds = self.origins.folds()
        return [
            Piece(member, Refit(fold, group), keep_model=fold is folds[-1])
            for member in {member.key: member for member in members}.values()
            for fold in folds
            for group in groups_of(self.context, self.job.compute.series_per_group)
        ]

    def fit(self, piece: Piece) -> Model:
        past = self.context.take(piece.fold.group).known_at(piece.fold.origins[0])
        return Guarded(build_model(piece.spec, self.job.seed)).fit(past)

    def predict(self, model: Model, piece: Piece) -> Floats:
        origins = piece.fold.origins
        return model.predict(self.context.take(piece.fold.group).known_at(origins[-1]), origins)

    def result(self, spec: ModelSpec, attempts: Sequence[Attempt]) -> Result:
        by_member = [
            [attempt for attempt in attempts if attempt.piece.spec.key == member.key]
            for member in members_of(spec)
        ]
        own = [attempt for member in by_member for attempt in member]
        if error := first_error(own):
            return Result(spec, self.method, error=error)
        members = np.array([self._gather(member) for member in by_member])
        level = interval_level(self.context, self.origins.columns)

        def learn(origin: int) -> Learned:
            """From the errors of the origins before this one, and nothing later."""
            window = slice(max(origin - self.origins.window, 0), origin)
            earlier = members[:, :, window], self.actuals[:, window], level[:, window]
            return Learned.of(*earlier, self.job)

        issued = [
            learn(origin).issue(members[:, :, [origin]], level[:, [origin]])
            for origin in range(self.origins.warm_up, len(self.origins.columns))
        ]
        floored = np.maximum(
            np.concatenate(issued, axis=2), floor(self.context, self.origins.scored)
        )
        forecast, lower, upper = floored[:, self.is_scored]
        learned = learn(len(self.origins.columns))
        kept = {tuple(a.piece.fold.origins) for a in own if a.model is not None}
        model = self._last_fit(spec, by_member, learned) if len(kept) == 1 else None
        fold = Refit(np.array(kept.pop()), slice(None)) if model else None
        result = self.scored(
            spec, own, forecast, (lower, upper), learned=learned, model=model, fold=fold
        )
        if spec.model == "ensemble":
            return replace(result, findings=weights_table(members_of(spec), learned.weights))
        return result

    def _last_fit(
        self, spec: ModelSpec, by_member: Sequence[Sequence[Attempt]], learned: Learned
    ) -> Blend | Grouped | None:
        """None unless this run made the last fold's fit of every member, on every group."""
        groups = groups_of(self.context, self.job.compute.series_per_group)
        fits = {}
        for member, attempts in zip(members_of(spec), by_member, strict=True):
            kept = [(a.piece.fold.group, a.model) for a in attempts if a.model is not None]
            if len(kept) != len(groups):
                return None
            fits[member.name] = Grouped(kept)
        return Blend(fits, learned.weights) if spec.model == "ensemble" else fits[spec.name]

    def _gather(self, attempts: Sequence[Attempt]) -> Floats:
        forecasts = np.full(self.actuals.shape, np.nan)
        for attempt in attempts:
            fold = attempt.piece.fold
            at = np.searchsorted(self.origins.columns, fold.origins)
            forecasts[fold.group, at] = attempt.forecast
        return forecasts

    def _rows(self) -> pd.DataFrame:
        panel, origins = self.context.panel, self.origins.scored
        series, block, step = np.nonzero(self.is_scored)
        return pd.DataFrame(
            {
                "series": pd.Categorical.from_codes(series, panel.series),
                "origin": panel.stamps(series, origins[block]),
                "time": panel.stamps(series, origins[block] + step),
                "step": step + 1,
                "actual": panel.target[series, origins[block] + step],
                "naive": SeasonalNaive().predict(self.context, origins)[self.is_scored],
                "scale": seasonal_change(panel.target[:, : origins[0]], panel.seasons[0])[series],
                "block": block,
            }
        )
