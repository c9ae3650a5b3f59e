"""A split of timed data by a calendar rule, such as days 1 to 19 of every month."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nightcast.arrays import Flags, Floats
from nightcast.backtesting.calibration import table_distribution
from nightcast.backtesting.cross_validation import out_of_sample_offsets
from nightcast.backtesting.plan import BacktestPlan, Fold, FoldResult, first_error
from nightcast.backtesting.result import Method, ModelResult
from nightcast.backtesting.rolling import scored_rows
from nightcast.config.backtest import CalendarRule
from nightcast.config.job import Job
from nightcast.config.model import ModelSpec
from nightcast.data.panel import Panel
from nightcast.errors import InputError
from nightcast.features.context import FeatureContext
from nightcast.models.ensemble import members_of
from nightcast.models.pipeline import Pipeline


class CalendarPlan(BacktestPlan):
    """Actuals outside the training steps are blanked, and each model is fitted once on the rest.

    Each blank run is then forecast from its first step. An ensemble weighs its members equally,
    since there are no earlier errors to learn from.
    """

    def __init__(self, job: Job, specs: tuple[ModelSpec, ...], context: FeatureContext) -> None:
        self.job, self.specs, self.context, self.data = job, specs, context, context.panel
        rule, panel = job.backtest, context.panel
        present, train = ~np.isnan(panel.target), _matching(context, rule.train or {})
        test = _matching(context, rule.test or {}) & ~train & present
        for key, steps in ("train", train & present), ("test", test):
            if not steps.any():
                raise InputError(f"The calendar rule leaves no actual to {key} on. Change it.")
        series, column = np.nonzero(test)
        run_starts = np.maximum.accumulate(np.where(train, np.arange(panel.end) + 1, 0), axis=1)
        origin = run_starts[series, column]
        self.origins, block = np.unique(origin, return_inverse=True)
        self.index = series, block, column - origin
        horizon = int((column - origin).max()) + 1
        self.blanked = FeatureContext.of(
            _blanked(panel, train, horizon), job.data.country, job.data.direction
        )
        self.rows = scored_rows(self.blanked, self.origins, self.index, self.blanked.panel.target)
        self.rows["actual"] = panel.target[series, column]
        later = (train & present)[:, column.min() :].any()
        self.method = Method(
            f"Calendar split: trained on {_rule_text(rule.train or {})} "
            f"({np.sum(train & present):,} rows), {len(self.rows):,} rows scored"
            + (f" on {_rule_text(rule.test)}" if rule.test else ""),
            "interpolation" if later else "single split",
        )

    def folds(self) -> list[Fold]:
        members = {m.key: m for spec in self.specs for m in members_of(spec, self.context)}
        return [Fold(member, None, keep_model=True) for member in members.values()]

    def fit(self, fold: Fold) -> Pipeline:
        return Pipeline(fold.spec, self.job.seed).fit(self.blanked)

    def predict(self, model: Pipeline, fold: Fold) -> Floats:
        return model.predict(self.blanked, self.origins)[self.index]

    def result(self, spec: ModelSpec, done: Sequence[FoldResult]) -> ModelResult:
        by_key = {fold.fold.spec.key: fold for fold in done}
        own = [by_key[member.key] for member in members_of(spec, self.context)]
        if error := first_error(own):
            return ModelResult(spec, self.method, error=error)
        forecast = np.mean([fold.forecast for fold in own], axis=0)
        offsets = out_of_sample_offsets(self.rows, forecast)
        distribution = table_distribution(forecast, offsets, self.blanked.panel.target, self.job)
        return self.scored(spec, own, distribution, model=None if own[1:] else own[0].model)


def _matching(context: FeatureContext, rule: CalendarRule) -> Flags:
    """[series, end]: the steps inside all of the rule's ranges."""
    inside = np.ones(context.panel.target.shape, bool)
    for term, (first, last) in rule.items():
        values = context.calendar[term][:, : context.panel.end]
        inside &= (first <= values) & (values <= last)
    return inside


def _blanked(panel: Panel, train: Flags, horizon: int) -> Panel:
    """Only the training steps' actuals and observed columns, under another horizon."""

    def resized(values: np.ndarray) -> np.ndarray:
        # Steps past the data's own horizon are never scored, so any value will do for them.
        return np.pad(values, ((0, 0), (0, horizon)), "edge")[:, : panel.end + horizon]

    return replace(
        panel,
        times=resized(panel.times),
        target=np.where(train, panel.target, np.nan),
        known={name: resized(values) for name, values in panel.known.items()},
        observed={name: np.where(train, values, np.nan) for name, values in panel.observed.items()},
    )


def _rule_text(rule: CalendarRule) -> str:
    return " and ".join(f"{term} {first}–{last}" for term, (first, last) in rule.items())
