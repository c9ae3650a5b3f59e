"""Forecast the groups of `forecast.totals` themselves, and reconcile the series with them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from nightcast.arrays import Flags, Floats, Ints
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.data.panel import Panel
from nightcast.features.context import FeatureContext
from nightcast.models.pipeline import Pipeline
from nightcast.totals.groups import Groups
from nightcast.totals.reconciliation import ErrorCovariance, MinTrace

MODELS = ("ets", "theta")
"""The mean of these forecasts the groups, whatever model forecasts the series. They are cheap."""
_RECENT_STEPS = 8
_PRIOR_WEIGHTS = np.array([1.0, 1.0, 2.0])
"""Of bottom-up, of MinT with shrinkage and of structural scaling."""
_SHARPNESS = 10
"""On four origins, a method that erred 3.5% more than another gets half its weight."""
_LEAST_WEIGHT = 0.05


@dataclass(frozen=True, eq=False)
class Hierarchy:
    groups: Groups
    context: FeatureContext
    """Of the panel of the groups' sums."""
    active: Flags
    """[series]: those that have begun and not ended, and so count."""

    @classmethod
    def of(cls, panel: Panel, job: Job) -> "Hierarchy | None":
        """None for a job without totals, and where sums of actuals would mean nothing."""
        is_additive = job.data.kind == "amount" and len(panel.times) == 1
        if not (job.forecast.totals and is_additive and len(panel.series) > 1):
            return None
        if job.data.direction:  # Reconciling could move a series against its column.
            return None
        groups = Groups.of(panel.attributes, len(panel.series), job.forecast.totals)
        active = panel.active & ~np.isnan(panel.target).all(axis=1)
        context = FeatureContext.of(_summed(panel, groups, active), job.data.country)
        return cls(groups, context, active)

    def fit(self, origin: int, seed: int) -> list[Pipeline]:
        past = self.context.known_at(origin)
        return [Pipeline(ModelSpec(name=name, model=name), seed).fit(past) for name in MODELS]

    def predict(self, models: list[Pipeline], origins: Ints) -> Floats:
        """[group, origin, step]."""
        context = self.context.known_at(origins[-1])
        return np.asarray(np.mean([model.predict(context, origins) for model in models], axis=0))

    def reconciler(
        self, totals: Floats, series: Floats, actuals: Floats, origins: Ints
    ) -> MinTrace | None:
        """From earlier means of the groups and the series. None where bottom-up did far better.

        Each half of the origins is reconciled with what the other half taught.
        """
        members, panel = self.groups.members, self.context.panel
        actuals = np.where(self.active[:, None, None], actuals, np.nan)
        errors = np.concatenate([panel.target[:, panel.steps(origins)] - totals, actuals - series])
        floor = np.where(np.nanmin(actuals, axis=(1, 2), initial=0) < 0, -np.inf, 0)[:, None]

        def fitted(at: Ints) -> tuple[ErrorCovariance, ...]:
            found = ErrorCovariance.fit(members, errors[:, at].reshape(len(errors), -1))
            return found, found.structural()

        def losses(taught: Ints, judged: Ints) -> Floats:
            """[method, group + series], on the actuals that are present."""
            actual, own, summed = (
                v[:, judged].reshape(len(v), -1) for v in (actuals, series, totals)
            )
            means = [c.reconcile(summed, own, floor, 1.0 * self.active) for c in fitted(taught)]
            missed = np.nan_to_num(actual - np.array([own, *means]))
            return np.array([np.abs(np.vstack([members @ m, m])).sum(axis=1) for m in missed])

        if not len(every := np.arange(len(origins))):
            return None
        even, odd = every[::2], every[1::2] if len(every) > 1 else every
        weights = _weights(losses(even, odd) + losses(odd, even), len(totals), len(origins))[1:]
        return MinTrace(fitted(every), weights) if weights.sum() > _LEAST_WEIGHT else None


def _weights(losses: Floats, groups: int, origins: int) -> Floats:
    """[method], from their relative errors, with the groups and the series counting equally."""
    logs = np.log(losses + 1e-3 * losses.mean(axis=0) + 1e-300)
    loss = (logs[:, :groups].mean(axis=1) + logs[:, groups:].mean(axis=1)) / 2
    return np.asarray(softmax(np.log(_PRIOR_WEIGHTS) - _SHARPNESS * np.sqrt(origins) * loss))


def _summed(panel: Panel, groups: Groups, active: Flags) -> Panel:
    """A series' gap counts as its recent mean, so that it does not look like a fall in the sum."""
    members = groups.members.multiply(1.0 * active[None]).tocsr()
    history, columns = (
        FeatureContext.of(replace(panel, known={}, observed={})).target,
        np.arange(panel.end),
    )
    series, column = np.nonzero(np.isnan(panel.target))
    filled = panel.target.copy()
    recent = history.mean(series, columns[column], _RECENT_STEPS)
    filled[series, column] = np.where(np.isnan(recent), history.memory(series, column), recent)
    has_actual = members @ (1.0 * ~np.isnan(panel.target)) > 0

    def mean_of(values: Floats) -> Floats:
        if len(values) == 1:
            return values
        counts = members @ (1.0 * ~np.isnan(values))
        return np.asarray(members @ np.nan_to_num(values) / np.where(counts > 0, counts, np.nan))

    known = {n: v for n, v in panel.known.items() if n not in panel.categories or len(v) == 1}
    return replace(
        panel,
        series=groups.names,
        target=np.where(has_actual, members @ np.nan_to_num(filled), np.nan),
        known={name: mean_of(values) for name, values in known.items()},
        observed={},
        attributes={},
        ended=frozenset(),
        parts=(),
    )
