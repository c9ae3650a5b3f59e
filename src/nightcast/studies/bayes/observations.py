"""A job's data as one regression: a target, and linearly independent features."""

from dataclasses import dataclass

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.config.job import Job
from nightcast.config.model import FeatureSet
from nightcast.data.panel import Panel
from nightcast.data.table import Table
from nightcast.errors import InputError, suggest
from nightcast.features.context import FeatureContext
from nightcast.features.design import Design, table_design
from nightcast.features.encoder import Encoder
from nightcast.models.moments import Moments
from nightcast.models.regression import log_of
from nightcast.studies.flatten import flatten, index_of_actuals

_MAX_ROWS = 100_000
_MAX_FEATURES = 250
_RESERVED = frozenset({"intercept", "sigma", "chain", "draw", "column"})


@dataclass(frozen=True, eq=False)
class Observations:
    """Rows in time order, or a table's own. Each first category is the baseline."""

    target_name: str
    target: Floats
    names: tuple[str, ...]
    values: Floats
    notes: tuple[str, ...]

    @classmethod
    def of(cls, job: Job, data: Panel | Table, features: FeatureSet) -> "Observations":
        columns = [*data.known, *(data.observed if isinstance(data, Panel) else ())]
        for name in sorted(set(features.columns or ()) - set(columns)):
            raise InputError(
                f"`analysis.features` has no column {name!r}. {suggest(name, columns)}"
            )
        features = features.over(_default_features(data))
        design, target = _rows(job, data, features)
        encoder = Encoder(features, baselines=True).fit(design)
        _check_size(len(target), len(encoder.names_))
        values = encoder.transform(design)
        kept = _linearly_independent(Moments.of(values, target))
        notes = []
        if aliased := [name for i, name in enumerate(encoder.names_) if i not in kept]:
            notes.append(f"Left out, as earlier features determine them: {', '.join(aliased)}.")
        if (actuals := int(np.sum(~np.isnan(data.target)))) > len(target):
            notes.append(f"Analysed a random {len(target):,} of the {actuals:,} rows.")
        if blanks := int(np.isnan(design.values[:, encoder.numbers_]).sum()):
            notes.append(f"{blanks:,} missing values took their feature's mean.")
        names = [encoder.names_[i] for i in kept]
        target_name = " / ".join(job.data.target)
        return cls(
            f"log(1 + {target_name})" if features.log_target else target_name,
            log_of(target) if features.log_target else target,
            tuple(f"{name} (feature)" if name in _RESERVED else name for name in names),
            values[:, kept],
            tuple(notes),
        )

    @property
    def parameters(self) -> tuple[str, ...]:
        return ("intercept", *self.names, "sigma")

    def moments(self, rows: Ints | slice = slice(None)) -> Moments:
        return Moments.of(self.values[rows], self.target[rows])


def _default_features(data: Panel | Table) -> FeatureSet:
    if isinstance(data, Table):
        return FeatureSet()
    within_weeks = np.diff(data.times[0]).min() < np.timedelta64(6, "D")
    return FeatureSet(calendar=("hour", "weekday") if within_weeks else ("month",))


def _rows(job: Job, data: Panel | Table, features: FeatureSet) -> tuple[Design, Floats]:
    count = int(np.sum(~np.isnan(data.target)))
    at = np.sort(np.random.default_rng(job.seed).choice(count, min(count, _MAX_ROWS), False))
    if isinstance(data, Table):
        table = data.take(np.flatnonzero(~np.isnan(data.target))[at])
        return table_design(table, features), table.target
    table = flatten(FeatureContext.of(data, job.data.country), index_of_actuals(data, at), features)
    return table_design(table, FeatureSet()), table.target


def _check_size(rows: int, features: int) -> None:
    if features > min(_MAX_FEATURES, rows - 3):
        raise InputError(
            f"The analysis has {features:,} features and {rows:,} rows. It takes up to "
            f"{_MAX_FEATURES} features, and needs 3 more rows than features. "
            "Name fewer under `analysis.features.columns`."
        )


def _linearly_independent(moments: Moments) -> list[int]:
    """The features that are not a combination of earlier ones."""
    deviations, kept = moments.deviations[:-1], []
    left = moments.gram / np.outer(deviations, deviations) / moments.weight
    for feature in range(len(left)):
        if left[feature, feature] > 1e-7:
            kept.append(feature)
            left = left - np.outer(left[feature], left[feature]) / left[feature, feature]
    return kept
