"""The effects of the columns in `data.direction`, each of which can only go its stated way.

Each is piecewise linear in the column, or in its logarithm if that is positive. A series' slopes
are shrunk toward those of its groups, and theirs toward the panel's.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nightcast.arrays import Flags, Floats, Ints
from nightcast.data.panel import Panel
from nightcast.features.adjustment import Adjustment
from nightcast.features.screening import screen_columns
from nightcast.features.short_run import short_run
from nightcast.features.smoothing import mean_of

_KNOTS = (0.1, 0.35)
_STEPS = 3_000
_MOST_CONTROLS = 6
_POOLED_STEPS = 40.0
"""How many of a series' own steps the slopes of its group are worth."""
_LARGEST_EFFECT = 6.0
_SWEEPS = 60
_BATCH_CELLS = 200_000


@dataclass(frozen=True, eq=False)
class DirectedColumn:
    name: str
    sign: int
    least: float | None
    """Logarithms are taken of values clipped to this. None for a column used as it is."""
    centre: Floats
    """[series or 1, 1]."""
    knots: Floats

    @classmethod
    def of(cls, panel: Panel, name: str, direction: str) -> "DirectedColumn":
        values = panel.known[name][:, : panel.end]
        lowest = np.fmin.reduce(values, axis=None)
        least = float(lowest / 10) if lowest > 0 else None
        values = values if least is None else np.log(values)
        centre = np.where(np.isnan(values).all(axis=1, keepdims=True), np.nan, mean_of(values))
        sign, centred = 1 if direction == "up" else -1, (values - centre)[~np.isnan(values)]
        knots = np.empty(0)
        if len(np.unique(values[~np.isnan(values)])) > 4:
            knots = np.unique(-np.quantile(-sign * centred, _KNOTS))
        return cls(name, sign, least, centre, knots)

    def segments(self, panel: Panel, rows: slice = slice(None)) -> Iterator[Floats]:
        """[series or 1, column]: each rises, or stays, as demand should. 0 for a missing value."""
        values, centre = (
            v if len(v) == 1 else v[rows] for v in (panel.known[self.name], self.centre)
        )
        if self.least is not None:
            values = np.log(np.maximum(values, self.least))
        values, edges = np.nan_to_num(self.sign * (values - centre)), [-np.inf, *self.knots, np.inf]
        for low, high in pairwise(edges):
            yield np.clip(values, low, high) - np.clip(0, low, high)


@dataclass(frozen=True, eq=False)
class DirectedEffects:
    columns: tuple[DirectedColumn, ...]
    slopes: Floats
    """[series, segment of any column], never negative."""
    unit: Floats
    """[series, 1]: of an additive effect. 0 for a series whose effects multiply."""

    @classmethod
    def of(cls, panel: Panel, direction: Mapping[str, str]) -> "DirectedEffects":
        columns = tuple(DirectedColumn.of(panel, *stated) for stated in direction.items())
        size = mean_of(np.abs(panel.target))
        is_signed = np.asarray((panel.target < 0).any(axis=1))
        unit = size * is_signed[:, None]
        others = [n for n in panel.known if n not in direction and n not in panel.categories]
        controls = screen_columns(panel, others)[:_MOST_CONTROLS]
        batch = max(_BATCH_CELLS // min(panel.end, _STEPS), 1)
        batches = [slice(at, at + batch) for at in range(0, len(panel.series), batch)]
        sums = [_normal_equations(panel, rows, columns, controls, is_signed) for rows in batches]
        gram, moment, steps = map(np.concatenate, zip(*sums, strict=True))
        count = sum(len(column.knots) + 1 for column in columns)
        return cls(columns, _shrunk_slopes(gram, moment, steps, count, panel)[:, :count], unit)

    def adjustment(self, panel: Panel) -> Adjustment:
        """[series, column], to the end of the horizon."""
        segments = (segment for column in self.columns for segment in column.segments(panel))
        effect = sum(s * slope[:, None] for s, slope in zip(segments, self.slopes.T, strict=True))
        factor = np.exp(np.clip(effect, -_LARGEST_EFFECT, _LARGEST_EFFECT) * (self.unit == 0))
        return Adjustment(factor, effect * self.unit)


def _normal_equations(
    panel: Panel,
    rows: slice,
    columns: tuple[DirectedColumn, ...],
    controls: list[str],
    is_signed: Flags,
) -> tuple[Floats, Floats, Ints]:
    """Of each series' regression on the segments, and on other columns that move with them."""
    span, own = slice(max(panel.end - _STEPS, 0), panel.end), panel.take(rows)
    target, season = own.target[:, span], panel.seasons[-1]
    present = ~np.isnan(target)
    target = target / (mean_of(np.abs(target)) + 1e-300)
    # Among many zeros a logarithm means little. A share of the mean is its first-order term.
    is_linear = is_signed[rows, None] | (mean_of(1.0 * (target <= 0), present) > 0.2)
    response = np.where(is_linear, target, np.log(np.maximum(target, 0) + 0.02))
    terms = [segment for column in columns for segment in column.segments(panel, rows)]
    terms += [own.known[name] for name in controls]
    design = np.stack([short_run(term[:, span], present, season) for term in terms], axis=1)
    moment = design @ short_run(response, present, season)[..., None]
    return design @ design.swapaxes(1, 2), moment[..., 0], present.sum(axis=1)


def _shrunk_slopes(gram: Floats, moment: Floats, steps: Ints, count: int, panel: Panel) -> Floats:
    """The first `count` slopes are never negative."""
    per_step = np.diagonal(gram.sum(axis=0)) / max(steps.sum(), 1) + 1e-12
    slopes = _solve(gram.sum(axis=0)[None], moment.sum(axis=0)[None], 0.1 * per_step, 0, count)
    slopes, penalty = np.repeat(slopes, len(gram), axis=0), _POOLED_STEPS * per_step
    for labels in panel.attributes.values():
        names, group = np.unique(labels, return_inverse=True)
        if 1 < len(names) < len(labels):
            grams, left = (
                np.zeros((len(names), *gram.shape[1:])),
                np.zeros((len(names), len(penalty))),
            )
            np.add.at(grams, group, gram)
            np.add.at(left, group, moment - (gram @ slopes[..., None])[..., 0])
            slopes += _solve(grams, left, 5 * penalty, 0, 0)[group]
    return _solve(gram, moment, penalty, slopes, count)


def _solve(
    gram: Floats, moment: Floats, penalty: Floats, prior: Floats | int, count: int
) -> Floats:
    """Ridge regressions toward `prior` by coordinate descent, with `count` slopes at least 0."""
    gram, moment = gram + np.diag(penalty), moment + penalty * prior
    slopes = np.zeros(moment.shape)
    for at in list(range(len(penalty))) * _SWEEPS:
        slopes[:, at] += (moment[:, at] - (gram[:, at] * slopes).sum(axis=1)) / gram[:, at, at]
        if at < count:
            slopes[:, at] = np.maximum(slopes[:, at], 0)
    return slopes
