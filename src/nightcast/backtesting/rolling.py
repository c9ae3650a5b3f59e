"""The rolling-origin backtest of a panel."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np
import pandas as pd

from nightcast.arrays import Flags, Floats, Ints
from nightcast.backtesting.as_issued import predict_as_issued, steps_without_values, with_flattery
from nightcast.backtesting.calibration import Calibration
from nightcast.backtesting.metrics import rms_change, seasonal_change
from nightcast.backtesting.origins import Origins
from nightcast.backtesting.plan import BacktestPlan, Fold, FoldResult, first_error
from nightcast.backtesting.result import BacktestResult, Method, ModelResult
from nightcast.backtesting.series_state import CalibrationData, SeriesState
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
from nightcast.models.new_series import forecast_new_series, has_relatives, is_new, most_new
from nightcast.models.pipeline import Pipeline
from nightcast.models.usual_values import UsualValues
from nightcast.totals.dependence import Dependence
from nightcast.totals.hierarchy import Hierarchy

MemberFolds = dict[str, list[FoldResult]]
MemberForecasts = dict[str, Floats]
"""`Pipeline.knots` at all origins. Both are by the member's name."""


@dataclass(frozen=True, eq=False)
class Refit:
    """A fit at the first of `origins`, on the series in `group`."""

    origins: Ints
    group: slice


