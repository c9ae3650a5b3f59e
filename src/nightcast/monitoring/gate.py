"""The data gate: which data a night uses, and from which origin it forecasts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
import pandas as pd

from nightcast.config.job import Job
from nightcast.data.align import recoded, values_at, with_gap
from nightcast.data.issuing import as_of_time, current_issue, reissued
from nightcast.data.known import describe_missing
from nightcast.data.load import LoadedData
from nightcast.data.panel import Panel
from nightcast.data.remembered import RememberedValues
from nightcast.data.summary import Summary
from nightcast.data.table import Table
from nightcast.data.timeline.ends import on_grid_clock, parse_as_of
from nightcast.errors import REFUSED, InputError, NightcastError, listed
from nightcast.monitoring.doubtful import DoubtfulActuals
from nightcast.monitoring.feed_checks import (
    SLACK,
    late_feed,
    layout_faults,
    long_silence,
    table_faults,
    value_faults,
)
from nightcast.monitoring.remedies import with_remedy
from nightcast.monitoring.series_checks import SeriesChanges, dates_after, is_behind
from nightcast.run_result import Alert, RunResult

_NO_TIME = np.timedelta64(0, "s")


class DataRefusedError(NightcastError):
    """The gate refused the night's data. The command exits 3."""

    exit_status = REFUSED

    def __init__(self, faults: Sequence[Alert], data: Panel | Table) -> None:
        self.alerts = tuple(map(with_remedy, faults))
        texts = [*(a.message for a in self.alerts), *dict.fromkeys(a.remedy for a in self.alerts)]
        super().__init__(f"The data was refused. {' '.join(texts)}")
        self.data = data
        self.result: RunResult | None = None
        """What the run published in its place."""


@dataclass(frozen=True, eq=False)
class GoodData:
    """Data that passed the gate. The next night's is compared with it."""

    data: Panel | Table
    summary: Summary
    seen: str
    """When its last actual was new, in UTC."""
    late: tuple[str, ...] = ()
    """Known columns that used to arrive for the horizon, and did not."""
    restored: Mapping[str, str] = field(default_factory=dict)
    """The series that were restored from earlier data, and since when."""
    future: object = None
    """The job's `data.future` and `data.join`, when they were last read."""


@dataclass(frozen=True, eq=False)
class ValidatedData:
    good: GoodData
    """Tonight's data, or after an `error` the last good data."""
    to_forecast: Panel | Table
    """The same, moved on to tonight's origin where that is later."""
    alerts: tuple[Alert, ...] = ()
    error: InputError | DataRefusedError | None = None
    is_too_old: bool = False
    """Whether the last good data ends too long before tonight's origin to forecast from it."""
    restarts: bool = False
    """Whether it was taken without comparison, so that earlier forecasts may be in other units."""
    is_past: bool = False
    """Whether it is `--as-of` a time before the published forecast, which must then stay."""

    @property
    def data(self) -> Panel | Table:
        return self.good.data

    @property
    def night(self) -> str:
        """The data's origin in ISO 8601, or for a table the time it was read."""
        return self.data.origin.isoformat() if isinstance(self.data, Panel) else self.good.seen


