"""A weighted mean of other models, weighted by their earlier out-of-sample errors."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from nightcast.arrays import Floats, Ints
from nightcast.config.model import ModelSpec
from nightcast.errors import InputError
from nightcast.features.context import FeatureContext
from nightcast.models.contract import Findings, Fitted, completed, contributions_of

_MEMBERS = ("hybrid", "neural", "neural_smoothing", "smoothing")


class Ensemble:
    """The recipe. The engine backtests the members once and asks only for the weights."""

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


class Blend:
    """Fitted members under fixed weights."""

    def __init__(self, members: Mapping[str, Fitted], weights: Floats) -> None:
        self.members = members
        self.weights = weights

    def forecasts(self, context: FeatureContext, origins: Ints) -> Floats:
        """[member, series, origin, step]."""
        return np.array([member.predict(context, origins) for member in self.members.values()])

    def predict(self, context: FeatureContext, origins: Ints) -> Floats:
        return np.asarray((self.weights * self.forecasts(context, origins)).sum(axis=0))

    def contributions(self, context: FeatureContext, origins: Ints) -> dict[str, Floats]:
        """The calendar's and known columns' effects, as the first member that can say sees them.

        What the other members add to or take from its forecast goes to the rest.
        """
        for member in self.members.values():
            if parts := contributions_of(member, context, origins):
                return completed(parts, self.predict(context, origins))
        return {}


def weights_table(members: Sequence[ModelSpec], weights: Floats) -> Findings:
    """Each member's weight, averaged over the series and steps."""
    names, means = [member.name for member in members], weights.mean(axis=(1, 2, 3))
    table = pd.DataFrame({"member": names, "weight": means})
    return Findings(tables={"weights": table.sort_values("weight", ascending=False)})
