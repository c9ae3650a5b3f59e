"""Write the rows of a timed source into a panel's steps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from nightcast.arrays import Flags, Floats, Ints, Times
from nightcast.data.grid import length_of, local
from nightcast.data.issuing import issue_times
from nightcast.data.join.by_keys import matches
from nightcast.data.join.timed_rows import TimedRows
from nightcast.data.panel import Panel, one_row_if_equal, pick
from nightcast.data.parsing.columns import Column
from nightcast.io.read_log import Counted, ReadLog

_NEVER = np.datetime64("9999-01-01", "us")


@dataclass(frozen=True, eq=False)
class Match:
    """Pairs of a source's row and a step. Series that get the same rows form a group."""

    timed: TimedRows
    groups: Ints
    """[series], or one for all of them."""
    pairs: pd.DataFrame
    """`row`, `group` and `column`; with issue times, only those that could have been used."""
    too_late: pd.DataFrame | None = None
    """The pairs left out because they were issued after the forecast of their step."""

    @classmethod
    def of(cls, panel: Panel, timed: TimedRows, now: np.datetime64 | None, log: ReadLog) -> "Match":
        """Steps of the horizon without an issue in time take one up to `now`; without it, any."""
        return cls.by_keys(panel, timed, keys_in(timed, panel.series, panel.attributes, log), now)

    @classmethod
    def by_keys(
        cls, panel: Panel, timed: TimedRows, keys: Ints, now: np.datetime64 | None
    ) -> "Match":
        timed = timed.with_keys(keys)
        if len(panel.times) > 1:
            groups = series = np.arange(len(keys))
        else:
            _, series, groups = np.unique(keys, return_index=True, return_inverse=True)
        steps = np.unique(panel.times)
        rows, positions = _covered_steps(panel, timed, steps)
        pairs = pd.DataFrame({"row": rows, "step": positions, "key": timed.rows.series[rows]})
        pairs = pairs.merge(pd.DataFrame({"key": keys[series], "group": range(len(series))}))
        pairs["column"] = panel.columns_of(series[pairs["group"]], steps[pairs["step"]])
        pairs = pairs[pairs["column"] >= 0]
        groups = groups if len(series) > 1 else groups[:1]
        if timed.issued is None:
            return cls(timed, groups, pairs)
        now = np.datetime64(panel.delivery.now) if panel.delivery else now
        issued, columns = timed.issued[pairs["row"]], pairs["column"].to_numpy()
        in_time = issued <= pick(issue_times(panel), series[pairs["group"]], columns)
        is_tonight = columns >= panel.end + panel.gap
        usable = in_time | is_tonight & (issued <= (_NEVER if now is None else now))
        order = np.lexsort((issued, in_time))
        return cls(timed, groups, pairs.iloc[order[usable[order]]], pairs[~usable])

    def values(self, name: str, width: int) -> Floats:
        """[1 or series, column]: the latest value of each time, combined within each step."""
        column, rows = self.timed.rows.inputs[name], self.pairs["row"].to_numpy()
        cells = self.pairs["group"].to_numpy() * width + self.pairs["column"].to_numpy()
        times, values = self.timed.rows.times[rows], column.values[rows]
        found = pd.DataFrame({"cell": cells, "time": times, "value": values})
        found = found[~np.isnan(values) & (self.pairs["column"].to_numpy() < width)]
        if self.timed.source.is_future:  # It is on the grid already.
            combined = found.set_index("cell")["value"]
        else:
            found = found.drop_duplicates(["cell", "time"], keep="last").sort_values("time")
            how = self.timed.source.join.aggregate if column.labels is None else "last"
            combined = found.groupby("cell")["value"].agg(how)
        table = np.full((self.groups.max() + 1, width), np.nan)
        table.ravel()[combined.index] = combined
        return table[self.groups]

    def reaches(self, first_column: int) -> bool:
        return bool((self.pairs["column"] >= first_column).any())


def joined(panel: Panel, match: Match, log: ReadLog, is_update: bool = False) -> Panel:
    """A source fills the horizon and blank steps. One with issue times replaces all it can.

    From its first step on, recorded values are not used even where it has none, as no forecast
    could have had them. An update of a fitted model's data erases nothing.
    """
    arrays, categories = dict(panel.inputs), dict(panel.categories)
    for name in match.timed.rows.inputs:
        old = arrays[name]
        new = match.values(name, old.shape[1])
        is_new = ~np.isnan(new)
        if match.timed.issued is None and not is_update:
            is_new = is_new & (np.isnan(old) | (np.arange(old.shape[1]) >= panel.end))
        elif not is_update:
            is_new = np.maximum.accumulate(is_new, axis=1)
            _count_recorded(~is_new & ~np.isnan(old), panel.end, name, match, log)
        if (labels := match.timed.rows.inputs[name].labels) is not None:
            new = np.where(is_new, new, np.nan)
            columns = np.tile(np.arange(new.shape[1]), len(new))
            coded = Column(new.ravel(), labels).recoded(categories.get(name, ()), columns)
            new, categories[name] = coded.values.reshape(new.shape), coded.labels or ()
        values = np.where(is_new, new, old)
        arrays[name] = one_row_if_equal(values) if name in panel.known else values
        if not match.timed.source.is_future:
            _count_blanks(panel, np.isnan(values), name, match, log)
    return replace(
        panel,
        known={name: arrays[name] for name in panel.known},
        observed={name: arrays[name] for name in panel.observed},
        categories=categories,
    )


