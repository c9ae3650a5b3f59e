"""Gaussian linear regression with Normal and HalfNormal priors."""

from typing import Any, Self

import numpy as np
from pydantic import ValidationError

from nightcast.arrays import Floats
from nightcast.config.analysis import Sampling
from nightcast.errors import InputError
from nightcast.features.encoder import Encoder
from nightcast.models.contract import Findings
from nightcast.models.moments import Moments
from nightcast.models.regressor import LinearRegressor
from nightcast.studies.bayes import nuts
from nightcast.studies.bayes.chains import convergence_warnings
from nightcast.studies.bayes.posterior import Posterior, Prior


class Bayesian(LinearRegressor):
    """Predicts the posterior mean. A row's weight counts as that many copies of it.

    Args:
        engine: `exact`, or `nuts` to sample with PyMC; the last four settings are its own.
        coefficients: Normal(0, this) on every weight. Default: scaled to the data.
        sigma: HalfNormal(this) on the noise's deviation. Default: the target's deviation.
    """

    def __init__(
        self,
        engine: str = "exact",
        coefficients: float | None = None,
        sigma: float | None = None,
        random_state: int = 0,
        chains: int = 4,
        warm_up: int = 1_000,
        draws: int = 2_000,
        target_accept: float = 0.95,
    ) -> None:
        self.engine = engine
        self.coefficients = coefficients
        self.sigma = sigma
        self.random_state = random_state
        self.chains = chains
        self.warm_up = warm_up
        self.draws = draws
        self.target_accept = target_accept

    def check_params(self) -> None:
        for name in ("coefficients", "sigma"):
            if getattr(self, name) is not None:
                self._require_positive(name)
        if self._sampling().engine == "nuts":
            nuts.require_pymc()

    def fit(self, X: Any, y: Floats, sample_weight: Floats | None = None) -> Self:
        moments = Moments.of(*self._training_rows(X, y, sample_weight))
        prior = Prior.of(moments, self.coefficients, self.sigma)
        if self.engine == "exact":
            mean, self.covariance_ = Posterior.of(prior, moments).moments()
            self.diagnostics_ = None
        else:
            chains = nuts.sample(prior, moments, self._sampling(), self.random_state)
            mean, self.covariance_ = chains.pooled.mean(axis=0), np.cov(chains.pooled.T)
            self.diagnostics_ = chains.diagnostics()
        self.intercept_, self.coef_, self.sigma_ = float(mean[0]), mean[1:-1], float(mean[-1])
        return self

    def findings(self, encoder: Encoder) -> Findings:
        unscaling = encoder.unscaling()
        variances = np.diag(unscaling @ self.covariance_[:-1, :-1] @ unscaling.T)
        table = self.weights_table(encoder).assign(unscaled_sd=np.sqrt(variances))
        warnings = (
            () if self.diagnostics_ is None else convergence_warnings(self.diagnostics_, "NUTS")
        )
        return Findings(tables={"coefficients": table}, warnings=warnings)

    def _sampling(self) -> Sampling:
        try:
            return Sampling(**{name: getattr(self, name) for name in Sampling.model_fields})
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(
                f"`{problem['loc'][0]}` is {problem['input']!r}. {problem['msg']}."
            ) from None
