"""Series that vanished, lost actuals or changed their past since the last good data.

Such a series is forecast from its last good data and named, until the change has persisted.
"""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from nightcast.arrays import Flags, Ints, Times
from nightcast.data.align import values_at, with_series_from
from nightcast.data.panel import Panel
from nightcast.data.timeline.ends import Spans
from nightcast.errors import listed
from nightcast.monitoring.units import RESCALED, changed_units, dates_of, differs, median_ratio
from nightcast.numerals import number
from nightcast.run_result import Alert

MOST_LOST = 0.1
"""The share of its actuals that a series or a table may lose from one night to the next."""
_WEEK = np.timedelta64(7, "D")


@dataclass(frozen=True, eq=False)
class SeriesChanges:
    """Flags of the series of `good`."""

    new: Panel
    good: Panel
    vanished: Flags
    shortened: Flags
    rescaled: Flags

    @classmethod
    def of(cls, new: Panel, good: Panel) -> "SeriesChanges":
        rows = new.rows_of(good.series)
        now, before = _arrived(new), _arrived(good)
        lost = now[rows] < (1 - MOST_LOST) * (before - _aged_out(new, good))
        lost |= new.last_actuals()[rows] < good.last_actuals()
        same_steps = values_at(new, new.target, good.series, good.times[:, : good.end])
        rescaled = np.zeros(len(rows), bool)
        with warnings.catch_warnings(action="ignore"):  # An empty median is NaN, which passes.
            for row in np.flatnonzero((np.abs(same_steps - good.target) > 0).any(axis=1)):
                rescaled[row] = differs(median_ratio(same_steps[row], good.target[row]), RESCALED)
        kept = good.active & (rows >= 0)
        return cls(
            new,
            good,
            good.active & (rows < 0) & (before > 0),
            kept & lost & ~rescaled,
            kept & rescaled,
        )

    def faults(self) -> Iterator[Alert]:
        """Changes in so many series that the feed itself is at fault."""
        new, good = self.new, self.good
        if is_widespread(self.vanished | self.shortened, good):
            if self.vanished.any():
                extent = f"{self.vanished.sum():,} series are gone: {self._names(self.vanished)}"
            elif new.last_actual < good.last_actual:
                ends = (panel.format_time(panel.last_actual) for panel in (new, good))
                extent = "it ends at {}, and had reached {}".format(*ends)
            else:
                counts = (panel.counts.sum() for panel in (new, good))
                extent = "{:,} actuals, from {:,}".format(*counts)
            cut = self._named(self.vanished | self.shortened)
            dates = dates_after(new) if new.last_actual < good.last_actual else self._lost_dates()
            yield Alert("truncated", f"The data looks truncated: {extent}.", None, cut, dates)
        elif is_widespread(self.rescaled, good):
            names = self._named(self.rescaled)
            now, before = (values_at(p, p.target, names, new.times[:1]) for p in (new, good))
            with warnings.catch_warnings(action="ignore"):
                factor = median_ratio(now, before)
            where = f" in {len(names):,} series" if len(good.series) > 1 else ""
            evidence = f"its past is {number(factor)} times what it was{where}"
            dates = dates_of(good, ~np.isnan(good.target) & self.rescaled[:, None])
            yield changed_units(None, evidence, names, dates)

    def restore(self, since: Mapping[str, str]) -> tuple[Panel, dict[str, str], list[Alert]]:
        """Tonight's data with the changed series restored; since when each has been; and alerts.

        `since` gives the last actual's time on the night that each series was first restored.
        """
        new, good = self.new, self.good
        first = np.array([since.get(name, new.last_actual) for name in good.series], "M8[us]")
        persists = has_persisted(first, new.last_actual, new)
        # Where series share their end, one has ended as it would with its old rows still there.
        ended = persists if len(new.times) > 1 else is_behind(good.last_actuals(), new)
        vanished = self.vanished & ~ended
        shortened, rescaled = self.shortened & ~persists, self.rescaled & ~persists
        restored = vanished | shortened | rescaled
        if restored.any():
            blanked = np.isin(new.series, list(compress(good.series, rescaled)))[:, None]
            new = replace(new, target=np.where(blanked, np.nan, new.target))
            new = with_series_from(new, good, list(compress(good.series, restored)))
        until = "Forecast from the last good data until"
        findings = {
            f"Missing from tonight's data: {{}}. {until} they count as ended.": vanished,
            f"Actuals were lost in {{}}. {until} that has lasted.": shortened,
            f"The past was rescaled in {{}}. {until} that has lasted.": rescaled,
            "Ended, and no longer forecast: {}.": self.vanished & ended
            | good.active & np.isin(good.series, list(new.ended)),
        }
        alerts = [
            Alert("series", text.format(self._names(flags)), series=self._named(flags))
            for text, flags in findings.items()
            if flags.any()
        ]
        return new, {good.series[i]: str(first[i]) for i in np.flatnonzero(restored)}, alerts

    def _names(self, flags: Flags) -> str:
        return listed(self._named(flags), "series")

    def _named(self, flags: Flags) -> tuple[str, ...]:
        return tuple(compress(self.good.series, flags))

    def _lost_dates(self) -> str:
        new, good = self.new, self.good
        now = values_at(new, new.target, good.series, good.times[:, : good.end])
        return dates_of(good, np.isnan(now) & ~np.isnan(good.target))


def dates_after(panel: Panel) -> str:
    return f"after {panel.format_time(panel.last_actual)}"


def _arrived(panel: Panel) -> Ints:
    """[series]: its actuals, excluded ones too."""
    excluded = [panel.excluded.get(name, (0, ""))[0] for name in panel.series]
    return np.asarray(panel.counts + excluded)


def _aged_out(new: Panel, good: Panel) -> Ints:
    """[series]: the first steps that it lost because the export drops as many as it gains."""
    earlier, later = new.grid.floor(np.array([good.origins.max(), new.origins.max()]))
    advance = max(later - earlier, 0)
    lengths = new.lengths[new.rows_of(good.series)]
    moved = np.maximum(good.lengths + advance - lengths, 0)
    # Where zeros have no rows, a series starts with a sale, so the zeros up to its next one go too.
    shift = good.lengths.max() + advance - new.lengths.max()
    if new.inferred.get("absent") != "zero" or (good.archive and not 0 < shift <= 2 * advance):
        return np.asarray(np.minimum(moved, advance))
    ages = good.end - np.arange(good.end)
    is_lost = (ages <= good.lengths.max() - advance) & (ages > lengths[:, None] - advance)
    has_lost_sales = (is_lost & (np.abs(good.target) > 0)).any(axis=1)
    return np.asarray(np.where(has_lost_sales, np.minimum(moved, advance), moved))


def is_widespread(flags: Flags, panel: Panel) -> bool:
    """Whether the flagged series are all there are, or over two and over a third of them."""
    count, total = flags.sum(), panel.active.sum()
    return bool(count and (count >= total or count > max(2, total / 3)))


def has_persisted(first: Times, last: Times | np.datetime64, panel: Panel) -> Flags:
    """Whether actuals from `first` to `last` span more than a week, and three steps or more."""
    return np.asarray(last - first >= max(_WEEK, panel.grid.step * 15 // 8))


def is_behind(last_actuals: Times, panel: Panel) -> Flags:
    """The series with those last actuals that would count as ended in `panel`."""
    grid = panel.grid
    lasts = grid.floor(np.append(last_actuals, panel.last_actual))
    return Spans(lasts, lasts).stale(grid, panel.horizon)[:-1]
