"""Series with no history, or a few steps of it, forecast from the series that resemble them.

At each step, a ridge regression explains the other series' values by their attributes, on a log
scale. A new series gets its fitted value, moved by its own known columns and any actuals it has.
What the regression leaves unexplained of the others widens its quantiles.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.special import ndtri

from nightcast.arrays import Flags, Floats, Ints
from nightcast.config.job import Job
from nightcast.data.panel import Panel
from nightcast.features.smoothing import mean_of
from nightcast.models.bounds import limits_of
from nightcast.models.distribution import LEVELS, MEDIAN, Distribution

NEW_SERIES = "similar series (new)"
"""The `model` of a new series' rows. With `data.like` it is `like <series> (new)`."""

_FEW_ACTUALS = 3
_RECENT_STEPS = 13
_RIDGE = 0.3
_SAMPLED_SERIES, _SAMPLED_PER_LABEL = 1_000, 30
_MOST_LABELS_OF_A_NUMBER = 0.5
"""A numeric attribute with more labels per series than this is a slope, and not a category."""
_SCORES = ndtri(LEVELS)


def has_relatives(panel: Panel, job: Job) -> bool:
    """Whether anything says which series resemble each other."""
    return len(panel.times) == 1 and bool(panel.has_groups or job.data.like)


def is_new(panel: Panel, job: Job) -> Flags:
    """[series]. One with `data.like` stays new for a season."""
    counts = panel.counts
    few = np.where(_donors(panel, job) >= 0, most_new(panel), _FEW_ACTUALS)
    new = panel.active & (counts <= (few if has_relatives(panel, job) else 0))
    return np.asarray(new if (panel.active & ~new).any() else new & (counts == 0))


def relatives_of(panel: Panel, job: Job, new: Ints) -> Ints:
    """The rows that the `new` ones are forecast from: in a large job, a sample of the others."""
    rows = np.setdiff1d(np.flatnonzero(panel.active), new)
    if not panel.is_large:
        return rows
    rows = np.random.default_rng(job.seed).permutation(rows)
    kept = (np.arange(len(rows)) < _SAMPLED_SERIES) | np.isin(rows, _donors(panel, job)[new])
    for labels in map(pd.Series, panel.attributes.values()):
        own = labels.iloc[rows]
        kept |= own.isin(labels.iloc[new]) & (own.groupby(own).cumcount() < _SAMPLED_PER_LABEL)
    return np.sort(rows[kept])


def most_new(panel: Panel) -> int:
    """The most actuals with which any series counts as new."""
    return max(panel.seasons[-1], 8)


def labels_of(panel: Panel, job: Job, rows: Ints) -> list[str]:
    donors = _donors(panel, job)[rows]
    return [NEW_SERIES if row < 0 else f"like {panel.series[row]} (new)" for row in donors]


def past_means(panel: Panel, job: Job, name: str) -> Floats:
    """[series or 1]: of a known column. A series without past values gets that of similar ones."""
    past = panel.known[name][:, : panel.end]
    means, is_blank = mean_of(past), np.isnan(past).all(axis=1)
    if is_blank.any() and not is_blank.all():
        regression = _Regression.of(panel, job, np.flatnonzero(~is_blank), np.flatnonzero(is_blank))
        seen = means[~is_blank]
        means[is_blank] = np.clip(regression.fit(seen)[1], seen.min(), seen.max())
    return means[:, 0]


def forecast_new_series(
    panel: Panel, job: Job, others: Distribution, rows: Ints, steps: Ints, new: Ints
) -> Distribution:
    """Of the series at rows `new`, in the order of [series, step].

    `others` is the forecast of the series at `rows`, at those `steps` of the horizon.
    """
    past = np.arange(max(panel.end - _RECENT_STEPS, 0), panel.end)
    knots = np.clip(others.knots, others.floor[:, None], others.ceiling[:, None])
    knots = knots.reshape(len(rows), len(steps), -1)
    unit = 0.1 * float(np.median(np.abs(knots).mean(axis=(1, 2)))) or 1.0
    knots, actuals = np.arcsinh(knots / unit), np.arcsinh(panel.target[:, past] / unit)
    values, ahead = np.hstack([actuals[rows], knots[..., MEDIAN]]), slice(len(past), None)
    regression = _Regression.of(panel, job, rows, new)
    fitted, expected = regression.fit(values)
    effects, own_effects = _known_effects(
        panel, regression, np.append(past, panel.end + steps), values - fitted
    )
    residuals, expected = values - fitted - effects, expected + own_effects

    # Each series keeps a level of its own above or below its fitted values.
    levels = np.nanmean(residuals, axis=1, keepdims=True)
    noise = np.nanmean((residuals - levels) ** 2) * regression.inflation + 1e-9
    between = float(np.mean(levels**2)) * regression.inflation + 1e-9
    prior = between + regression.variance(values, between)[:, None]
    own = actuals[new] - expected[:, : len(past)]
    variance = 1 / (1 / prior + (~np.isnan(own)).sum(axis=1, keepdims=True) / noise)
    centre = expected[:, ahead] + variance * np.nansum(own, axis=1, keepdims=True) / noise
    variance = variance + np.mean((residuals[:, ahead] - levels) ** 2) * regression.inflation

    offsets = regression.fit((knots - knots[..., [MEDIAN]]).reshape(len(rows), -1))[1]
    offsets = offsets.reshape(len(new), len(steps), -1)
    offsets = np.sign(_SCORES) * np.sqrt(offsets**2 + variance[..., None] * _SCORES**2)
    floor, ceiling = limits_of(bool((others.floor < 0).any()), job.data.bounds)
    quantiles = np.sort(unit * np.sinh(centre[..., None] + offsets))
    return Distribution.of(quantiles, floor, ceiling, others.is_count.all())


