"""The rolling-origin backtest of a panel."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from nightcast.arrays import Flags, Floats, Ints
from nightcast.backtesting.as_issued import predict_as_issued, steps_without_values, with_flattery
from nightcast.backtesting.calibration import Calibration
from nightcast.backtesting.calibrator import Calibrator, MemberForecasts
from nightcast.backtesting.metrics import rms_change, seasonal_change
from nightcast.backtesting.origins import Origins
from nightcast.backtesting.plan import BacktestPlan, Fold, FoldResult, first_error
from nightcast.backtesting.result import BacktestResult, Method, ModelResult
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.data.known import as_observed
from nightcast.data.remembered import RememberedValues
from nightcast.errors import InputError
from nightcast.features.context import FeatureContext
from nightcast.forecast import Forecast, attributes_of
from nightcast.models.distribution import Distribution
from nightcast.models.ensemble import Ensemble, series_groups, weights_table
from nightcast.models.naive import SeasonalNaive
from nightcast.models.new_series import has_relatives
from nightcast.models.pipeline import Pipeline
from nightcast.totals.dependence import Dependence

MemberFolds = dict[str, list[FoldResult]]
"""By the member's name."""


@dataclass(frozen=True, eq=False)
class Refit:
    """A fit at the first of `origins`, on the series in `group`."""

    origins: Ints
    group: slice


