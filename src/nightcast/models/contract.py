"""The interface of a model of timed data, and what a model may say about its fit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol, Self, runtime_checkable

import pandas as pd

from nightcast.arrays import Floats, Ints
from nightcast.features.context import FeatureContext


class Model(Protocol):
    """A model of timed data. The constructor stores settings; learned state ends in `_`.

    It uses one thread, is deterministic given its seed, and can be pickled.
    """

    def fit(self, context: FeatureContext) -> Self:
        """Learn from all of `context`, which ends at the refit's origin."""

    def predict(self, context: FeatureContext, origins: Ints) -> Floats:
        """[series, origin, step], for the series of the fit and origins from its end on.

        `context` runs to the last origin, so each origin's forecast must read the target and the
        observed columns only before that origin, and known columns only to the end of its horizon.
        """


@dataclass(frozen=True, eq=False)
class Findings:
    """What a fit learned that a person may want to read. Logged to MLflow and reported."""

    curves: Mapping[str, Floats] = field(default_factory=dict)
    """Series by iteration, such as `cost`."""
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


@runtime_checkable
class HasKnots(Protocol):
    def knots(self, context: FeatureContext, origins: Ints) -> Floats:
        """[series, origin, step, level]: its own quantiles at `LEVELS`. The median is `predict`."""


@runtime_checkable
class HasSeriesState(Protocol):
    def for_series(self, context: FeatureContext) -> Model:
        """A copy for other series, which learns from them only what belongs to each one."""


@runtime_checkable
class HasFindings(Protocol):
    def findings(self) -> Findings: ...


def knots_of(model: Model, context: FeatureContext, origins: Ints) -> Floats:
    """[series, origin, step, level]: the model's own quantiles, or its point as one level."""
    if isinstance(model, HasKnots):
        return model.knots(context, origins)
    return model.predict(context, origins)[..., None]


def model_for_series(model: Model, context: FeatureContext) -> Model:
    """A shareable model that was fitted on other series, for those of `context`."""
    return model.for_series(context) if isinstance(model, HasSeriesState) else model


def point_of(knots: Floats) -> Floats:
    """From what `knots_of` gives."""
    return knots[..., knots.shape[-1] // 2]


def findings_of(model: object) -> Findings:
    return model.findings() if isinstance(model, HasFindings) else Findings()
