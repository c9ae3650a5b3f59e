"""Forecasts under other values of the known columns."""

import logging
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from nightcast.arrays import Flags, Floats
from nightcast.config.data import Data
from nightcast.config.job import Job
from nightcast.data.known import absent_columns
from nightcast.data.panel import Panel
from nightcast.data.parsing.numbers import FLAG_WORDS
from nightcast.data.table import Table
from nightcast.errors import InputError, suggest
from nightcast.forecast import Forecast

log = logging.getLogger(__name__)
Inputs = TypeVar("Inputs", bound=Panel | Table)


@dataclass(frozen=True)
class Scenario:
    """Changes to known columns, for every series over the whole horizon."""

    scale: Mapping[str, Any]
    set: Mapping[str, Any]

    def forecast(
        self,
        predict: Callable[[Inputs], Forecast],
        data: Inputs,
        job: Job,
        training: Panel | Table,
    ) -> Forecast:
        """`predict` of the changed data, with its point for `data` as `baseline`."""
        if not (self.scale or self.set):
            return predict(data)
        known = dict(data.known)
        for name in (*self.scale, *self.set):
            self._require_usable(name, data, job.data)
            known[name] = self._changed(name, data)
        for name in (*self.scale, *self.set):
            _warn_if_unseen(name, known[name], data, training)
        baseline, forecast = predict(data), predict(replace(data, known=known))
        if len(forecast) and np.array_equal(baseline.mean, forecast.mean):
            log.warning(
                "The scenario equals the baseline: either it changes no value, or the model does "
                "not respond to the change."
            )
        extra = {**forecast.extra_columns, "baseline": baseline.point}
        return replace(forecast, extra_columns=extra)

    def _require_usable(self, name: str, data: Panel | Table, settings: Data) -> None:
        if name not in settings.known:
            choices = suggest(name, settings.known) if settings.known else "The job has none."
            raise InputError(
                f"A scenario changes columns of `data.known`, and {name!r} is not one. {choices}"
            )
        if name in self.scale and name in self.set:
            raise InputError(f"The scenario both scales and sets {name!r}. Choose one.")
        if name not in data.known or (
            isinstance(data, Panel) and name in absent_columns(data, has_horizon_rows=True)
        ):
            raise InputError(
                f"{name!r} has no values for the horizon, so there is no baseline to change. Add "
                "rows with a blank target for the horizon, or name a file of them as `data.future`."
            )

    def _changed(self, name: str, data: Panel | Table) -> Floats:
        values, ahead = data.known[name].copy(), _ahead(data)
        if (labels := data.categories.get(name)) is not None:
            if name in self.scale:
                raise InputError(f"{name!r} holds labels, which cannot be scaled. Set it to one.")
            values[ahead] = _code(name, self.set[name], labels)
        elif name in self.scale:
            values[ahead] *= _number(name, self.scale[name])
        else:
            value = self.set[name]
            values[ahead] = _number(name, FLAG_WORDS.get(str(value).lower(), value))
        return values


def _ahead(data: Panel | Table) -> Any:
    """Indexes the known values that a forecast is made for."""
    return np.s_[:, data.end + data.gap :] if isinstance(data, Panel) else np.isnan(data.target)


def _number(name: str, value: Any) -> float:
    try:
        if math.isfinite(number := float(value)):
            return number
    except (TypeError, ValueError):
        pass
    raise InputError(f"The scenario needs a number for {name!r}, such as 0.9, and not {value!r}.")


def _code(name: str, value: Any, labels: tuple[str, ...]) -> int:
    for text in (str(value), str(value).lower().removesuffix(".0")):  # As True and 1.0 are read.
        if text in labels:
            return labels.index(text)
    raise InputError(f"{name!r} has no label {str(value)!r}. {suggest(str(value), labels[:100])}")


def _warn_if_unseen(name: str, values: Floats, data: Panel | Table, table: Panel | Table) -> None:
    """Each series is compared with its own history, and a table's rows with the training rows."""
    source = data if isinstance(data, Panel) else table
    target = np.atleast_2d(source.target)
    seen = np.where(np.isnan(target), np.nan, source.known[name][..., : target.shape[1]])
    new, old = (np.atleast_2d(each[_ahead(data)]) for each in (values, data.known[name]))
    if labels := data.categories.get(name):
        label = labels[int(new.flat[0])] if new.size else ""
        if label not in {source.categories[name][int(c)] for c in np.unique(seen[seen >= 0])}:
            log.warning("The scenario sets %r to %r, which no row with an actual has.", name, label)
        return
    low, high = (each.reduce(seen, axis=1, keepdims=True) for each in (np.fmin, np.fmax))
    outside: Flags = ((new < low) | (new > high)) & (new != old)
    if isinstance(data, Panel):
        outside &= data.active[:, None]
    if outside.any():
        row, step = np.argwhere(outside)[0]
        where = f" for {data.series[row]!r}" if isinstance(data, Panel) else ""
        log.warning(
            "The scenario puts %r outside the range that was seen in %d of %d rows, where the "
            "model extrapolates: %.4g%s, against %.4g to %.4g.",
            *(name, outside.sum(), outside.size, np.broadcast_to(new, outside.shape)[row, step]),
            *(where, low[row, 0], high[row, 0]),
        )
