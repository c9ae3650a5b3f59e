"""Move the series' means toward separate forecasts of their totals: MinT with structural scaling.

Each series has the variance of its own forecast distribution, and each group the sum of its
series'. So no backtest error is needed, the solve is sparse and over the groups, and memory is
linear in the series. A covariance of past errors, shrunk or diagonal, was no more accurate.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.special import expit, logit

from nightcast.arrays import Floats

_LARGEST_GAP = 1.5
"""In standard deviations of a group's sum. A larger gap mostly means that the group's model missed
what the series' model knows, such as a promotion."""
_SHARED_VARIANCE = 0.03
"""The correlation between series in that deviation, without which a large group could not move."""
_PRIOR_WEIGHT, _LEAST_WEIGHT = 0.75, 0.05
_SHARPNESS = 10
"""On four origins, erring 3.5% more than bottom-up halves the odds of reconciling."""


@dataclass(frozen=True)
class MinTrace:
    """`members` are [group, series], with 1 where a series counts in a group. The series' `means`
    and standard `deviations` are [series, step], and the groups' own `totals` [group, step]."""

    weight: float = _PRIOR_WEIGHT
    """The rest goes to bottom-up. The default is for where there are no errors to learn from."""

    @classmethod
    def fit(
        cls,
        members: sparse.csr_array,
        totals: Floats,
        means: Floats,
        deviations: Floats,
        actuals: Floats,
    ) -> "MinTrace | None":
        """From earlier origins, which are a middle axis. None where bottom-up did far better."""
        judged = np.flatnonzero(~np.isnan(actuals + means).all(axis=(0, 2)))
        floor = np.where(np.nanmin(actuals, axis=(1, 2), initial=0) < 0, -np.inf, 0)[:, None]
        losses = np.zeros((2, sum(members.shape)))
        for at in judged:
            moved = cls(1.0).reconcile(members, totals[:, at], means[:, at], deviations[:, at])
            for loss, own in zip(losses, (means[:, at], np.maximum(moved, floor)), strict=True):
                errors = np.nan_to_num(actuals[:, at] - own)
                loss += np.abs(np.vstack([members @ errors, errors])).sum(axis=1)
        bottom_up, reconciled = np.log(losses + 1e-3 * losses.mean(axis=0) + 1e-300)
        # The groups count as much as the series, however few they are.
        gain = np.mean([own.mean() for own in np.split(bottom_up - reconciled, [len(totals)])])
        weight = float(expit(logit(_PRIOR_WEIGHT) + _SHARPNESS * np.sqrt(len(judged)) * gain))
        return cls(weight) if weight > _LEAST_WEIGHT else None

    def reconcile(
        self, members: sparse.csr_array, totals: Floats, means: Floats, deviations: Floats
    ) -> Floats:
        """The series' new means, before their limits. A mean of exactly zero, as on a closed day,
        stays so."""
        deviations = np.nan_to_num(deviations)
        largest = _LARGEST_GAP * np.sqrt(
            members @ deviations**2 + _SHARED_VARIANCE * (members @ deviations) ** 2
        )
        gaps = np.clip(np.nan_to_num(totals - members @ np.nan_to_num(means)), -largest, largest)
        variances = (deviations**2).mean(axis=1)
        spread, of_groups = members.multiply(variances[None]).T, members @ variances
        # A group without variance has no gap either, so any diagonal keeps the system solvable.
        system = sparse.diags_array(np.where(of_groups > 0, of_groups, 1)) + members @ spread
        change = spread @ spsolve(sparse.csc_array(system), gaps).reshape(gaps.shape)
        return np.where(means == 0, 0, means + self.weight * change)
