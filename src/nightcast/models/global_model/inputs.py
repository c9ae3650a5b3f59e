"""The columns and attributes that a global model reads, fixed at the fit for any other series."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightcast.arrays import Floats
from nightcast.data.panel import Panel
from nightcast.models.decomposition.effects import KnownTerm, select_terms
from nightcast.models.decomposition.groups import forms_groups, static_attributes

_MOST_LABELS = 12


@dataclass(frozen=True, eq=False)
class StaticTerm:
    """An attribute as features, by the text of its labels."""

    name: str
    labels: np.ndarray | None
    """Those of the fit, sorted. None where all were numbers."""
    flagged: Floats
    """The values that get a flag each. Empty where they are too many, and stand as they are."""
    forms_groups: bool

    @classmethod
    def of(cls, panel: Panel, name: str) -> "StaticTerm":
        values, given = panel.static[name], panel.attributes[name]
        is_numeric = np.array_equal(_numbers(given), values, equal_nan=True)
        labels = None if is_numeric else np.setdiff1d(given, [""])
        distinct = np.unique(values)
        flagged = distinct if len(distinct) <= _MOST_LABELS else np.empty(0)
        return cls(name, labels, flagged, forms_groups(values))

    def features(self, panel: Panel) -> Iterator[tuple[str, Floats]]:
        """Each is [series]."""
        values = self._values(panel.attributes[self.name])
        if not len(self.flagged):
            yield f"static_{self.name}", values
        for value in self.flagged:
            yield f"static_{self.name}_{value}", 1.0 * (values == value)

    def _values(self, given: tuple[str, ...]) -> Floats:
        """A label that the fit did not see lies between its neighbours, and has no flag."""
        if self.labels is None:
            return _numbers(given)
        labels = np.array(given)
        codes = np.searchsorted(self.labels, labels) - 0.5 * ~np.isin(labels, self.labels)
        return np.where(labels == "", np.nan, codes)


@dataclass(frozen=True, eq=False)
class GlobalInputs:
    known: tuple[KnownTerm, ...]
    static: tuple[StaticTerm, ...]

    @classmethod
    def of(cls, panel: Panel, columns: list[str]) -> "GlobalInputs":
        static = tuple(StaticTerm.of(panel, name) for name in static_attributes(panel))
        return cls(select_terms(panel, columns), static)


def _numbers(labels: tuple[str, ...]) -> Floats:
    numbers = pd.to_numeric(pd.Series(labels), errors="coerce").to_numpy(float)
    return np.where(np.isfinite(numbers), numbers, np.nan)
