"""A weighted mean of models. Any other model is fitted as an ensemble of one."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import ValidationError

from nightcast.arrays import Flags, Floats, Ints
from nightcast.config.model import ModelSpec
from nightcast.errors import InputError
from nightcast.features.context import FeatureContext
from nightcast.models.catalog import instantiate
from nightcast.models.contract import Findings, point_of
from nightcast.models.members import POSSIBLE_MEMBERS, default_members
from nightcast.models.pipeline import Pipeline

GroupFits = list[tuple[slice, Pipeline]]
"""One member's fit on each group of series, in the order of the series."""


class Ensemble:
    """Without `members`, each forecast takes those that suit the data before its origin."""

    def __init__(self, members: Sequence[Any] | None = None) -> None:
        self.is_default = members is None
        members = POSSIBLE_MEMBERS if members is None else members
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

    def priors(self, past: FeatureContext) -> list[tuple[ModelSpec, float]]:
        """The members of a forecast from the end of `past`, each with its prior weight."""
        if not self.is_default:
            return list(zip(self.members, range(len(self.members), 0, -1), strict=True))
        named = {member.name: member for member in self.members}
        chosen = default_members(past.panel, past.target.counts[:, -1])
        return [(named[name], prior) for name, prior in chosen.items()]

    @property
    def falls_back(self) -> Flags:
        """[series]: those that every member leaves to the naive forecast, as too short."""
        short = [np.concatenate([fit.short_ for _, fit in fits]) for fits in self.fits_]
        return np.asarray(np.all(short, axis=0))

    def fit(self, context: FeatureContext, weights: Floats, seed: int, groups: list[slice]) -> Self:
        """`weights` are learned beforehand, from the members' backtest errors."""
        fits = [fit_groups(member, context, seed, groups) for member in self.members]
        return self.with_fits(fits, weights)

    def with_fits(self, fits: list[GroupFits], weights: Floats) -> Self:
        self.fits_, self.weights_ = fits, weights
        return self

    def predict_members(self, context: FeatureContext, origins: Ints) -> list[Floats]:
        """Each member's `Pipeline.knots`."""
        return [
            np.concatenate([fit.knots(context.take(group), origins) for group, fit in fits])
            for fits in self.fits_
        ]

    def predict(self, context: FeatureContext, origins: Ints) -> Floats:
        points = np.array([point_of(knots) for knots in self.predict_members(context, origins)])
        return np.asarray((self.weights_ * points).sum(axis=0))

    def findings(self) -> Findings:
        """A single member's own, from its first group."""
        return self.fits_[0][0][1].findings()


def fit_groups(
    spec: ModelSpec, context: FeatureContext, seed: int, groups: list[slice]
) -> GroupFits:
    return [(group, Pipeline(spec, seed).fit(context.take(group))) for group in groups]


def members_of(spec: ModelSpec, past: FeatureContext | None = None) -> tuple[ModelSpec, ...]:
    """The models that are fitted for a spec: an ensemble's members, or the spec itself.

    With `past`, those of a forecast from its end; without, all that it may hold.
    """
    ensemble = Ensemble.of(spec)
    return ensemble.members if past is None else tuple(m for m, _ in ensemble.priors(past))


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
