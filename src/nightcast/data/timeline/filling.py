"""Write the rows of one partition of series into a panel, with its joins, zeros and exclusions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nightcast.arrays import Floats, Ints
from nightcast.config.data import Data
from nightcast.data.archive import archived
from nightcast.data.exclusions import with_flags_observed, without_excluded
from nightcast.data.join.by_keys import with_constants
from nightcast.data.join.by_time import Match, joined, note_match
from nightcast.data.join.timed_rows import TimedRows
from nightcast.data.known import count_blanks
from nightcast.data.panel import Panel
from nightcast.data.timeline.cutoff import Cutoff
from nightcast.data.timeline.rows import Rows
from nightcast.data.timeline.window import Window, blank_panel, with_zeros, write_rows
from nightcast.data.validation import refuse_joined_leaks
from nightcast.io.read_log import ReadLog
from nightcast.io.scratch import Scratch

FirstSeen = Mapping[str, tuple[int, str]]
"""By label, the step at which it first appears, counted from the origin, and what ranks it within
that step: its series, or the label itself in a joined column."""


@dataclass(frozen=True, eq=False)
class FilledPartition:
    """A panel, and what has to be known of its whole history once that is archived."""

    panel: Panel
    reached_by: frozenset[str]
    """Which of `source`, `future` and `join` have a row for its horizon."""
    actuals: tuple[pd.Timestamp, ...]
    """The times of the first and the last, if it has any."""
    labels: Mapping[str, FirstSeen]
    blanks: Mapping[str, Ints] | None = None
    """`count_blanks` of each known column, in a large job."""

    def archived(self, steps: int, scratch: Scratch) -> "FilledPartition":
        panel = self.panel
        blanks = {name: count_blanks(values, panel) for name, values in panel.known.items()}
        recent = archived(panel, steps, scratch.folder.path) if panel.end > steps else panel
        return replace(self, panel=recent, blanks=blanks)


@dataclass(frozen=True, eq=False)
class GriddedRows:
    """At most one row for each series and step, with all else that goes into their panel."""

    rows: Rows
    cutoff: Cutoff
    attributes: Mapping[str, tuple[str, ...]]
    ended: frozenset[str]
    joins: Sequence[tuple[TimedRows, Ints]]
    """Each with the position of every series' key among its own."""
    constants: Sequence[str]
    """The columns of sources without a time."""
    settings: Data

    def split(self, groups: list[Ints]) -> Iterator["GriddedRows"]:
        """The groups hold each series once, in ascending order."""
        if len(groups) == 1:
            yield self
            return
        group_of = np.empty(len(self.rows.names), np.min_scalar_type(len(groups)))
        position = np.empty(len(self.rows.names), np.int32)
        for number, series in enumerate(groups):
            group_of[series], position[series] = number, np.arange(len(series))
        numbers = group_of[self.rows.series]
        stops = np.bincount(numbers, minlength=len(groups)).cumsum()
        for series, own in zip(
            groups, np.split(numbers.argsort(kind="stable"), stops), strict=False
        ):
            rows, names = self.rows.take(own), _at(self.rows.names, series)
            yield replace(
                self,
                rows=replace(rows, names=names, series=position[rows.series]),
                attributes={name: _at(labels, series) for name, labels in self.attributes.items()},
                ended=self.ended.intersection(names),
                joins=[(timed, keys[series]) for timed, keys in self.joins],
            )

    def fill(self, window: Window, log: ReadLog) -> FilledPartition:
        columns = window.columns(self.rows.series, self.rows.times)
        panel = write_rows(self._blank_panel(window, log), self.rows, columns)
        first_delivered = panel.end + panel.gap
        reached_by = {"source"} if (columns >= first_delivered).any() else set()
        for timed, keys in self.joins:
            is_future = timed.source.is_future
            match = Match.by_keys(panel, timed, keys, self.cutoff.as_of)
            if not is_future:
                note_match(match, panel, log)
            panel = joined(panel, match, log)
            if not is_future:
                refuse_joined_leaks(panel, timed.source.columns, self.settings, log)
            if match.reaches(first_delivered):
                reached_by.add("future" if is_future else "join")
        panel = with_constants(panel, self.constants, log)
        until = self.cutoff.last_actual if self.cutoff.delivery else None
        panel = _with_absent_steps(panel, self.rows, columns, until, log)
        panel = without_excluded(panel, self.settings, log)
        labels = {
            name: _first_seen(panel, panel.inputs[name], own, name in self.rows.inputs)
            for name, own in panel.categories.items()
        }
        return FilledPartition(panel, frozenset(reached_by), _first_and_last_actual(panel), labels)

    def _blank_panel(self, window: Window, log: ReadLog) -> Panel:
        settings = with_flags_observed(self.settings)
        observed = [name for name in settings.inputs if name not in settings.known]
        return replace(
            blank_panel(window, self.cutoff.grid, self.rows.names, list(settings.known), observed),
            parts=settings.parts,
            delivery=self.cutoff.delivery,
            attributes=self.attributes,
            ended=self.ended,
            inferred=dict(log.inferred),
        )


