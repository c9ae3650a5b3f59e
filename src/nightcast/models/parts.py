"""A target that is a sum, forecast part by part."""

from copy import deepcopy
from dataclasses import replace
from typing import Self

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.features.basis import Basis
from nightcast.models.contract import Forecaster
from nightcast.models.guarded import Guarded


class SumOfParts:
    """A copy of `model` for each of the panel's parts, whose forecasts are added up."""

    def __init__(self, model: Forecaster) -> None:
        self.model = model

    def fit(self, basis: Basis) -> Self:
        self.models_ = {
            part: Guarded(deepcopy(self.model)).fit(_aimed_at(part, basis))
            for part in basis.panel.parts
        }
        return self

    def predict(self, basis: Basis, origins: Ints) -> Floats:
        return np.asarray(sum(self.contributions(basis, origins).values()))

    def contributions(self, basis: Basis, origins: Ints) -> dict[str, Floats]:
        return {
            part: model.predict(_aimed_at(part, basis), origins)
            for part, model in self.models_.items()
        }


def _aimed_at(part: str, basis: Basis) -> Basis:
    """`basis` with that part as its target. The other parts stay observed columns."""
    values, histories = dict(basis.panel.observed), dict(basis.observed)
    panel = replace(basis.panel, target=values.pop(part), observed=values, parts=())
    return replace(basis, panel=panel, target=histories.pop(part), observed=histories)