@dataclass(frozen=True, eq=False)
class Gate:
    job: Job
    last: GoodData | None
    published: pd.Timestamp | None
    """The origin of `latest.csv`."""
    as_of: str | None = None
    accept: bool = False
    remembered: RememberedValues | None = None

    def validate(self, loaded: LoadedData) -> ValidatedData:
        """Raises `DataRefusedError` on a fault across the feed."""
        new, last = loaded.data, None if self.accept else self.last
        sources = self.job.public_document()["data"]
        future = (
            [sources.get("future"), *sources["join"]]
            if sources.get("join")
            else sources.get("future")
        )
        if loaded.future_error and not (self.last and self.last.future in (future, None)):
            raise loaded.future_error  # It has never been read, so it is more likely mistyped.
        good = GoodData(new, loaded.summary, str(np.datetime64("now")), future=future)
        if isinstance(new, Table):
            if last and isinstance(last.data, Table) and (faults := table_faults(new, last.data)):
                raise DataRefusedError(faults, new)
            return ValidatedData(good, new, restarts=last is None)
        if self._is_past(new):
            as_issued = self.remembered.restored(new) if self.remembered else new
            return ValidatedData(good, as_issued, is_past=True)
        alerts: list[Alert] = []
        if last and isinstance(last.data, Panel):
            new, restored, alerts = self._compare(new, last.data, last.restored)
            late = tuple(n for n in loaded.demoted if n in (*last.data.known, *last.late))
            seen = good.seen if new.last_actual > last.data.last_actual else last.seen
            good = replace(good, data=new, seen=seen, late=late, restored=restored)
        current = new if self.accept and not self.as_of else self._caught_up(new, _NO_TIME)
        if current is None:
            ends = f"The data ends at {new.format_time(new.last_actual)}"
            fault = f"{ends}, long before the published forecast, which starts at {self.published}."
            raise DataRefusedError([Alert("truncated", fault, dates=dates_after(new))], new)
        alerts += _horizon_alerts(loaded, good, current)
        return ValidatedData(good, current, tuple(alerts), restarts=last is None)

    @property
    def can_fall_back(self) -> bool:
        return not (self.last is None or self.accept or self._is_past(None))

    def fall_back(self, error: InputError | DataRefusedError) -> ValidatedData:
        """The last good data, moved to tonight's origin with what is usable of tonight's."""
        assert self.last
        good, refused = self.last.data, getattr(error, "data", None)
        alerts = getattr(error, "alerts", (with_remedy(Alert("unreadable", str(error))),))
        if not isinstance(good, Panel):
            return ValidatedData(self.last, good, alerts, error)
        if (moved := self._moved_to_tonight(good, refused)) is None:
            too_old = "The last good data is too old to forecast from, so latest.csv is unchanged."
            return ValidatedData(self.last, good, (*alerts, Alert("stale", too_old)), error, True)
        if isinstance(refused, Panel):
            moved = _with_known_from(moved, refused, {alert.column for alert in alerts})
        return ValidatedData(self.last, moved, alerts, error)

    def last_published(self) -> ValidatedData | None:
        """The last good data, at the origin of the published forecast."""
        if self.last is None:
            return None
        data = self.last.data
        moved = self._caught_up(data, _NO_TIME) if isinstance(data, Panel) else data
        return ValidatedData(self.last, moved or data)

    def _moved_to_tonight(self, good: Panel, refused: object) -> Panel | None:
        """None if that is too far."""
        if good.delivery:
            last = int(good.grid.floor(np.array([good.last_actual]))[0])
            try:
                issue = current_issue(good.delivery, good.grid, last, self.job, self.as_of)
            except InputError:
                return None
            return (
                None if issue.clock == "data" else self._caught_up(reissued(good, issue), _NO_TIME)
            )
        gap = (self._waited(good) + SLACK).astype("timedelta64[D]")
        if isinstance(refused, Panel) and refused.last_actual > good.last_actual:
            gap = refused.origins.max() - good.origins.max()
        return self._caught_up(good, gap)

    def _compare(
        self, new: Panel, good: Panel, restored: Mapping[str, str]
    ) -> tuple[Panel, dict[str, str], list[Alert]]:
        if faults := layout_faults(new, good) or long_silence(new, good):
            raise DataRefusedError(faults, new)
        changes, sparse = SeriesChanges.of(new, good), self.job.data.absent == "zero"
        if faults := [*changes.faults()] or value_faults(new, good, self._waited(good), sparse):
            raise DataRefusedError(faults, new)
        panel, restored, alerts = changes.restore(restored)
        doubtful = DoubtfulActuals.of(panel, good)
        if faults := doubtful.faults():
            raise DataRefusedError(faults, new)
        panel, set_aside = doubtful.set_aside()
        blank = compress(panel.series, np.isnat(panel.last_actuals()))
        if launched := sorted(set(blank).difference(good.series)):
            message = f"New, and forecast from similar series: {listed(launched, 'series')}."
            alerts.append(Alert("series", message, series=tuple(launched)))
        return panel, restored, [*alerts, *set_aside]

    def _waited(self, good: Panel) -> np.timedelta64:
        """How long ago the last good data was new."""
        assert self.last
        if self.as_of:
            return _between(good.origin, self._as_of())
        return np.datetime64("now") - np.datetime64(self.last.seen)

    def _as_of(self) -> pd.Timestamp:
        moment, zone = parse_as_of(self.as_of or ""), self.job.data.timezone
        return moment.tz_convert(zone) if moment.tz and zone else moment

    def _is_past(self, panel: Panel | None) -> bool:
        if not self.as_of or self.published is None:
            return False
        if panel and panel.delivery:
            return bool(_between(panel.origin, self.published) > _NO_TIME)
        if self.last and isinstance(good := self.last.data, Panel) and good.delivery:
            now = on_grid_clock(as_of_time(self.as_of, self.job), good.grid, self.job.data.timezone)
            issue = good.delivery.at(good.grid, now)
            return bool(np.datetime64(issue.issued) < np.datetime64(good.delivery.issued))
        times = [self._as_of(), *([panel.origin] if panel else [])]
        return all(_between(time, self.published) > _NO_TIME for time in times)

    def _caught_up(self, panel: Panel, gap: np.timedelta64) -> Panel | None:
        """With its origin `gap` later, and not before the published one. None if too far."""
        if self.published is not None and len(panel.times) == 1:
            gap = max(gap, _between(panel.origin, self.published))
        step = max(np.diff(panel.times[0]).mean(), panel.grid.step)
        if gap > step * max(2 * panel.seasons[-1], panel.horizon):
            return None
        if gap <= _NO_TIME:
            return panel
        if issue := panel.delivery:
            return reissued(
                panel,
                issue.at(
                    panel.grid, np.datetime64(issue.issued) + gap + SLACK * bool(issue.issue_at)
                ),
            )
        return with_gap(panel, gap)