def note_match(match: Match, panel: Panel, log: ReadLog) -> None:
    """Steps before a group's first actual do not count, as only some partitions have them."""
    timed, title = match.timed, match.timed.source.raw.title
    groups = np.broadcast_to(match.groups, len(panel.series))
    starts = pd.Series(panel.end - panel.lengths).groupby(groups).min().to_numpy()
    pairs = match.pairs[match.pairs["column"] >= starts[match.pairs["group"]]]
    used = pairs.drop_duplicates(["group", "column"])
    times = pairs.assign(time=timed.rows.times[pairs["row"]])
    is_combined = len(times.drop_duplicates(["group", "time"])) > len(used)
    source = timed.source
    how = f"On {', '.join([*source.settings.time, *source.keys])}, for {', '.join(source.columns)}."
    combined = f" Rows within a step are combined by {source.join.aggregate}."
    if timed.longer_step:
        how, combined = f"{how} Each row holds for its whole period of {timed.longer_step}.", ""
    issues = " Each step takes the latest issue that its forecast could have had."
    describe = partial(_describe_match, how, combined, issues * (timed.issued is not None))
    steps = used["column"].unique() - panel.end
    log.note(f"Steps matched with {title}", (steps, is_combined), describe, how)
    if (late := match.too_late) is not None:
        late = late[late["column"] >= starts[late["group"]]]
        what = f"Values of {title} issued after the forecast of their step, unused"
        log.note(what, timed.rows.sources[late["row"].unique()], partial(_count_distinct, ""), how)


def _describe_match(
    how: str, combined: str, issues: str, found: list[tuple[Ints, bool]]
) -> Counted:
    steps, are_combined = zip(*found, strict=True)
    return _count_distinct(how + combined * any(are_combined) + issues, steps)


def _count_distinct(detail: str, found: Sequence[Ints]) -> Counted:
    return len(np.unique(np.concatenate(found))), detail


def _count_recorded(kept: Flags, end: int, name: str, match: Match, log: ReadLog) -> None:
    log.note(
        f"Steps with {name!r} as recorded, before {match.timed.source.raw.title} has an issue",
        np.flatnonzero(kept.any(axis=0)) - end,
        partial(_count_distinct, "Backtest scores on them are flattered."),
    )


def _count_blanks(panel: Panel, blank: Flags, name: str, match: Match, log: ReadLog) -> None:
    series, columns = np.nonzero(blank[:, : panel.end] & ~np.isnan(panel.target))
    if len(columns):
        times = pick(panel.times, series, columns)
        first, last = panel.format_time(times.min()), panel.format_time(times.max())
        what = f"Actuals without a value of {name!r} in {match.timed.source.raw.title}"
        log.note(what, (len(columns), first, last), _describe_blanks)


def _describe_blanks(found: list[tuple[int, str, str]]) -> Counted:
    counts, firsts, lasts = zip(*found, strict=True)
    return sum(counts), f"The first is {min(firsts)} and the last {max(lasts)}."


def keys_in(
    timed: TimedRows, series: Sequence[str], attributes: Mapping[str, Sequence[str]], log: ReadLog
) -> Ints:
    """[series]: the position of each one's key among the source's, or -1."""
    source = timed.source
    if not source.keys:
        return np.zeros(len(series), int)
    labels = zip(*(attributes.get(key, ()) for key in source.keys), strict=False)
    wanted = series if source.is_future else ["/".join(own) for own in labels]
    return matches(source, wanted, timed.rows.names, log)


def _covered_steps(panel: Panel, timed: TimedRows, steps: Times) -> tuple[Ints, Ints]:
    """Rows, each with the position of a step that it falls in or holds for."""
    grid, times = panel.grid, timed.rows.times
    starts = grid.period_start(grid.floor(steps))
    if (frequency := timed.longer_step) is None:
        begin = grid.period_start(grid.period(times))
        end = begin + np.timedelta64(1, "us")
    elif (own := timed.periods) is None:
        begin, end = times, times + length_of(frequency)
    else:
        dates = times.astype("datetime64[D]").astype("datetime64[us]")
        begin, end = (own.period_start(own.period(dates) + shift) for shift in (0, 1))
        starts = np.maximum.accumulate(local(starts, grid.zone))
    first = np.searchsorted(starts, begin)
    counts = np.searchsorted(starts, end) - first
    rows = np.repeat(np.arange(len(times)), counts)
    return rows, first[rows] + np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
