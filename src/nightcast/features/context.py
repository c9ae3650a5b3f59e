"""What every model builds its features from, computed once per run and shared."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.data.panel import Panel
from nightcast.errors import InputError
from nightcast.features.calendar import calendar_of
from nightcast.features.history import History


@dataclass(frozen=True, eq=False)
class FeatureContext:
    panel: Panel
    calendar: Mapping[str, Floats]
    target: History
    observed: Mapping[str, History]
    direction: Mapping[str, str] = field(default_factory=dict)
    """The job's `data.direction`."""

    @classmethod
    def of(
        cls, panel: Panel, country: str | None = None, direction: Mapping[str, str] | None = None
    ) -> "FeatureContext":
        observed = {name: History.of(values) for name, values in panel.observed.items()}
        for name in sorted((direction or {}).keys() & panel.categories.keys()):
            raise InputError(
                f"{name!r} has a `data.direction`, but holds labels such as "
                f"{panel.categories[name][0]!r}. Give it numbers, such as 0 and 1."
            )
        calendar = calendar_of(panel, country)
        return cls(panel, calendar, History.of(panel.target), observed, direction or {})

    def with_target(self, target: Floats) -> "FeatureContext":
        if target is self.panel.target:
            return self
        return replace(self, panel=replace(self.panel, target=target), target=History.of(target))

    def known_at(self, origin: int) -> "FeatureContext":
        """What was known at `origin`, as views. Later actuals are not reachable from it."""
        if origin == self.panel.end:
            return self
        ahead = origin + self.panel.horizon
        return FeatureContext(
            self.panel.known_at(origin),
            {name: values[:, :ahead] for name, values in self.calendar.items()},
            self.target.known_at(origin),
            {name: history.known_at(origin) for name, history in self.observed.items()},
            self.direction,
        )

    def take(self, rows: slice) -> "FeatureContext":
        """Some of the series, as views."""
        return FeatureContext(
            self.panel.take(rows),
            {name: v if len(v) == 1 else v[rows] for name, v in self.calendar.items()},
            self.target.take(rows),
            {name: history.take(rows) for name, history in self.observed.items()},
            self.direction,
        )

    def recent_level(self, index: "ForecastIndex") -> Floats:
        """A positive scale for each forecast: the target's size in the longest season before it."""
        return self.target.level(index.series, index.origin, max(self.panel.seasons[-1], 7))

    def index(self, origins: Ints) -> "ForecastIndex":
        """All that `origins` forecast, as a [series, origin, step] grid."""
        series = np.arange(len(self.panel.series))[:, None, None]
        return ForecastIndex(
            series, origins[None, :, None], np.arange(self.panel.horizon)[None, None, :]
        )


@dataclass(frozen=True, eq=False)
class ForecastIndex:
    """The points to forecast: three index arrays that broadcast together. Steps count from 0."""

    series: Ints
    origin: Ints
    step: Ints

    @property
    def column(self) -> Ints:
        return self.origin + self.step

    @property
    def shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(self.series.shape, self.origin.shape, self.step.shape)
