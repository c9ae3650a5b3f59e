"""A weighted mean of models. Any other model is fitted as an ensemble of one."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import ValidationError

from nightcast.arrays import Floats, Ints
from nightcast.config.model import ModelSpec
from nightcast.errors import InputError
from nightcast.features.context import FeatureContext
from nightcast.models.catalog import instantiate
from nightcast.models.contract import Findings, completed
from nightcast.models.pipeline import Pipeline

GroupFits = list[tuple[slice, Pipeline]]
"""One member's fit on each group of series, in the order of the series."""

_MEMBERS = ("hybrid", "neural", "neural_smoothing", "smoothing")


class Ensemble:
    def __init__(self, members: Sequence[Any] = _MEMBERS) -> None:
        try:
            self.members = tuple(ModelSpec.model_validate(member) for member in members)
        except (ValidationError, TypeError):
            self.members = ()
        names = {member.name for member in self.members if member.model != "ensemble"}
        if isinstance(members, str) or not names or len(names) < len(self.members):
            raise InputError(
                f"An ensemble's `members` is {members!r}. Give a list of models, such as "
                "[hybrid, xgboost], each with its own name and none of them an ensemble."
            )

    @classmethod
    def of(cls, spec: ModelSpec) -> "Ensemble":
        return instantiate(spec, 0, timed=True) if spec.model == "ensemble" else cls([spec])

    def fit(self, context: FeatureContext, weights: Floats, seed: int, groups: list[slice]) -> Self:
        """`weights` are learned beforehand, from the members' backtest errors."""
        fits = [
            [(group, Pipeline(member, seed).fit(context.take(group))) for group in groups]
            for member in self.members
        ]
        return self.with_fits(fits, weights)

    def with_fits(self, fits: list[GroupFits], weights: Floats) -> Self:
        self.fits_, self.weights_ = fits, weights
        return self

    def predict_members(self, context: FeatureContext, origins: Ints) -> Floats:
        """[member, series, origin, step]."""
        return np.array(
            [
                np.concatenate([fit.predict(context.take(group), origins) for group, fit in fits])
                for fits in self.fits_
            ]
        )

    def predict(self, context: FeatureContext, origins: Ints) -> Floats:
        return np.asarray((self.weights_ * self.predict_members(context, origins)).sum(axis=0))

    def contributions(self, context: FeatureContext, origins: Ints) -> dict[str, Floats]:
        """Those of the first member that has any. The other members' effect goes to the rest."""
        for fits in self.fits_:
            parts: dict[str, Floats] = {}
            for group, fit in fits:
                for name, part in fit.contributions(context.take(group), origins).items():
                    parts.setdefault(name, np.zeros(context.index(origins).shape))[group] = part
            if parts:
                return completed(parts, self.predict(context, origins))
        return {}

    def findings(self) -> Findings:
        """A single member's own, from its first group."""
        return self.fits_[0][0][1].findings()


def members_of(spec: ModelSpec) -> tuple[ModelSpec, ...]:
    """The models that are fitted for a spec: an ensemble's members, or the spec itself."""
    return Ensemble.of(spec).members


def series_groups(count: int, size: int | None) -> list[slice]:
    """`compute.series_per_group`: each group of series gets a fit of its own."""
    if size is None or size >= count:
        return [slice(None)]
    return [slice(first, first + size) for first in range(0, count, size)]


def weights_table(members: Sequence[ModelSpec], weights: Floats) -> Findings:
    """Each member's weight, averaged over the series and steps."""
    names, means = [member.name for member in members], weights.mean(axis=(1, 2, 3))
    table = pd.DataFrame({"member": names, "weight": means})
    return Findings(tables={"weights": table.sort_values("weight", ascending=False)})
