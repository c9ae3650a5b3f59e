"""From the members' forecasts at every origin to what each origin would have published."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import cast

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.backtesting.as_issued import predict_as_issued
from nightcast.backtesting.calibration import Calibration
from nightcast.backtesting.origins import Origins
from nightcast.backtesting.series_state import CalibrationData, SeriesState
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.data.remembered import HorizonValues
from nightcast.features.context import FeatureContext
from nightcast.models.distribution import Distribution
from nightcast.models.ensemble import Ensemble
from nightcast.models.new_series import forecast_new_series, has_relatives, is_new, most_new
from nightcast.models.usual_values import UsualValues
from nightcast.totals.dependence import Dependence
from nightcast.totals.hierarchy import Hierarchy, forecast_groups

MemberForecasts = dict[str, Floats]
"""`Pipeline.knots` at all origins, by the member's name."""


@dataclass(frozen=True, eq=False)
class Calibrator:
    """Each origin learns only from the errors of earlier ones. `at` is a position in `origins`."""

    job: Job
    context: FeatureContext
    origins: Origins
    actuals: Floats
    """[series, origin, step]."""
    remembered: Mapping[int, HorizonValues]
    _data_by_origin: dict[int, CalibrationData] = field(default_factory=dict)

    @cached_property
    def hierarchy(self) -> Hierarchy | None:
        return Hierarchy.of(self.context.panel, self.job)

    def published(
        self, spec: ModelSpec, members: MemberForecasts
    ) -> Iterator[tuple[int, Calibration, Distribution]]:
        """For each scored origin: its position, its calibration, and its [series, step] forecast.

        Weights and widths are learned anew at every origin, and the rest at each refit.
        """
        warm_up, reconciler = self.origins.warm_up, None
        for at in range(warm_up, len(self.origins.columns)):
            calibration = self.calibration(spec, members, at)
            if self.hierarchy and (at == warm_up or self.origins.is_refit(at)):
                reconciler = self.with_totals(calibration, members, at).reconciler
            found = self._applied(calibration, members, slice(at, at + 1), self._data(at).now)
            if self.hierarchy:
                calibration = replace(calibration, reconciler=reconciler)
                found = calibration.reconciled(found, self._totals[:, at], self.hierarchy)
            yield at, calibration, self._with_new_series(found, self.origins.columns[at])

    def calibration(self, spec: ModelSpec, members: MemberForecasts, at: int) -> Calibration:
        window = self.origins.before(at)
        priors = Ensemble.of(spec).priors(self.context.known_at(self.origins.column(at)))
        earlier = [members[member.name][:, window] for member, _ in priors]
        return Calibration.fit(earlier, self.actuals[:, window], self._data(at), self.job, priors)

    def for_tonight(self, spec: ModelSpec, members: MemberForecasts) -> Calibration:
        at = self.origins.tonight
        return self.with_totals(self.calibration(spec, members, at), members, at)

    def with_totals(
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

    def _applied(
        self, calibration: Calibration, members: MemberForecasts, at: slice, state: SeriesState
    ) -> Distribution:
        forecasts = [members[member.name][:, at] for member in calibration.members]
        return calibration.apply(forecasts, state, self.job)

    def _with_new_series(self, found: Distribution, origin: int) -> Distribution:
        """One origin's forecast, in which new series are forecast from the others."""
        whole, counts = self.context.panel, self.context.target.counts[:, origin]
        if not has_relatives(whole, self.job) or counts.min() > most_new(whole):
            return found
        panel = whole.known_at(origin)
        flags = is_new(panel, self.job)
        rows, new = np.flatnonzero(panel.active & ~flags), np.flatnonzero(flags)
        if not (len(new) and len(rows)):
            return found
        steps = np.flatnonzero(whole.delivered(np.array([origin]))[0])
        positions = np.arange(len(found)).reshape(len(panel.series), -1)
        others = found.take(positions[rows][:, steps].ravel())
        if usual := UsualValues.of(panel, self.job):
            own = usual.forecast_new(self.job, usual.removed(others, rows, steps), rows, steps, new)
        else:
            own = forecast_new_series(panel, self.job, others, rows, steps, new)
        positions[np.ix_(new, steps)] = len(found) + np.arange(len(own)).reshape(len(new), -1)
        return Distribution.concatenate([found, own]).take(positions.ravel())

    def _data(self, at: int) -> CalibrationData:
        if at not in self._data_by_origin:
            origins, end = self.origins.columns[self.origins.before(at)], self.origins.column(at)
            self._data_by_origin[at] = CalibrationData.of(self.context, end, origins, self.job)
        return self._data_by_origin[at]

    @cached_property
    def _totals(self) -> Floats:
        """[group, origin, step]: the groups' own forecasts, which all models share."""
        hierarchy, refits = cast(Hierarchy, self.hierarchy), self.origins.refits()
        return backtest_groups(hierarchy, refits, self.remembered, self.job.seed)


def backtest_groups(
    hierarchy: Hierarchy, refits: list[Ints], remembered: Mapping[int, HorizonValues], seed: int
) -> Floats:
    """[group, origin, step]. `remembered` holds the known values that the series' nights had."""
    known = {origin: hierarchy.of_groups(values) for origin, values in remembered.items()}
    predictors = (partial(forecast_groups, hierarchy.fit(own[0], seed)) for own in refits)
    forecasts = [
        predict_as_issued(predict, hierarchy.context, origins, known)
        for predict, origins in zip(predictors, refits, strict=True)
    ]
    return np.concatenate(forecasts, axis=1)