def _between(start: pd.Timestamp, stop: pd.Timestamp) -> np.timedelta64:
    """By the local clock, where either has no time zone."""
    if not (start.tz and stop.tz):
        start, stop = start.tz_localize(None), stop.tz_localize(None)
    return np.timedelta64(stop - start)


def _horizon_alerts(loaded: LoadedData, good: GoodData, panel: Panel) -> Iterator[Alert]:
    """What tonight's forecast has to do without."""
    if loaded.future_error:
        yield Alert("unreadable", f"A source of known values was not used. {loaded.future_error}")
    yield from late_feed(panel)
    if good.late:
        names = listed(good.late, "columns")
        yield Alert(
            "columns", f"No values of {names} arrived for the horizon: only the past is used."
        )
    for message in describe_missing(panel):
        yield Alert("columns", message)
    if len(panel.times) == 1:
        lasts = panel.last_actuals()
        lasts = np.where(np.isnat(lasts), panel.last_actual, lasts)
        behind = np.flatnonzero(panel.active & is_behind(lasts, panel))
        if names_behind := [
            panel.series[r] for r in behind if panel.series[r] not in good.restored
        ]:
            names = listed(names_behind, "series")
            message = f"No recent actuals for {names}: forecast from older ones."
            yield Alert("series", message, series=tuple(names_behind))
    if unseen := sorted(set(loaded.planned_without_history).difference(panel.series)):
        names = listed(unseen, "series")
        yield Alert(
            "series",
            f"Planned rows but no actuals for {names}: not forecast.",
            series=tuple(unseen),
        )


def _with_known_from(panel: Panel, refused: Panel, at_fault: set[str | None]) -> Panel:
    """Blank known values filled from the refused data, in the columns that were not at fault."""
    known, categories = dict(panel.known), dict(panel.categories)
    for name in (known.keys() & refused.known.keys()) - at_fault:
        values = values_at(refused, refused.known[name], panel.series, panel.times)
        if name in categories:
            values, categories[name] = recoded(values, refused.categories[name], categories[name])
        known[name] = np.where(np.isnan(known[name]), values, known[name])
    return replace(panel, known=known, categories=categories)