def _at(labels: Sequence[str], positions: Ints) -> tuple[str, ...]:
    return tuple(labels[position] for position in positions)


def _first_and_last_actual(panel: Panel) -> tuple[pd.Timestamp, ...]:
    present = ~np.isnan(panel.target)
    if not len(series := np.flatnonzero(present.any(axis=1))):
        return ()
    firsts, lasts = present.argmax(axis=1), panel.end - 1 - present[:, ::-1].argmax(axis=1)
    return panel.stamps(series, firsts[series]).min(), panel.stamps(series, lasts[series]).max()


def _first_seen(panel: Panel, codes: Floats, labels: Sequence[str], by_series: bool) -> FirstSeen:
    """Steps before a series' first actual do not count, as only some partitions have them.

    A label that is seen only there, or that a join has replaced everywhere, comes after all others.
    """
    found, start, width = {label: (panel.horizon, label) for label in labels}, 0, 1
    firsts = panel.end - panel.lengths[:, None]
    unseen = np.append(np.ones(len(labels), bool), False)
    while unseen.any() and start < codes.shape[1]:  # Most labels appear in the first few steps.
        steps = np.nan_to_num(codes[:, start : start + width], nan=-1).astype(np.int32)
        cells = np.where(start + np.arange(steps.shape[1]) >= firsts, steps, -1).T.ravel()
        for cell, code in pd.Series(cells)[unseen[cells]].drop_duplicates().items():
            column, row = divmod(cell, len(firsts))
            rank = panel.series[row] if by_series else labels[code]
            found[labels[code]], unseen[code] = (start + column - panel.end, rank), False
        start, width = start + width, 2 * width
    return found


def _with_absent_steps(
    panel: Panel, rows: Rows, columns: Ints, until: np.datetime64 | None, log: ReadLog
) -> Panel:
    """Counts the steps without an actual, and fills them, up to `until`, if they mean zero."""
    present, grid = ~np.isnan(panel.target), panel.grid
    starts = np.where(present.any(axis=1), present.argmax(axis=1), panel.end)
    if log.inferred["absent"] == "zero":
        panel, count = with_zeros(panel, rows, columns, starts, until)
        remedy = "`data.absent: missing` leaves them out."
        log.count("Steps without a row, read as zero", count, remedy)
        present = ~np.isnan(panel.target)
    stops = np.where(panel.active, panel.end, panel.end - np.argmax(present[:, ::-1], axis=1))
    log.count(
        "Steps without an actual",
        (stops - starts).sum() - np.count_nonzero(present),
        "They are neither learned from nor scored. "
        "If no row means no demand, set `data.absent: zero`.",
    )
    if grid.open_steps:
        log.count_once(
            "Steps of the week that never occur, and are not forecast",
            grid.per_week - len(grid.open_steps),
        )
    return panel
