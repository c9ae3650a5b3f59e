"""The series of a panel, and the steps at which each starts and stops."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd

from nightcast.arrays import Ints
from nightcast.config.data import Data
from nightcast.data.grid import Grid
from nightcast.data.timeline.cutoff import Cutoff
from nightcast.data.timeline.ends import Spans, extend_to_as_of, infer_ends
from nightcast.data.timeline.rows import Rows
from nightcast.io.read_log import ReadLog


@dataclass(frozen=True, eq=False)
class Extent:
    names: tuple[str, ...]
    firsts: Ints
    """[series]: the number of the step of its first actual; of the origin, for a new series."""
    lasts: Ints
    """[series]: the number of the last step before its origin."""
    latest: int
    """The last step before the origin where series share one, and else the latest such step."""
    ended: frozenset[str]

    @classmethod
    def of(
        cls,
        rows: Rows,
        future: Rows | None,
        plans: list[Rows],
        cutoff: Cutoff,
        settings: Data,
        log: ReadLog,
    ) -> "Extent":
        """`rows` are those of the series that have an actual, and `plans` those without one."""
        spans, latest = Spans.of(rows.actuals, cutoff.grid), _latest(cutoff)
        planned = _planned(plans, cutoff, latest)
        stale = spans.stale(cutoff.grid, cutoff.horizon, cutoff.last_seen)
        stale &= np.array([name not in planned for name in rows.names], bool)
        ends, may_end = (
            "shared" if cutoff.delivery else settings.ends,
            log.inferred["absent"] == "missing",
        )
        if ends is None and may_end:
            last_rows = _last_rows(rows, future, cutoff) if stale.any() else spans.lasts
            found = np.array([spans.firsts, spans.lasts, stale, last_rows])
            ends = log.consensus.settle("ends", found, infer_ends)
        log.inferred["ends"] = ends or "shared"
        if ends == "own":
            remedy = "`data.ends: shared` treats the earlier ones as ended."
            log.count("Series forecast each from its own end", len(rows.names), remedy)
            extent = cls(
                rows.names, spans.firsts, _extended(spans.lasts, cutoff), latest, frozenset()
            )
            # Where series end apart, a new one has no horizon.
            if not log.consensus.settle("one end", bool((extent.lasts == latest).all()), all):
                return extent
        else:
            ended = list(compress(rows.names, stale & may_end))
            remedy = "`data.ends: own` forecasts each from its own end."
            log.name("Series that ended, and are not forecast", ended, remedy)
            if (origin := cutoff.origin) is not None:
                latest, planned = origin - 1, _planned(plans, cutoff, origin - 1)
            lasts = np.full(len(rows.names), latest)
            extent = cls(rows.names, spans.firsts, lasts, latest, frozenset(ended))
        log.name("New series, forecast from similar ones", new := sorted(planned - set(rows.names)))
        return extent._with_series(new) if new else extent

    @property
    def has_new_series(self) -> bool:
        return bool((self.firsts > self.lasts).any())

    def lengths(self, grid: Grid) -> Ints:
        """[series]: the open steps from its first actual to its origin."""
        if not (grid.open_steps and self.names):
            return np.asarray(self.lasts + 1 - self.firsts)
        numbers = grid.around(int(self.firsts.min()), int(self.lasts.max()), 0)
        return np.searchsorted(numbers, self.lasts, "right") - np.searchsorted(numbers, self.firsts)

    def _with_series(self, new: list[str]) -> "Extent":
        names = tuple(sorted([*self.names, *new]))
        firsts = np.append(self.firsts, self.latest + 1)[pd.Index(self.names).get_indexer(names)]
        return replace(self, names=names, firsts=firsts, lasts=np.full(len(names), self.latest))


def _latest(cutoff: Cutoff) -> int:
    return int(_extended(np.array([cutoff.last_seen]), cutoff)[0])


def _extended(lasts: Ints, cutoff: Cutoff) -> Ints:
    if cutoff.hidden is None:
        return lasts
    return extend_to_as_of(lasts, cutoff.hidden, cutoff.grid, cutoff.horizon)


def _planned(plans: list[Rows], cutoff: Cutoff, last: int) -> set[str]:
    """The series with a row in the horizon that follows step number `last`."""
    numbers = cutoff.grid.around(last, last, cutoff.horizon)
    steps = cutoff.grid.times(numbers[numbers > last][: cutoff.horizon])
    return {name for plan in plans for name in plan.names_where(np.isin(plan.times, steps))}


def _last_rows(rows: Rows, future: Rows | None, cutoff: Cutoff) -> Ints:
    """[series]: the step of its last row. A future without series columns applies to each."""
    lasts = Spans.of(rows, cutoff.grid).lasts
    if future is None:
        return lasts
    own = future if future.names == ("",) else future.among(rows.names)
    return np.asarray(np.maximum(lasts, Spans.of(own, cutoff.grid).lasts))
