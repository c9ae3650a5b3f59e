"""A model spec as something that fits and predicts, under the rules that hold for every model."""

from typing import Self

import numpy as np

from nightcast.arrays import Flags, Floats, Ints
from nightcast.config.model import FeatureSet, ModelSpec
from nightcast.data.panel import Panel
from nightcast.data.table import Table
from nightcast.features.context import FeatureContext
from nightcast.features.design import known_columns, table_design
from nightcast.models.bounds import floor_at_zero, was_negative
from nightcast.models.catalog import instantiate, kind_of, settings_of
from nightcast.models.closures import Closure, closed_steps, find_closures, mask_closed
from nightcast.models.contract import Findings, HasKnots, Model, findings_of
from nightcast.models.naive import SeasonalNaive
from nightcast.models.parts import SumOfParts

FALLBACK = "naive (fallback)"
"""The `model` of a published row whose series was too short to learn."""


class Pipeline:
    """Point forecasts of a panel.

    Closed steps are zero, a series that is too short gets the naive forecast, and nothing is
    negative unless its series has been.
    """

    def __init__(self, spec: ModelSpec, seed: int) -> None:
        self.spec = spec
        self.seed = seed

    def fit(self, context: FeatureContext) -> Self:
        self.short_ = too_short(context.panel) & (not kind_of(self.spec, True).pooled)
        self.closures_: list[Closure] = []
        if not (self.short_.all() or self.spec.parts or kind_of(self.spec, True).as_published):
            columns = known_columns(context, self.spec.features)
            self.closures_ = list(find_closures(context.panel, columns))
        self.model_ = SeasonalNaive() if self.short_.all() else self._model()
        self.model_.fit(mask_closed(context, self.closures_))
        return self

    def predict(self, context: FeatureContext, origins: Ints) -> Floats:
        """[series, origin, step]."""
        return point_of(self.knots(context, origins))

    def knots(self, context: FeatureContext, origins: Ints) -> Floats:
        """[series, origin, step, level]: the model's own quantiles, or its point as one level."""
        model, masked = self.model_, mask_closed(context, self.closures_)
        if isinstance(model, HasKnots):
            forecast = model.knots(masked, origins)
        else:
            forecast = model.predict(masked, origins)[..., None]
        forecast = np.where(self._is_open(context, origins)[..., None], forecast, 0.0)
        if self.short_.any():
            naive = SeasonalNaive().predict(context, origins)[..., None]
            forecast = np.where(self.short_[:, None, None, None], naive, forecast)
        return floor_at_zero(forecast, was_negative(context, origins)[..., None])

    def findings(self) -> Findings:
        return findings_of(self.model_)

    def _is_open(self, context: FeatureContext, origins: Ints) -> Flags:
        return ~closed_steps(context.panel, self.closures_)[:, context.panel.steps(origins)]

    def _model(self) -> Model:
        if self.spec.parts:
            return SumOfParts(Pipeline(self.spec.model_copy(update={"parts": False}), self.seed))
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


def point_of(knots: Floats) -> Floats:
    """From what `Pipeline.knots` gives."""
    return knots[..., knots.shape[-1] // 2]


def shortest_history(panel: Panel) -> int:
    """The fewest actuals that a model learns a series from."""
    return max(min(panel.seasons[0], 24) + panel.horizon, 8)


def too_short(panel: Panel) -> Flags:
    """[series]: those that a fit on `panel` leaves to the fallback."""
    short: Flags = (~np.isnan(panel.target)).sum(axis=1) < shortest_history(panel)
    return short
