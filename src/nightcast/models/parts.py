"""A target that is a sum, forecast part by part."""

from copy import deepcopy
from dataclasses import replace
from typing import Self

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.features.context import FeatureContext
from nightcast.models.contract import Model


class SumOfParts:
    """A copy of `model` for each of the panel's parts, whose forecasts are added up."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def fit(self, context: FeatureContext) -> Self:
        self.models_ = {
            part: deepcopy(self.model).fit(_with_target(part, context))
            for part in context.panel.parts
        }
        return self

    def predict(self, context: FeatureContext, origins: Ints) -> Floats:
        parts = self.models_.items()
        return np.asarray(sum(m.predict(_with_target(part, context), origins) for part, m in parts))


def _with_target(part: str, context: FeatureContext) -> FeatureContext:
    """`context` with that part as its target. The other parts stay observed columns."""
    values, histories = dict(context.panel.observed), dict(context.observed)
    panel = replace(context.panel, target=values.pop(part), observed=values, parts=())
    return replace(context, panel=panel, target=histories.pop(part), observed=histories)
