"""Linear effects of known columns, shrunk toward the panel's. A price's is its elasticity."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.data.panel import Panel, one_row_if_equal
from nightcast.models.decomposition.averages import (
    TINY,
    average,
    by_cycle,
    group_mean,
    group_sum,
    moving_average,
    zero_filled,
)

_MOST_COLUMNS = 8
_MOST_LABELS = 12
_SCREENED_SERIES, _SCREENED_STEPS = 200, 2_000
_LEAST_SCORE = 2.0
"""Standard errors by which a column's correlation with the target must differ from zero,
beyond what the best of as many random columns would reach."""
_POOLED_STEPS = 20.0
"""How many of a series' own steps the panel's coefficients are worth."""
_RIDGE = 2.0
_LEVEL_SPAN = 13


@dataclass(frozen=True)
class KnownTerm:
    """A known column as a regressor: as it is, in logarithms, or as a flag for one label."""

    name: str
    label: int | None = None
    logarithm: bool = False
    by_series: bool = False
    """Whether the series had values of their own at the fit."""

    def values(self, panel: Panel, rows: Ints, columns: Ints) -> Floats:
        """[series or 1, *columns.shape]."""
        known = panel.known[self.name]
        values = (known if len(known) == 1 else known[rows])[:, columns]
        if self.label is not None:
            return np.where(np.isnan(values), np.nan, values == self.label)
        return np.log(np.where(values > 0, values, np.nan)) if self.logarithm else values


def select_terms(panel: Panel, names: list[str]) -> tuple[KnownTerm, ...]:
    """The few terms that move with the target in the short run, strongest first."""
    rows = np.arange(0, len(panel.series), -(-len(panel.series) // _SCREENED_SERIES))
    columns = np.arange(max(panel.end - _SCREENED_STEPS, 0), panel.end)
    target = panel.target[rows][:, columns]
    target = np.clip(_standardised_changes(target, panel.seasons[0]), -4, 4)
    scores = {}
    for term in (term for name in names for term in _terms_of(panel, name)):
        changes = _standardised_changes(term.values(panel, rows, columns), panel.seasons[0])
        products = changes * target
        scores[term] = abs(products.sum()) / np.sqrt((products**2).sum() + TINY)
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)[:_MOST_COLUMNS]
    least = _LEAST_SCORE + np.sqrt(2 * np.log(max(len(scores), 1)))
    return tuple(term for term in ranked if scores[term] > least)


def known_effects(
    target: Floats, known: Floats, season: int, groups: Ints, subgroups: Iterable[Ints] = ()
) -> Floats:
    """[series, origin, time + horizon], from `known` as [series or 1, origin, term, same].

    An effect is measured from the term's mean before the origin, and is 0 where it is missing.
    """
    length = target.shape[-1]
    past = np.where(np.isnan(target)[:, :, None], np.nan, known[..., :length])
    # In each term's own units, so that the ridge does not depend on them.
    unit = group_mean(average(np.abs(past - average(past))), groups) + TINY
    past, known = past / unit, known / unit
    design, response = zero_filled(_short_run(past, season)), _short_run(target, season)
    size = np.sqrt(average(response**2)) + 1e-6
    response = np.clip(zero_filled(response) / size, -4, 4)
    design = design / size[..., None]
    gram, moment = design @ design.swapaxes(-1, -2), design @ response[..., None]
    # Weighted so that a series without noise does not decide for the panel.
    steps = (~np.isnan(target)).sum(axis=-1)[..., None, None]
    weight = (size**2 / (size**2 + 0.01))[..., None]
    all_gram, all_steps = group_sum(gram * weight, groups), group_sum(steps * weight, groups)
    per_step = (all_gram / (all_steps + TINY) + 1e-9) * np.eye(gram.shape[-1])
    pooled = np.linalg.solve(all_gram + _RIDGE * per_step, group_sum(moment * weight, groups))
    prior = _POOLED_STEPS * per_step
    for subgroup in subgroups:
        left = group_sum((moment - gram @ pooled) * weight, subgroup)
        pooled = pooled + np.linalg.solve(group_sum(gram * weight, subgroup) + prior, left)
    slopes = np.linalg.solve(gram + prior, moment + prior @ pooled)
    # A linear effect is not trusted far outside the values that were seen.
    centred = zero_filled(known - average(past))
    reach = 2 * np.abs(centred[..., :length]).max(axis=-1, keepdims=True)
    reach = np.maximum(reach, group_mean(reach, groups))
    return np.asarray((slopes * np.clip(centred, -reach, reach)).sum(axis=2))


def _terms_of(panel: Panel, name: str) -> list[KnownTerm]:
    values = panel.known[name][:, : panel.end]
    term = KnownTerm(name, by_series=len(one_row_if_equal(values)) > 1)
    if name in panel.categories:
        labels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        return [
            replace(term, label=int(code)) for code in labels[np.argsort(-counts)][:_MOST_LABELS]
        ]
    return [replace(term, logarithm=not (values <= 0).any())]


def _short_run(values: Floats, season: int) -> Floats:
    """Without the level, and without the season where enough cycles are there to tell it."""
    if values.shape[-1] < 5 * season:
        return values - moving_average(values, _LEVEL_SPAN)
    values = values - moving_average(values, season * -(-_LEVEL_SPAN // season))
    cycles = by_cycle(values, season)
    enough = (~np.isnan(cycles)).sum(axis=-2, keepdims=True) >= 3
    return np.asarray((cycles - enough * average(cycles, axis=-2)).reshape(values.shape))


def _standardised_changes(values: Floats, season: int) -> Floats:
    lag = season if values.shape[-1] > 5 * season else 1
    changes = values[:, lag:] - values[:, :-lag]
    return zero_filled(changes) / (np.sqrt(average(changes**2)) + TINY)
