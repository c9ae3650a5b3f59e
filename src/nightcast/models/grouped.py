"""Series split into groups, each with its own fit of a model."""

from collections.abc import Sequence

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.features.basis import Basis
from nightcast.models.contract import Findings, Fitted, contributions_of, findings_of


def groups_of(basis: Basis, size: int | None) -> list[slice]:
    count = len(basis.panel.series)
    if size is None or size >= count:
        return [slice(None)]
    return [slice(first, first + size) for first in range(0, count, size)]


class Grouped:
    def __init__(self, fits: Sequence[tuple[slice, Fitted]]) -> None:
        self.fits = sorted(fits, key=lambda fit: fit[0].start or 0)

    def predict(self, basis: Basis, origins: Ints) -> Floats:
        return np.concatenate([fit.predict(basis.take(group), origins) for group, fit in self.fits])

    def contributions(self, basis: Basis, origins: Ints) -> dict[str, Floats]:
        shape = basis.cells(origins).shape
        parts: dict[str, Floats] = {}
        for group, fit in self.fits:
            own = contributions_of(fit, basis.take(group), origins)
            for name, part in own.items():
                parts.setdefault(name, np.zeros(shape))[group] = part
        return parts

    def findings(self) -> Findings:
        """Those of the first group."""
        return findings_of(self.fits[0][1])
