"""Series split into groups, each with its own fit of a model."""

from collections.abc import Sequence

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.features.context import FeatureContext
from nightcast.models.contract import Findings, Fitted, contributions_of, findings_of


def groups_of(context: FeatureContext, size: int | None) -> list[slice]:
    count = len(context.panel.series)
    if size is None or size >= count:
        return [slice(None)]
    return [slice(first, first + size) for first in range(0, count, size)]


class Grouped:
    def __init__(self, fits: Sequence[tuple[slice, Fitted]]) -> None:
        self.fits = sorted(fits, key=lambda fit: fit[0].start or 0)

    def predict(self, context: FeatureContext, origins: Ints) -> Floats:
        return np.concatenate(
            [fit.predict(context.take(group), origins) for group, fit in self.fits]
        )

    def contributions(self, context: FeatureContext, origins: Ints) -> dict[str, Floats]:
        shape = context.index(origins).shape
        parts: dict[str, Floats] = {}
        for group, fit in self.fits:
            own = contributions_of(fit, context.take(group), origins)
            for name, part in own.items():
                parts.setdefault(name, np.zeros(shape))[group] = part
        return parts

    def findings(self) -> Findings:
        """Those of the first group."""
        return findings_of(self.fits[0][1])
