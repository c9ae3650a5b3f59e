"""Rolling means of known columns before the step forecast, for delayed effects such as rain's."""

from collections.abc import Iterator

import numpy as np

from nightcast.arrays import Floats
from nightcast.config.model import FeatureSet
from nightcast.data.panel import Panel
from nightcast.features.context import ForecastIndex
from nightcast.features.history import History


def known_means(
    panel: Panel, index: ForecastIndex, features: FeatureSet
) -> Iterator[tuple[str, Floats]]:
    for name, values in panel.known.items() if features.known_means else ():
        if name in panel.categories or not features.uses(name):
            continue
        history = History.of(values)
        series = index.series if len(values) > 1 else np.zeros_like(index.series)
        for window in features.known_means:
            yield f"{name} mean of {window}", history.mean(series, index.column, window)
