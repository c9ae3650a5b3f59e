"""What the reader can choose to look at: the total, a group of series, or one series."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from nightcast.arrays import Floats, Ints
from nightcast.config.job import Job
from nightcast.report.wording import counted, series_noun
from nightcast.totals.groups import TOTAL, group_codes

MOST_SERIES = 1_000
_MOST_GROUPS = 200
_SERIES_AT_ONCE = 5_000
_MOST_FORECASTS = 30_000
"""Series times steps. Each weighs about 60 bytes in the page."""


@dataclass(frozen=True, eq=False)
class Selection:
    name: str
    """As in `totals.csv`, or for a series in `latest.csv`."""
    label: str
    members: Ints
    """Positions in `Selections.series`."""
    by: tuple[str, ...] | None = None
    """The columns that define a group: none for the total. None for a series."""


@dataclass(frozen=True, eq=False)
class Selections:
    series: pd.Index
    shown: Sequence[Selection]
    """The total first, unless there is only one series. Then groups, then series, largest first."""
    averaged: bool
    """Whether series and steps are averaged, and not summed."""
    too_many_groups: Sequence[str] = ()
    """The columns whose groups are left out."""

    @classmethod
    def of(
        cls, job: Job, sizes: pd.Series, attributes: pd.DataFrame, steps: int, wanted: Sequence[str]
    ) -> "Selections":
        """`sizes` is by series. Where not all fit, the `wanted` and then the largest are shown."""
        series, averaged = sizes.index, job.data.kind == "level"
        attributes = attributes.reindex(series).fillna("")
        room = min(MOST_SERIES, max(_MOST_FORECASTS // steps, 1))
        order = np.argsort(-sizes.to_numpy(), kind="stable")
        chosen = order[np.sort(np.argsort(~series[order].isin(wanted), kind="stable")[:room])]
        keys = attributes.filter(job.data.series).iloc[chosen]
        alone = [
            Selection(series[row], _label(keys.columns, values) or series[row], np.array([row]))
            for row, values in zip(chosen, keys.to_numpy(), strict=True)
        ]
        if len(series) == 1:
            return cls(series, alone, averaged)
        everything = f"All {counted(len(series), series_noun(job))}"
        sums, left_out = [Selection(TOTAL, everything, order, ())], []
        for by in dict.fromkeys([*map(tuple, job.forecast.totals), *zip(attributes)]):
            count = len(attributes[list(by)].drop_duplicates()) if by else 1
            if 1 < count < len(series):
                if len(sums) + count <= min(_MOST_GROUPS, room) + 1:
                    sums += _groups(attributes, by, order, sizes.to_numpy())
                else:
                    left_out.append(" and ".join(by))
        return cls(series, [*sums, *alone], averaged, left_out)

    @cached_property
    def positions(self) -> dict[str, int]:
        """Of the series that are shown, by name."""
        return {each.name: at for at, each in enumerate(self.shown) if each.by is None}

    @cached_property
    def members(self) -> sparse.csr_array:
        """[selection, series]: 1 where it belongs."""
        columns = np.concatenate([each.members for each in self.shown])
        starts = np.cumsum([0, *(len(each.members) for each in self.shown)])
        shape = len(self.shown), len(self.series)
        return sparse.csr_array((np.ones(len(columns)), columns, starts), shape)

    def by_step(self, values: Floats, averaged: bool = False) -> Floats:
        """From [series, step] to [selection, step], over the values that are not NaN."""
        return self._combined(*self._sums_and_counts(values), averaged or self.averaged)

    def in_all(self, values: Floats, averaged: bool = False) -> Floats:
        """From [series, step] to [selection]."""
        sums, counts = (each.sum(axis=1) for each in self._sums_and_counts(values))
        return self._combined(sums, counts, averaged or self.averaged)

    def _sums_and_counts(self, values: Floats) -> tuple[Floats, Floats]:
        sums, counts = np.zeros((2, len(self.shown), values.shape[1]))
        for start in range(0, len(values), _SERIES_AT_ONCE):
            rows = slice(start, start + _SERIES_AT_ONCE)
            members, is_blank = self.members[:, rows], np.isnan(values[rows])
            sums += members @ np.where(is_blank, 0, values[rows])
            counts += members @ (1.0 * ~is_blank)
        return sums, counts

    @staticmethod
    def _combined(sums: Floats, counts: Floats, averaged: bool) -> Floats:
        return np.where(counts > 0, sums / np.maximum(counts, 1) if averaged else sums, np.nan)


def _groups(
    attributes: pd.DataFrame, by: tuple[str, ...], order: Ints, sizes: Floats
) -> Iterator[Selection]:
    columns = attributes[list(by)]
    codes, names = group_codes(columns.to_dict("list"), len(columns), by)
    for code in np.argsort(-np.bincount(codes, sizes), kind="stable"):
        members = order[codes[order] == code]
        yield Selection(names[code], _label(by, columns.iloc[members[0]]), members, by)


def _label(columns: Sequence[str], values: Sequence[str]) -> str:
    pairs = zip(columns, values, strict=True)
    return ", ".join(f"{column} {value or '(none)'}" for column, value in pairs)
