"""A model spec as something that fits and predicts, under the rules that hold for every model."""

from typing import Self

import numpy as np

from nightcast.arrays import Flags, Floats, Ints
from nightcast.config.model import FeatureSet, ModelSpec
from nightcast.data.panel import Panel
from nightcast.data.table import Table
from nightcast.features.cleaning import cleaned
from nightcast.features.context import FeatureContext
from nightcast.features.design import known_columns, table_design
from nightcast.features.launches import launch_columns
from nightcast.models.adjusted import Adjusted
from nightcast.models.bounds import floor_at_zero, was_negative
from nightcast.models.catalog import instantiate, is_shareable, kind_of, settings_of
from nightcast.models.closures import (
    Closure,
    closed_steps,
    find_closures,
    mask_closed,
    upheld_closures,
)
from nightcast.models.contract import (
    Findings,
    Model,
    findings_of,
    knots_of,
    model_for_series,
    point_of,
)
from nightcast.models.naive import SeasonalNaive
from nightcast.models.parts import SumOfParts

FALLBACK = "naive (fallback)"
"""The `model` of a published row whose series was too short to learn."""


class Pipeline:
    """Point forecasts of a panel.

    Outliers and the zeros before a launch are gaps, closed steps are zero, a series that is too
    short gets the naive forecast, and nothing is negative unless its series has been.
    """

    def __init__(self, spec: ModelSpec, seed: int) -> None:
        self.spec = spec
        self.seed = seed

    @property
    def is_shareable(self) -> bool:
        return is_shareable(self.spec)

    def fit(self, context: FeatureContext, shared: "Pipeline | None" = None) -> Self:
        """`shared` is the same spec, fitted on other series of the job up to the same origin.

        Where it `is_shareable`, its model is kept, and only what belongs to each series is learned.
        """
        if shared and not (self.is_shareable and shared.has_learned_):
            shared = None
        self.end_ = context.panel.end
        context = self._cleaned(context)
        short = too_short(context.panel)
        self.has_learned_: bool = not short.all()
        self.short_ = short & (not kind_of(self.spec, True).pooled)
        self.closures_: list[Closure] = []
        if not (self.short_.all() or self.spec.parts or kind_of(self.spec, True).as_published):
            columns = known_columns(context, self.spec.features)
            self.closures_ = list(find_closures(context.panel, columns))
            if shared:  # Its model never saw those steps, and few series cannot show a closure.
                upheld = upheld_closures(context.panel, shared.closures_)
                self.closures_ = list(dict.fromkeys([*self.closures_, *upheld]))
        context = mask_closed(context, self.closures_)
        if self.short_.all():
            self.model_: Model = SeasonalNaive()
        elif shared:
            self.model_ = model_for_series(shared.model_, context)
        else:
            self.model_ = self._model().fit(context)
        return self

    def predict(self, context: FeatureContext, origins: Ints) -> Floats:
        """[series, origin, step]."""
        return point_of(self.knots(context, origins))

    def knots(self, context: FeatureContext, origins: Ints) -> Floats:
        """[series, origin, step, level]: the model's own quantiles, or its point as one level."""
        past = self._cleaned(context)
        forecast = knots_of(self.model_, mask_closed(past, self.closures_), origins)
        forecast = np.where(self._is_open(context, origins)[..., None], forecast, 0.0)
        if self.short_.any():
            naive = SeasonalNaive().predict(past, origins)[..., None]
            forecast = np.where(self.short_[:, None, None, None], naive, forecast)
        if self._infers and not kind_of(self.spec, True).pooled:
            forecast = _naive_after_launch(forecast, context, origins, self.end_)
        return floor_at_zero(forecast, was_negative(context, origins)[..., None])

    def findings(self) -> Findings:
        return findings_of(self.model_)

    @property
    def _infers(self) -> bool:
        """A baseline, and a model with only the features that the job gives it, are left as is."""
        return self.spec.features.defaults and not kind_of(self.spec, True).as_published

    def _cleaned(self, context: FeatureContext) -> FeatureContext:
        return cleaned(context, min(self.end_, context.panel.end)) if self._infers else context

    def _is_open(self, context: FeatureContext, origins: Ints) -> Flags:
        return ~closed_steps(context.panel, self.closures_)[:, context.panel.steps(origins)]

    def _model(self) -> Model:
        if self.spec.parts:
            return SumOfParts(Pipeline(self.spec.model_copy(update={"parts": False}), self.seed))
        if self.spec.model == "naive":
            return self._plain_model()
        return Adjusted(self._plain_model(), self.spec.features, self._infers)

    def _plain_model(self) -> Model:
        model: Model = instantiate(self.spec, self.seed, timed=True)
        if (features := settings_of(self.spec, timed=True)[1]) is None:
            return model
        # Imported here, as a job of models that read the history themselves needs no scikit-learn.
        from nightcast.models.direct import Direct
        from nightcast.models.regression import Regression

        return Direct(Regression(model, features), kind_of(self.spec, True).max_rows, self.seed)


class TablePipeline:
    """Point predictions of a plain table's rows."""

    def __init__(self, spec: ModelSpec, seed: int) -> None:
        self.spec = spec
        self.seed = seed

    def fit(self, table: Table) -> Self:
        from nightcast.models.regression import Regression

        table = table.take(np.flatnonzero(~np.isnan(table.target)))
        features = settings_of(self.spec, timed=False)[1] or FeatureSet()
        self.regression_ = Regression(instantiate(self.spec, self.seed, timed=False), features)
        self.regression_.fit(table_design(table, features), table.target)
        self.was_negative_ = bool(table.target.min() < 0)
        return self

    def predict(self, table: Table, clip: bool = True) -> Floats:
        predictions = self.regression_.predict(table_design(table, self.regression_.features))
        return floor_at_zero(predictions, self.was_negative_ or not clip)

    def findings(self) -> Findings:
        return self.regression_.findings()


def _naive_after_launch(knots: Floats, context: FeatureContext, origins: Ints, end: int) -> Floats:
    """A fit that ended at `end` knows nothing of a series that was not yet seen to be launched."""
    launches = launch_columns(context.target, np.append(end, origins))
    is_new = (launches[:, 1:] > 0) & (launches[:, :1] == 0)
    if not is_new.any():
        return knots
    before_first_sale = context.target.largest[:, 1:] == 0
    since = context.with_target(np.where(before_first_sale, np.nan, context.panel.target))
    naive = SeasonalNaive().predict(since, origins)
    return np.where(is_new[:, :, None, None], naive[..., None], knots)


def shortest_history(panel: Panel) -> int:
    """The fewest actuals that a model learns a series from."""
    return max(min(panel.seasons[0], 24) + panel.horizon, 8)


def too_short(panel: Panel) -> Flags:
    """[series]: those that a fit on `panel` leaves to the fallback."""
    short: Flags = (~np.isnan(panel.target)).sum(axis=1) < shortest_history(panel)
    return short