class RollingPlan(BacktestPlan):
    context: FeatureContext

    def __init__(
        self,
        job: Job,
        specs: tuple[ModelSpec, ...],
        context: FeatureContext,
        remembered: RememberedValues | None = None,
        most_rows: int | None = None,
    ) -> None:
        # Before its first actual a series is scored only where the job says what it resembles.
        scores_new = has_relatives(context.panel, job)
        origins = Origins.of(context, job.backtest, most_rows)
        self._set_up(job, specs, context, origins, scores_new)
        if self.rows.empty:
            raise InputError("No actual falls in the backtest. Raise `backtest.origins`.")
        self.remembered = remembered.at(context.panel, self.origins.columns) if remembered else {}

    def _set_up(
        self,
        job: Job,
        specs: tuple[ModelSpec, ...],
        context: FeatureContext,
        origins: Origins,
        scores_new: bool,
    ) -> None:
        self.job, self.specs, self.context, self.data = job, specs, context, context.panel
        self.origins = origins
        self.groups = series_groups(len(context.panel.series), job.compute.series_per_group)
        index = context.index(origins.columns)
        started = context.target.count(index.series, index.origin) > 0
        delivered = context.panel.delivered(origins.columns)
        actuals = np.where(delivered, context.panel.target[index.series, index.column], np.nan)
        self.actuals = np.where(started, actuals, np.nan)
        self.is_scored = ~np.isnan((actuals if scores_new else self.actuals)[:, origins.warm_up :])
        series, block, step = np.nonzero(self.is_scored)
        past = context.panel.target[:, : origins.scored[0]]
        self.rows = scored_rows(context, origins.scored, (series, block, step), past)
        self.method = Method(f"Rolling-origin backtest: {self._describe(origins, len(self.rows))}")

    @cached_property
    def calibrator(self) -> Calibrator:
        return Calibrator(self.job, self.context, self.origins, self.actuals, self.remembered)

    def folds(self) -> list[Fold]:
        """A model that is also a member of an ensemble is fitted once."""
        members = {member.key: member for spec in self.specs for member in self._members(spec)}
        refits = self.origins.refits()
        return [
            Fold(member, Refit(origins, group), keep_model=origins is refits[-1])
            for member in members.values()
            for origins in refits
            for group in self.groups
        ]

    def fit(self, fold: Fold) -> Pipeline:
        past = self.context.take(fold.split.group).known_at(fold.split.origins[0])
        return Pipeline(fold.spec, self.job.seed).fit(past)

    def predict(self, model: Pipeline, fold: Fold) -> Floats:
        origins, group = fold.split.origins, fold.split.group
        knots = predict_as_issued(model.knots, self.context, origins, self.remembered, group)
        # As in production, steps that no issue covers get a fit that does without the column.
        for steps, context in self._without_values:
            own = steps[group, np.searchsorted(self.origins.columns, origins)]
            if own.any():
                fit = Pipeline(fold.spec, self.job.seed).fit(
                    context.take(group).known_at(origins[0])
                )
                knots[own] = predict_as_issued(fit.knots, context, origins, self.remembered, group)[
                    own
                ]
        return knots

    @cached_property
    def _without_values(self) -> list[tuple[Flags, FeatureContext]]:
        panel, data = self.context.panel, self.job.data
        if not any(join.issued for join in data.join):
            return []
        return [
            (steps, FeatureContext.of(as_observed(panel, columns), data.country, data.direction))
            for columns, steps in steps_without_values(panel, self.origins.columns).items()
        ]

    def rank(self, done: Sequence[FoldResult]) -> BacktestResult:
        return with_flattery(super().rank(done), self.context, self.remembered)

    def result(self, spec: ModelSpec, done: Sequence[FoldResult]) -> ModelResult:
        if error := first_error(self.folds_of(spec, done)):
            return ModelResult(spec, self.method, error=error)
        members = self.member_forecasts(spec, done)
        calibration = self.calibrator.for_tonight(spec, members)
        model, split = self._last_fit(self._by_member(spec, done), calibration)
        result = self.scored(
            spec,
            self.folds_of(spec, done),
            self.on_rows(own for *_, own in self.calibrator.published(spec, members)),
            calibration=calibration,
            model=model,
            split=split,
            by_origin=lambda: self._by_origin(spec, self.member_forecasts(spec, done)),
        )
        if spec.model == "ensemble":
            return replace(result, findings=weights_table(calibration.members, calibration.weights))
        return result

    def calibrate(self) -> Calibration:
        """Runs only the folds whose errors calibrate the next forecast."""
        first = self.origins.columns[self.origins.before(self.origins.tonight)][0]
        done = self.run_folds([fold for fold in self.folds() if fold.split.origins[-1] >= first])
        self._raise_on(first_error(done))
        spec = self.specs[0]
        return self.calibrator.for_tonight(spec, self.member_forecasts(spec, done))

    def on_rows(self, by_origin: Iterable[Distribution]) -> Distribution:
        """From each scored origin's [series, step] forecast to that of `rows`."""
        is_scored = self.is_scored.swapaxes(0, 1)
        parts = [own.take(kept.ravel()) for own, kept in zip(by_origin, is_scored, strict=True)]
        order = np.argsort(np.nonzero(is_scored)[1], kind="stable")
        return Distribution.concatenate(parts).take(order)

    def _by_origin(
        self, spec: ModelSpec, members: MemberForecasts
    ) -> Iterator[tuple[Forecast, Floats]]:
        attributes = attributes_of(self.context.panel)
        for block, (at, calibration, found) in enumerate(self.calibrator.published(spec, members)):
            if len(rows := self.rows[self.rows["block"] == block]):
                found = found.take(self.is_scored[:, block].ravel())
                dependence = self.calibrator.with_totals(calibration, members, at).dependence
                yield forecast_of_rows(self.job, spec, rows, found, attributes, dependence)

    def _members(self, spec: ModelSpec) -> list[ModelSpec]:
        """Those of any scored origin or of tonight. A default ensemble's change as data grows."""
        ensemble, origins = Ensemble.of(spec), range(self.origins.warm_up, self.origins.tonight + 1)
        if not ensemble.is_default:
            return list(ensemble.members)
        pasts = (self.context.known_at(self.origins.column(at)) for at in origins)
        held = (member for past in pasts for member, _ in ensemble.priors(past))
        return list({member.name: member for member in held}.values())

    def _by_member(self, spec: ModelSpec, done: Sequence[FoldResult]) -> MemberFolds:
        keys = [fold.fold.spec.key for fold in done]
        wanted = {member.name: member.key for member in self._members(spec)}
        return {
            name: [fold for fold, key in zip(done, keys, strict=True) if key == own]
            for name, own in wanted.items()
        }

    def folds_of(self, spec: ModelSpec, done: Sequence[FoldResult]) -> list[FoldResult]:
        return [fold for folds in self._by_member(spec, done).values() for fold in folds]

    def _describe(self, origins: Origins, rows: int) -> str:
        panel, count = self.context.panel, len(origins.scored)
        gap = f" after a gap of {panel.gap}" * bool(panel.gap)
        return (
            f"{count} origin{'s' * (count > 1)}, horizon {panel.horizon - panel.gap}{gap}, "
            f"refit every {origins.refit_every}, {rows:,} rows scored"
        )

    def member_forecasts(self, spec: ModelSpec, done: Sequence[FoldResult]) -> MemberForecasts:
        forecasts = {}
        for name, folds in self._by_member(spec, done).items():
            levels = max(own.forecast.shape[-1] for own in folds)
            forecasts[name] = np.full((*self.actuals.shape, levels), np.nan)
            for own in folds:
                at = np.searchsorted(self.origins.columns, own.fold.split.origins)
                forecasts[name][own.fold.split.group, at] = own.forecast
        return forecasts

    def _last_fit(
        self, by_member: MemberFolds, calibration: Calibration
    ) -> tuple[Ensemble, Refit] | tuple[None, None]:
        """None unless every member has a fit for the same last refit, on every group."""
        kept = [
            [done for done in by_member[member.name] if done.model is not None]
            for member in calibration.members
        ]
        origins = {tuple(done.fold.split.origins) for folds in kept for done in folds}
        if len(origins) != 1 or any(len(folds) != len(self.groups) for folds in kept):
            return None, None
        fits = [
            sorted(((d.fold.split.group, d.model) for d in folds), key=lambda f: f[0].start or 0)
            for folds in kept
        ]
        model = Ensemble(calibration.members).with_fits(fits, calibration.weights)
        return model, Refit(np.array(origins.pop()), slice(None))