class RollingPlan(BacktestPlan):
    context: FeatureContext
    reconciles = True
    """Whether it has all series, and so their totals."""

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
        self._data_by_origin: dict[int, CalibrationData] = {}
        self.hierarchy = Hierarchy.of(context.panel, job) if self.reconciles else None
        index = context.index(origins.columns)
        started = context.target.count(index.series, index.origin) > 0
        delivered = context.panel.delivered(origins.columns)
        actuals = np.where(delivered, context.panel.target[index.series, index.column], np.nan)
        self.actuals = np.where(started, actuals, np.nan)
        self.is_scored = ~np.isnan((actuals if scores_new else self.actuals)[:, origins.warm_up :])
        series, block, step = np.nonzero(self.is_scored)
        past = context.panel.target[:, : origins.scored[0]]
        self.rows = scored_rows(context, origins.scored, (series, block, step), past)
        self.method = Method(f"Rolling-origin backtest: {self._describe(origins, self.rows)}")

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
        if error := self._error(spec, done):
            return ModelResult(spec, self.method, error=error)
        members = self.member_forecasts(spec, done)
        calibration = self._calibration_for_refit(spec, members, self.origins.tonight)
        model, split = self._last_fit(self._by_member(spec, done), calibration)
        result = self.scored(
            spec,
            self._folds_of(spec, done),
            self._distribution(spec, members),
            calibration=calibration,
            model=model,
            split=split,
            by_origin=lambda: self.by_origin(spec, self.member_forecasts(spec, done)),
        )
        if spec.model == "ensemble":
            return replace(result, findings=weights_table(calibration.members, calibration.weights))
        return result

    def calibrate(self) -> Calibration:
        """Runs only the folds whose errors calibrate the next forecast."""
        first = self.origins.columns[self.origins.before(self.origins.tonight)][0]
        done = self.run_folds([fold for fold in self.folds() if fold.split.origins[-1] >= first])
        self._raise_on(first_error(done))
        members = self.member_forecasts(self.specs[0], done)
        return self._calibration_for_refit(self.specs[0], members, self.origins.tonight)

    def _distribution(self, spec: ModelSpec, members: MemberForecasts) -> Distribution:
        """Of `rows`, which are by series first. Each origin's are by series and step."""
        order = np.argsort(np.nonzero(self.is_scored.swapaxes(0, 1))[1], kind="stable")
        parts = [own for *_, own in self._published(spec, members)]
        return Distribution.concatenate(parts).take(order)

    def _published(
        self, spec: ModelSpec, members: MemberForecasts
    ) -> Iterator[tuple[int, Calibration, Distribution]]:
        """For each scored origin: its position, its calibration, and its scored rows' forecast.

        Weights and widths are learned anew at every origin, and the rest at each refit.
        """
        warm_up, reconciler = self.origins.warm_up, None
        for at in range(warm_up, len(self.origins.columns)):
            calibration = self._calibration(spec, members, at)
            if self.hierarchy and (at == warm_up or self.origins.is_refit(at)):
                reconciler = self._with_totals(calibration, members, at).reconciler
            found = self._applied(calibration, members, slice(at, at + 1), self._state(at))
            if self.hierarchy:
                calibration = replace(calibration, reconciler=reconciler)
                found = calibration.reconciled(found, self._totals[:, at], self.hierarchy)
            found = self._with_new_series(found, self.origins.columns[at])
            yield at, calibration, found.take(self.is_scored[:, at - warm_up].ravel())

    def _with_new_series(self, found: Distribution, origin: int) -> Distribution:
        """One origin's forecast, in which new series are forecast from the others."""
        counts = self.context.target.counts[:, origin]
        if not has_relatives(self.context.panel, self.job) or counts.min() > most_new(
            self.context.panel
        ):
            return found
        panel = self.context.panel.known_at(origin)
        flags = is_new(panel, self.job)
        rows, new = np.flatnonzero(panel.active & ~flags), np.flatnonzero(flags)
        if not (len(new) and len(rows)):
            return found
        steps = np.flatnonzero(self.context.panel.delivered(np.array([origin]))[0])
        positions = np.arange(len(found)).reshape(len(panel.series), -1)
        others = found.take(positions[rows][:, steps].ravel())
        if usual := UsualValues.of(panel, self.job):
            own = usual.forecast_new(self.job, usual.removed(others, rows, steps), rows, steps, new)
        else:
            own = forecast_new_series(panel, self.job, others, rows, steps, new)
        positions[np.ix_(new, steps)] = len(found) + np.arange(len(own)).reshape(len(new), -1)
        return Distribution.concatenate([found, own]).take(positions.ravel())

    def by_origin(
        self, spec: ModelSpec, members: MemberForecasts
    ) -> Iterator[tuple[Forecast, Floats]]:
        attributes = attributes_of(self.context.panel)
        for at, calibration, distribution in self._published(spec, members):
            if len(rows := self.rows[self.rows["block"] == at - self.origins.warm_up]):
                index = rows[["series", "origin", "time"]].astype({"series": str})
                index, labels = index.reset_index(drop=True), np.full(len(rows), spec.name)
                dependence = self._with_totals(calibration, members, at).dependence
                forecast = Forecast(self.job, index, distribution, labels, attributes, dependence)
                yield forecast, rows["actual"].to_numpy()

    def _calibration(self, spec: ModelSpec, members: MemberForecasts, at: int) -> Calibration:
        """For the origin at that position, from the errors of earlier origins only."""
        window = self.origins.before(at)
        priors = Ensemble.of(spec).priors(self._known_at(at))
        earlier = [members[member.name][:, window] for member, _ in priors]
        return Calibration.fit(earlier, self.actuals[:, window], self._data(at), self.job, priors)

    def _applied(
        self, calibration: Calibration, members: MemberForecasts, at: slice, state: SeriesState
    ) -> Distribution:
        forecasts = [members[member.name][:, at] for member in calibration.members]
        return calibration.apply(forecasts, state, self.job)

    def _state(self, at: int) -> SeriesState:
        return self._data(at).now

    def _data(self, at: int) -> CalibrationData:
        if at not in self._data_by_origin:
            origins = self.origins.columns[self.origins.before(at)]
            end = self._known_at(at).panel.end
            self._data_by_origin[at] = CalibrationData.of(self.context, end, origins, self.job)
        return self._data_by_origin[at]

    def _known_at(self, at: int) -> FeatureContext:
        return self.context.known_at(np.append(self.origins.columns, self.origins.pending)[at])

    def _calibration_for_refit(
        self, spec: ModelSpec, members: MemberForecasts, at: int
    ) -> Calibration:
        return self._with_totals(self._calibration(spec, members, at), members, at)

    def _with_totals(
        self, calibration: Calibration, members: MemberForecasts, at: int
    ) -> Calibration:
        """With the errors' dependence and the reconciliation, from the same earlier origins."""
        window = self.origins.before(at)
        actuals = self.actuals[:, window]
        earlier = self._applied(calibration, members, window, self._data(at).earlier)
        dependence = Dependence.fit(earlier, actuals, self.context.panel.attributes)
        if self.hierarchy is None:
            return replace(calibration, dependence=dependence)
        reconciler = self.hierarchy.reconciler(self._totals[:, window], earlier, actuals)
        return replace(calibration, dependence=dependence, reconciler=reconciler)

    @cached_property
    def _totals(self) -> Floats:
        """[group, origin, step]: the groups' own forecasts, which all models share."""
        hierarchy = cast(Hierarchy, self.hierarchy)
        forecasts = [
            hierarchy.predict(hierarchy.fit(origins[0], self.job.seed), origins)
            for origins in self.origins.refits()
        ]
        return np.concatenate(forecasts, axis=1)

    def _members(self, spec: ModelSpec) -> list[ModelSpec]:
        """Those of any scored origin or of tonight. A default ensemble's change as data grows."""
        ensemble, origins = Ensemble.of(spec), range(self.origins.warm_up, self.origins.tonight + 1)
        if not ensemble.is_default:
            return list(ensemble.members)
        held = (member for at in origins for member, _ in ensemble.priors(self._known_at(at)))
        return list({member.name: member for member in held}.values())

    def _by_member(self, spec: ModelSpec, done: Sequence[FoldResult]) -> MemberFolds:
        keys = [fold.fold.spec.key for fold in done]
        wanted = {member.name: member.key for member in self._members(spec)}
        return {
            name: [fold for fold, key in zip(done, keys, strict=True) if key == own]
            for name, own in wanted.items()
        }

    def _folds_of(self, spec: ModelSpec, done: Sequence[FoldResult]) -> list[FoldResult]:
        return [fold for folds in self._by_member(spec, done).values() for fold in folds]

    def _error(self, spec: ModelSpec, done: Sequence[FoldResult]) -> str | None:
        return first_error(self._folds_of(spec, done))

    def _describe(self, origins: Origins, rows: pd.DataFrame) -> str:
        panel, count = self.context.panel, len(origins.scored)
        gap = f" after a gap of {panel.gap}" * bool(panel.gap)
        return (
            f"{count} origin{'s' * (count > 1)}, horizon {panel.horizon - panel.gap}{gap}, "
            f"refit every {origins.refit_every}, {len(rows):,} rows scored"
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
