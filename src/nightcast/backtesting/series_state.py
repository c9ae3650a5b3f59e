"""What calibration reads from the data. It is the same for every model, so is computed once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nightcast.arrays import Flags, Floats, Ints
from nightcast.backtesting.error_scales import HistoryNoise
from nightcast.config.job import Job
from nightcast.data.panel import Panel
from nightcast.features.cleaning import cleaned_past
from nightcast.features.context import FeatureContext
from nightcast.features.launches import launch_columns
from nightcast.models.bounds import limits_of, was_negative
from nightcast.models.closures import closed_steps, find_closures
from nightcast.models.intermittent import IntermittentSeries, recent_rates
from nightcast.models.pipeline import shortest_history


@dataclass(frozen=True, eq=False)
class SeriesState:
    """What was known of each series at some origins. Arrays are [series, origin, 1]."""

    panel: Panel
    origins: Ints
    level: Floats
    rate: Floats
    """Its recent magnitude and its recent mean, without outliers."""
    count: Ints
    """Of its actuals."""
    is_whole: Flags
    was_negative: Flags
    floor: Floats
    ceiling: float

    @classmethod
    def of(
        cls, past: FeatureContext, origins: Ints, job: Job, clean: FeatureContext | None = None
    ) -> "SeriesState":
        """`past` ends at the last of `origins`, or later. `clean` is `past`, cleaned."""
        clean = clean or cleaned_past(past, past.panel.end)
        index, negative = past.index(origins), was_negative(past, origins)
        at, history = (index.series, index.origin), clean.target
        floor, ceiling = limits_of(negative, job.data.bounds)
        return cls(
            past.panel,
            origins,
            history.level(*at, max(4 * past.panel.seasons[-1], 28)),
            recent_rates(clean, origins),
            history.count(*at),
            history.is_whole(*at),
            negative,
            np.broadcast_to(floor, negative.shape),
            ceiling,
        )

    @property
    def is_short(self) -> Flags:
        """[series]: too short, at the last origin, for a model that learns each on its own."""
        return self.count[:, -1, 0] < shortest_history(self.panel)

    def is_closed(self, points: Floats) -> Flags:
        """[series, origin, step]: the steps that all the members' `points` take as closed."""
        is_zero = np.asarray(~points.any(axis=0))
        return is_zero & self._closed if is_zero.any() else is_zero

    @cached_property
    def _closed(self) -> Flags:
        closures = list(find_closures(self.panel, list(self.panel.known)))
        return closed_steps(self.panel, closures)[:, self.panel.steps(self.origins)]


@dataclass(frozen=True, eq=False)
class CalibrationData:
    """For a forecast from the origin `end`, and the earlier origins that calibrate it."""

    now: SeriesState
    earlier: SeriesState
    is_usable: Flags
    """[series, origin, step]: where an earlier error says something of the next ones."""
    intermittent: IntermittentSeries
    noise: HistoryNoise

    @classmethod
    def of(cls, context: FeatureContext, end: int, origins: Ints, job: Job) -> "CalibrationData":
        past, clean = context.known_at(end), cleaned_past(context, end)
        panel = past.panel
        now, earlier = (SeriesState.of(past, at, job, clean) for at in (np.array([end]), origins))
        # Not outliers, nor errors from before a launch could be recognised.
        launches = launch_columns(context.target, np.append(origins, end))
        usable = ~np.isnan(clean.panel.target[:, np.minimum(panel.steps(origins), end - 1)])
        usable &= (launches[:, :-1] >= launches[:, -1:])[..., None]
        # Nor those from before a series had shown its season, once there are later ones.
        is_seasoned = earlier.count >= panel.seasons[-1]
        usable &= is_seasoned | ~(is_seasoned & usable).any(axis=(1, 2), keepdims=True)
        noise = HistoryNoise.of(clean, now.level[:, 0, 0])
        return cls(now, earlier, usable, IntermittentSeries.of(clean), noise)