def forecast_of_rows(
    job: Job,
    spec: ModelSpec,
    rows: pd.DataFrame,
    distribution: Distribution,
    attributes: pd.DataFrame,
    dependence: Dependence,
) -> tuple[Forecast, Floats]:
    """Of one origin's scored rows, with their actuals."""
    index = rows[["series", "origin", "time"]].reset_index(drop=True)
    labels = np.array([spec.name], object).repeat(len(rows))
    forecast = Forecast(job, index, distribution, labels, attributes, dependence)
    return forecast, rows["actual"].to_numpy()


def scored_rows(
    context: FeatureContext, origins: Ints, at: tuple[Ints, Ints, Ints], past: Floats
) -> pd.DataFrame:
    """`BacktestResult.rows` at those [series, origin, step] positions. `past` scales MASE."""
    panel, (series, block, step) = context.panel, at
    gaps, naive = panel.gaps(origins)[block], SeasonalNaive().predict(context, origins)
    # A series that has not begun gets the mean of the others.
    typical = np.nansum(naive, axis=0) / np.maximum((~np.isnan(naive)).sum(axis=0), 1)
    return pd.DataFrame(
        {
            "series": pd.Categorical.from_codes(series, panel.series),
            "origin": panel.stamps(series, origins[block] + gaps),
            "time": panel.stamps(series, origins[block] + step),
            "step": step - gaps + 1,
            "actual": panel.target[series, origins[block] + step],
            "naive": np.where(np.isnan(naive), typical, naive)[at],
            "scale": seasonal_change(past, panel.seasons[0])[series],
            "rms": rms_change(past)[series],
            "block": block,
        }
    )
