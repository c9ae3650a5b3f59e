"""Corrects ETS and Theta as `global` does, with weights that ship with nightcast."""

from functools import cache
from pathlib import Path

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.features.context import FeatureContext
from nightcast.models.distribution import MEDIAN
from nightcast.models.ets import ETS
from nightcast.models.global_model.baseline import Baseline, corrected_knots
from nightcast.models.global_model.features import as_matrix
from nightcast.models.perceptron import Perceptron
from nightcast.models.pretrained.features import network_inputs

WEIGHTS = Path(__file__).with_name("weights.npz")


class Pretrained(ETS):
    """As for `ETS`, a fit only picks the known columns whose effects the baseline holds."""

    def predict(self, context: FeatureContext, origins: Ints) -> Floats:
        return self.knots(context, origins)[..., MEDIAN]

    def knots(self, context: FeatureContext, origins: Ints) -> Floats:
        """[series, origin, step, level], ascending, at `LEVELS`. They are not calibrated."""
        return corrected_knots(context, origins, self.terms_, _errors)


def _errors(baseline: Baseline) -> Floats:
    """[level, series, origin, step]."""
    shape = baseline.forecast.shape
    inputs = as_matrix(np.broadcast_to(values, shape) for values in network_inputs(baseline))
    return np.sort(_network().predict(inputs), axis=1).T.reshape(-1, *shape)


@cache
def _network() -> Perceptron:
    with np.load(WEIGHTS) as stored:
        mean, deviation, *layers = (values.astype(np.float32) for values in stored.values())
    return Perceptron(mean, deviation, layers)
