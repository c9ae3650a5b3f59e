"""Linear regression by the normal equation, by gradient descent, or with a penalty."""

from typing import Any, Self

import numpy as np

from nightcast.arrays import Floats
from nightcast.errors import InputError
from nightcast.features.encoder import Encoder
from nightcast.models.contract import Findings
from nightcast.models.moments import Moments
from nightcast.models.regressor import LinearRegressor

_MAX_ITERATIONS = {"batch": 100_000, "stochastic": 500, "lasso": 10_000}


class Linear(LinearRegressor):
    """Stable on collinear columns: the weights of a category's one-hot columns sum to zero.

    Args:
        solver: `normal`, `batch` or `stochastic`. Default: `normal`, or `batch` for absolute loss.
        loss: `squared` or `absolute`.
        penalty: `ridge` or `lasso`, fitted by scikit-learn with its meaning of `alpha`.
        learning_rate: Where descent's rate starts. It halves whenever a step raises the cost.
        tolerance: Descent stops when a step changes the cost by under this share of the first.
        max_iter: The most iterations; for `stochastic`, passes over the rows.
        batch_size: Rows in each update of `stochastic`.
    """

    def __init__(
        self,
        solver: str | None = None,
        loss: str = "squared",
        penalty: str | None = None,
        alpha: float = 1.0,
        learning_rate: float = 20.0,
        tolerance: float = 1e-10,
        max_iter: int | None = None,
        batch_size: int = 32,
        random_state: int | None = None,
    ) -> None:
        self.solver = solver
        self.loss = loss
        self.penalty = penalty
        self.alpha = alpha
        self.learning_rate = learning_rate
        self.tolerance = tolerance
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.random_state = random_state

    def check_params(self) -> None:
        self._require_choice("solver", "normal", "batch", "stochastic", None)
        self._require_choice("loss", "squared", "absolute")
        self._require_choice("penalty", "ridge", "lasso", None)
        for name in ("alpha", "learning_rate", "tolerance"):
            self._require_positive(name)
        self._require_positive("batch_size", whole=True)
        if self.max_iter is not None:
            self._require_positive("max_iter", whole=True)
        if self.penalty and (self.solver or self.loss != "squared"):
            raise InputError("A `penalty` has its own solver and loss. Remove `solver` and `loss`.")
        if self.solver == "normal" and self.loss == "absolute":
            raise InputError("The normal equation needs squared loss. Use `solver: batch`.")

    def fit(self, X: Any, y: Floats, sample_weight: Floats | None = None) -> Self:
        X, y, weights = self._training_rows(X, y, sample_weight)
        solver = self.penalty or self.solver or ("normal" if self.loss == "squared" else "batch")
        max_iter = self.max_iter or _MAX_ITERATIONS.get(solver, 1)
        self.n_iter_, self.converged_, self.costs_ = 1, True, np.empty(0)
        if self.penalty:
            self._penalise(X, y, weights, max_iter)
        elif solver == "normal":
            moments = Moments.of(X, y, weights)
            self.coef_ = moments.least_squares()
            self.intercept_ = moments.intercept(self.coef_)
        else:
            self._descend(X, y, weights, max_iter)
        return self

    def findings(self, encoder: Encoder) -> Findings:
        stalled = f"Did not converge in {self.n_iter_:,} iterations. Raise `max_iter`."
        return Findings(
            {"cost": self.costs_} if len(self.costs_) else {},
            {"coefficients": self.weights_table(encoder)},
            () if self.converged_ else (stalled,),
        )

    def _descend(self, X: Any, y: Floats, weights: Floats, max_iter: int) -> None:
        from nightcast.studies.descent import StepRule, descend

        rule = StepRule(self.learning_rate, self.tolerance, max_iter)
        batch_size = self.batch_size if self.solver == "stochastic" else None
        run = descend(X, y, weights, rule, self.loss == "absolute", batch_size, self.random_state)
        self.intercept_, self.coef_ = float(run.point[0]), run.point[1:]
        self.n_iter_, self.converged_ = len(run.costs) - 1, run.converged
        self.costs_ = np.array(run.costs)

    def _penalise(self, X: Any, y: Floats, weights: Floats, max_iter: int) -> None:
        from sklearn.linear_model import Lasso, Ridge

        if self.penalty == "ridge":
            model = Ridge(self.alpha, tol=self.tolerance).fit(X, y, weights)
        else:
            model = Lasso(self.alpha, max_iter=max_iter, tol=1e-6).fit(X, y, weights)
            self.n_iter_, self.converged_ = max(model.n_iter_, 1), model.n_iter_ < max_iter
        self.coef_, self.intercept_ = model.coef_, float(model.intercept_)
