"""The same posterior, sampled by PyMC's No-U-Turn sampler."""

import importlib.util
import logging
import threading
import warnings

import numpy as np

from nightcast.config.analysis import Sampling
from nightcast.errors import InputError
from nightcast.models.moments import Moments
from nightcast.studies.bayes.chains import Chains
from nightcast.studies.bayes.posterior import Prior, Rotated

# PyTensor's compiler keeps global state.
_ONE_AT_A_TIME = threading.Lock()


def require_pymc() -> None:
    if importlib.util.find_spec("pymc") is None:
        raise InputError(
            "`engine: nuts` needs PyMC. Install it with `pip install 'nightcast[bayes]'`, "
            "or use `engine: exact`."
        )


def sample(prior: Prior, moments: Moments, sampling: Sampling, seed: int) -> Chains:
    """The rotated coordinates are uncorrelated, and cost the same for any number of rows."""
    require_pymc()
    model = Rotated.of(prior, moments)
    # The sampler starts near 0 with steps near 1, so it is given coordinates of about that size.
    unit = float(np.sqrt(model.residual / model.rows))
    (centre,), (variance,) = model.given(np.array([unit]))
    spread = np.sqrt(variance)
    with _ONE_AT_A_TIME:
        warnings.filterwarnings("ignore", category=FutureWarning, module="arviz")
        import pymc as pm

        logging.getLogger("pymc").setLevel(logging.ERROR)
        with pm.Model():
            start = np.zeros(len(centre))
            z = centre + spread * pm.Normal("z", -centre / spread, 1 / spread, initval=start)
            sigma = unit * pm.HalfNormal("sigma", prior.sigma / unit, initval=1.0)
            squares = model.residual + ((model.observed - model.gains * z) ** 2).sum()
            pm.Potential("likelihood", -model.rows * pm.math.log(sigma) - squares / (2 * sigma**2))
            trace = pm.sample(
                sampling.draws,
                tune=sampling.warm_up,
                chains=sampling.chains,
                cores=1,
                target_accept=sampling.target_accept,
                random_seed=seed,
                progressbar=False,
                compute_convergence_checks=False,
            )
    weights = model.weights(centre + spread * np.asarray(trace.posterior["z"]))
    draws = np.dstack([weights, unit * np.asarray(trace.posterior["sigma"])])
    return Chains(draws, int(np.sum(np.asarray(trace.sample_stats["diverging"]))))