@dataclass(frozen=True, eq=False)
class _Regression:
    rows: Ints
    new: Ints
    design: sparse.csr_array
    """[series, term], without the intercept."""
    attribute: Ints
    """[term]: which attribute it belongs to."""
    donors: Ints
    """[new series]: its `data.like` among `rows`, or -1."""

    @classmethod
    def of(cls, panel: Panel, job: Job, rows: Ints, new: Ints) -> "_Regression":
        blocks = [sparse.csr_array((len(panel.series), 1))]
        for name, values in panel.static.items():
            codes, labels = pd.factorize(values)
            has = np.flatnonzero(codes >= 0)
            if len(labels) <= _MOST_LABELS_OF_A_NUMBER * len(codes):
                shape = len(codes), len(labels)
                blocks.append(sparse.csr_array((np.ones(len(has)), (has, codes[has])), shape))
            elif (
                name not in job.data.series
                and _is_measure(panel.attributes[name])
                and (spread := np.nanstd(values))
            ):
                standardised = np.nan_to_num(values - np.nanmean(values)) / spread
                blocks.append(sparse.csr_array(standardised[:, None]))
        attribute = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        donors = _donors(panel, job)[new]
        places = np.where(donors >= 0, pd.Index(rows).get_indexer(donors), -1)
        return cls(rows, new, sparse.hstack(blocks, "csr"), attribute, places)

    def fit(self, values: Floats) -> tuple[Floats, Floats]:
        """From [others, column] values: the fitted values of the others, and of the new series."""
        filled = pd.DataFrame(values).T.fillna(pd.Series(np.nanmean(values, axis=1))).T.to_numpy()
        mean, weights = filled.mean(axis=0), self._weights(filled)
        of_new = mean + self.design[self.new] @ weights
        of_new = np.where(self.donors[:, None] >= 0, filled[self.donors], of_new)
        return mean + self.design[self.rows] @ weights, of_new

    @property
    def inflation(self) -> float:
        """Of the residuals' variance, for the degrees of freedom that the fit took."""
        terms = np.sum(self._counts / (self._counts + _RIDGE))
        return float(len(self.rows) / max(len(self.rows) - terms - 1, len(self.rows) / 4))

    def variance(self, values: Floats, between: float) -> Floats:
        """[new series]: of its labels' effects. `between` is that of the series around theirs."""
        weights = self._weights(np.nanmean(values, axis=1, keepdims=True))[:, 0]
        seen = self._counts > 0
        squares, counts = (np.bincount(self.attribute, own) for own in (weights**2, seen))
        typical = (squares / np.maximum(counts, 1))[self.attribute]
        unknown = self.design[self.new].power(2) @ (
            typical * between / (self._counts * typical + between)
        )
        return np.where(self.donors >= 0, 0, unknown)

    @property
    def _counts(self) -> Floats:
        return np.asarray(self.design[self.rows].power(2).sum(axis=0))

    def _weights(self, values: Floats) -> Floats:
        design = self.design[self.rows]
        gram = design.T @ design + _RIDGE * sparse.eye_array(design.shape[1])
        solved = splu(sparse.csc_array(gram)).solve(design.T @ (values - values.mean(axis=0)))
        return np.asarray(solved)


def _is_measure(labels: tuple[str, ...]) -> bool:
    return bool(
        pd.to_numeric(pd.Series([label for label in labels if label]), "coerce").notna().all()
    )


def _known_effects(
    panel: Panel, regression: _Regression, columns: Ints, residuals: Floats
) -> tuple[Floats, Floats]:
    """Of known numbers that differ from those of similar series, for the others and the new."""
    others, new = [np.zeros(residuals.shape)], [np.zeros((len(regression.new), len(columns)))]
    for name, known in panel.known.items():
        values = known[:, columns]
        if len(known) > 1 and name not in panel.categories and np.isfinite(values).any():
            values = np.where(
                np.isnan(values).all(axis=1, keepdims=True), np.nanmean(values), values
            )
            usual, usual_of_new = regression.fit(values[regression.rows])
            gaps = np.nan_to_num(values[regression.rows] - usual)
            if spread := gaps.std():
                others.append(gaps / spread)
                new.append(
                    np.clip(np.nan_to_num(values[regression.new] - usual_of_new) / spread, -4, 4)
                )
    design = np.stack(others, axis=-1).reshape(residuals.size, -1)
    gram = design.T @ design + len(residuals) * np.eye(len(others))
    slopes = np.linalg.solve(gram, design.T @ np.nan_to_num(residuals).ravel())
    return np.stack(others, axis=-1) @ slopes, np.stack(new, axis=-1) @ slopes


def _donors(panel: Panel, job: Job) -> Ints:
    """[series]: the row of the series that `data.like` names for it, or -1."""
    if not job.data.like:
        return np.full(len(panel.series), -1)
    return panel.rows_of([job.data.like.get(name, "\0") for name in panel.series])
