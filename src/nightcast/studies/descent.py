"""Gradient descent with a self-halving rate, in batch and stochastic form."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from nightcast.arrays import Floats, Ints
from nightcast.models.moments import Moments, dense

Batches = Callable[[], list[Ints] | list[slice]]
"""Gives the rows of each update of one iteration."""

_SMOOTHINGS = (1e-1, 1e-2, 1e-3, 1e-4)
"""Absolute loss has a kink at zero, where descent stalls, so it is rounded off ever more finely."""


@dataclass(frozen=True, eq=False)
class Descent:
    point: Floats
    costs: list[float]
    """Before the first iteration and after each one. It never rises."""
    converged: bool


@dataclass(frozen=True)
class StepRule:
    rate: float
    tolerance: float
    max_iter: int

    def descend(
        self,
        start: Floats,
        cost: Callable[[Floats], float],
        step: Callable[[Floats, float], Floats],
    ) -> Descent:
        """A step that raises the cost is taken back, and the rate halved.

        It has converged when a step changes the cost by under `tolerance` of the first cost.
        """
        point, rate, costs = start, self.rate, [cost(start)]
        with np.errstate(over="ignore", invalid="ignore"):
            for _ in range(self.max_iter):
                trial = step(point, rate)
                trial_cost = cost(trial)
                gain = costs[-1] - trial_cost
                if gain > 0:
                    point = trial
                else:
                    rate /= 2
                costs.append(trial_cost if gain > 0 else costs[-1])
                if abs(gain) <= self.tolerance * costs[0]:
                    return Descent(point, costs, converged=True)
        return Descent(point, costs, converged=False)


def descend(
    X: Any,
    y: Floats,
    weights: Floats,
    rule: StepRule,
    absolute: bool,
    batch_size: int | None,
    random_state: int | None,
) -> Descent:
    """Linear regression on squared or `absolute` loss. Without a `batch_size`, batch descent."""
    moments = Moments.of(X, y, weights)
    if not (batch_size or absolute):
        return _descend_on_moments(moments, rule)
    random = check_random_state(random_state)

    def batches() -> list[Ints] | list[slice]:
        if batch_size:
            return np.array_split(random.permutation(len(y)), -(-len(y) // batch_size))
        return [slice(None)]

    return _RowDescent(X, y, weights, moments).run(rule, absolute, batches)


def _descend_on_moments(moments: Moments, rule: StepRule) -> Descent:
    """Batch descent on squared loss. An iteration costs the same whatever the number of rows.

    Its point is the intercept, then the coefficients; its cost is the mean squared error.
    """
    units = moments.deviations[:-1]
    covariance = moments.gram / np.outer(units, units) / moments.weight
    cross = moments.products[:-1, -1] / units / moments.weight
    variance = float(moments.products[-1, -1] / moments.weight)
    run = rule.descend(
        np.zeros(len(units)),
        lambda point: variance + float(point @ (covariance @ point - 2 * cross)),
        lambda point, rate: point - rate * (covariance @ point - cross),
    )
    # Of the coefficients that predict alike, take those that the other solvers give.
    whitened = moments.whitener.T @ moments.gram @ (run.point / units) / moments.weight
    coefficients = moments.whitener @ whitened
    point = np.append(moments.intercept(coefficients), coefficients)
    return Descent(point, run.costs, run.converged)


class _RowDescent:
    """Descent that reads the rows: stochastic, or on absolute loss. Features are whitened."""

    def __init__(self, X: Any, y: Floats, weights: Floats, moments: Moments) -> None:
        self.moments = moments
        self.unit = float(moments.deviations[-1])
        whitened = (dense(X) - moments.means[:-1]) @ moments.whitener
        self.features = np.column_stack([np.ones(len(y)), whitened])
        self.target = (y - moments.means[-1]) / self.unit
        self.weights = weights / weights.mean()

    def run(self, rule: StepRule, absolute: bool, batches: Batches) -> Descent:
        run = Descent(np.zeros(self.features.shape[1]), [], converged=False)
        for smoothing in _SMOOTHINGS if absolute else (None,):
            left = rule.max_iter - max(len(run.costs) - 1, 0)
            stage = self._stage(
                StepRule(rule.rate, rule.tolerance, left), run.point, smoothing, batches
            )
            run = Descent(stage.point, run.costs[:-1] + stage.costs, stage.converged)
        coefficients = self.unit * self.moments.whitener @ run.point[1:]
        intercept = self.unit * run.point[0] + self.moments.intercept(coefficients)
        costs = np.array(run.costs) * self.unit ** (1 if absolute else 2)
        return Descent(np.append(intercept, coefficients), costs.tolist(), run.converged)

    def _stage(
        self,
        rule: StepRule,
        start: Floats,
        smoothing: float | None,
        batches: Batches,
    ) -> Descent:
        def cost(point: Floats) -> float:
            squares = (self.features @ point - self.target) ** 2
            losses = squares if smoothing is None else np.sqrt(squares + smoothing**2)
            return float(self.weights @ losses) / len(losses)

        def step(point: Floats, rate: float) -> Floats:
            parts = batches()
            rate *= len(parts) / len(self.target)
            for rows in parts:
                features = self.features[rows]
                slopes = features @ point - self.target[rows]
                if smoothing is not None:
                    slopes /= np.sqrt(slopes**2 + smoothing**2)
                point = point - rate * ((self.weights[rows] * slopes) @ features)
            return point

        return rule.descend(start, cost, step)
