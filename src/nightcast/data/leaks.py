"""Detect target leakage from the values of columns, not from their names.

The tests use differences between random pairs of rows of the same series, so a column that only
reflects a series' level is not a leak. A leak must fit exactly, apart from rounding: the errors
of the best legitimate predictors are tens of times larger.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from nightcast.arrays import Floats, Ints

_ROUNDING = 0.005
"""The largest typical error of a leak, as a share of the target's typical difference."""
_FITTED_SHARE = 0.9
"""The share of pairs that must fit, so that a leak with a few corrected rows is still found."""
_FEWEST_PAIRS = 12
_SAMPLE_ROWS = 3000
_SAMPLE_SERIES = 100
_MOST_COLUMNS = 150


@dataclass(frozen=True)
class Leak:
    columns: tuple[str, ...]
    relation: str
    """A verb phrase, such as "sum to"."""

    @property
    def is_sum(self) -> bool:
        return self.relation == "sum to"

    def __str__(self) -> str:
        return f"{' and '.join(map(repr, self.columns))} {self.relation} the target"


@dataclass(frozen=True, eq=False)
class Pairs:
    """The values of a sample of pairs of rows, each as [2, pair]."""

    target: Floats
    columns: Mapping[str, Floats]

    @classmethod
    def of(cls, target: Floats, columns: Mapping[str, Floats], series: Ints) -> "Pairs":
        rows = np.array(_pairs(target, series))
        return cls(target[rows], {name: values[rows] for name, values in columns.items()})

    @classmethod
    def pooled(cls, samples: Sequence["Pairs"]) -> "Pairs":
        target = np.hstack([sample.target for sample in samples])
        chosen = slice(None, None, target.shape[1] // (_SAMPLE_ROWS + 1) + 1)
        names = [n for n in samples[0].columns if all(n in sample.columns for sample in samples)]
        columns = {
            n: np.hstack([sample.columns[n] for sample in samples])[:, chosen] for n in names
        }
        return cls(target[:, chosen], columns)


def find_leaks(sample: Pairs, features: Collection[str]) -> list[Leak]:
    """Leaks among `features`, and sums of any of the columns of which a feature is a part."""
    target_pairs, pairs, leaks = sample.target, dict(sample.columns), []
    for name in list(pairs):
        if relation := _relation(target_pairs, pairs[name]):
            leaks.append(Leak((name,), relation))
            del pairs[name]
    while (weights := _combination(target_pairs, pairs)) and len(weights) > 1:
        if np.allclose(list(weights.values()), 1, atol=0.02):
            leaks.append(Leak(tuple(weights), "sum to"))
        elif set(weights) <= set(features):
            leaks.append(Leak(tuple(weights), "combine to give"))
        else:
            weights = {name: weight for name, weight in weights.items() if name not in features}
        pairs = {name: values for name, values in pairs.items() if name not in weights}
    logs = {name: _log(values) for name, values in pairs.items() if name in features}
    if weights := _combination(_log(target_pairs), logs):
        leaks.append(Leak(tuple(weights), "multiply or divide to give"))
    return [leak for leak in leaks if set(leak.columns) & set(features)]


def _pairs(target: Floats, series: Ints) -> tuple[Ints, Ints]:
    """Rows of the same series whose targets differ."""
    random = np.random.default_rng(0)
    count = int(series.max(initial=0)) + 1
    is_sampled = np.arange(count) % (count // _SAMPLE_SERIES + 1) == 0
    rows = np.flatnonzero(~np.isnan(target) & is_sampled[series])
    rows = random.choice(rows, min(len(rows), 10 * _SAMPLE_ROWS), replace=False)
    rows = rows[np.argsort(series[rows], kind="stable")]
    usable = np.flatnonzero((np.diff(series[rows]) == 0) & (np.diff(target[rows]) != 0))
    usable = usable[:: len(usable) // _SAMPLE_ROWS + 1]
    return rows[usable], rows[usable + 1]


def _relation(target_pairs: Floats, pair: Floats) -> str | None:
    present = ~np.isnan(pair).any(axis=0)
    if present.sum() < max(_FEWEST_PAIRS, 0.05 * present.size):
        return None
    y, x = np.diff(target_pairs[:, present], axis=0)[0], np.diff(pair[:, present], axis=0)[0]
    if (weights := _exact_fit(y, x[:, None])) is not None:
        return "copies" if abs(weights[0] - 1) < _ROUNDING else "rescales"
    keeps_order = abs(np.sign(y * x).mean()) > 0.995
    return "is a function of" if keeps_order and len(y) >= 100 else None


def _combination(target_pairs: Floats, pairs: Mapping[str, Floats]) -> dict[str, float]:
    """The weights of the columns that add up to the target, if any do."""
    usable = ~np.isnan(target_pairs).any(axis=0)
    if not pairs or usable.sum() < _FEWEST_PAIRS:
        return {}
    y = np.diff(target_pairs[:, usable], axis=0)[0]
    x = np.nan_to_num(
        np.diff(np.nan_to_num(np.array(list(pairs.values()))[..., usable]), axis=1)[:, 0].T
    )
    correlation = np.abs(y @ x) / (np.linalg.norm(x, axis=0) + 1e-300)
    chosen = np.sort(np.argsort(-correlation)[: min(_MOST_COLUMNS, len(y) // 3)])
    if (weights := _exact_fit(y, x[:, chosen])) is None:
        return {}
    # Collinear columns share weight, so drop each one that the fit does not need.
    for column in chosen[np.argsort(correlation[chosen])]:
        rest = chosen[chosen != column]
        if len(rest) and (fewer := _exact_fit(y, x[:, rest])) is not None:
            chosen, weights = rest, fewer
    names = list(pairs)
    return {names[column]: float(weight) for column, weight in zip(chosen, weights, strict=True)}


def _exact_fit(y: Floats, x: Floats) -> Floats | None:
    scale = np.linalg.norm(x, axis=0) + 1e-300
    x, kept = x / scale, np.ones(len(y), bool)
    for _ in range(4):
        part = x[kept]
        weights = np.linalg.lstsq(part.T @ part, part.T @ y[kept], rcond=1e-12)[0]
        errors = np.abs(y - x @ weights)
        kept = errors <= np.quantile(errors, _FITTED_SHARE)
        if errors[kept].mean() <= _ROUNDING * np.median(np.abs(y)):
            return np.asarray(weights / scale)
    return None


def _log(values: Floats) -> Floats:
    return np.log(np.where(values > 0, values, np.nan))
