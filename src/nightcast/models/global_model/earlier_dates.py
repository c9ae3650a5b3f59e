"""What daily series did on the same date of earlier years and months, beyond their window.

It finds holidays and paydays that no column marks.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.data.panel import pick
from nightcast.features.context import FeatureContext
from nightcast.features.history import value_at
from nightcast.models.decomposition.averages import TINY, median, zero_filled
from nightcast.models.decomposition.windows import Decomposition

SAME_DATE = (365, 730, 1096, 1461)
SAME_WEEKDAY = (364, 728, 1099, 1463)
_MONTHS = 6
_FEWEST_REPEATS = 3
_SIGNIFICANT = 3.0


@dataclass(frozen=True, eq=False)
class EarlierDates:
    """Results are differences on the compressed scale, as [lag, series, origin, step]."""

    context: FeatureContext
    parts: Decomposition

    @cached_property
    def columns(self) -> Ints:
        return self.context.panel.steps(self.parts.origins)

    @cached_property
    def monthly(self) -> Floats:
        """The anomalies of the same day of each earlier month."""
        cells = self.parts.rows[:, None, None], self.columns
        year, month = (pick(self.context.calendar[term], *cells) for term in ("year", "month"))
        months = (12 * (year - 1970) + month - 1).astype(int)
        first = months.min() - _MONTHS
        starts = np.arange(first, months.max() + 1).astype("datetime64[M]").astype("datetime64[D]")
        lags = (starts[months - first] - starts[months - first - k - 1] for k in range(_MONTHS))
        return self.anomalies(*(lag.astype(int) for lag in lags))

    def anomalies(self, *lags: int | Ints) -> Floats:
        """How far a day was from the same weekday of the two weeks on either side."""
        days = np.array([0, -14, -7, 7, 14])
        values = (self._values((self.columns - lag)[..., None] + days) for lag in lags)
        return np.array([v[..., 0] - median(v[..., 1:])[..., 0] for v in values])

    def moves(self, *lags: int) -> Floats:
        """How the level changed from the origin to each step."""
        before = self.parts.origins[:, None, None] + np.arange(-21, 0)
        after = self.columns[..., None] + np.array([-7, 0, 7])
        moves = [median(self._values(after - k)) - median(self._values(before - k)) for k in lags]
        return np.array(moves)[..., 0]

    def _values(self, columns: Ints) -> Floats:
        """[series, origin, step, neighbour], compressed, and NaN from the origin on."""
        parts = self.parts
        columns = np.where(columns < parts.origins[:, None, None], columns, -1)
        values = value_at(self.context.panel.target, parts.rows[:, None, None, None], columns)
        unit = np.where(parts.size > 0, parts.size * parts.knee, np.nan)
        return np.asarray(np.arcsinh(values / unit[..., None]))


def recurring(anomalies: Floats, noise: Floats) -> Floats:
    """The median along the first axis, shrunk to 0 unless it stands out from their scatter."""
    usual = zero_filled(median(anomalies, 0))
    scatter = zero_filled(median(np.abs(anomalies - usual), 0)) + noise / 2
    repeated = (~np.isnan(anomalies)).sum(axis=0) >= _FEWEST_REPEATS
    share = np.clip(1 - (_SIGNIFICANT * scatter) ** 2 / (usual**2 + TINY), 0, 1)
    return np.asarray(repeated * (share * usual)[0])
