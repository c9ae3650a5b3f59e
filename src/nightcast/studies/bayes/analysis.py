"""The Bayesian analysis of a job: Gaussian linear regression of its target on its features."""

import numpy as np
import pandas as pd

from nightcast.arrays import Floats
from nightcast.config.analysis import Analysis
from nightcast.config.job import Job
from nightcast.data.panel import Panel
from nightcast.data.table import Table
from nightcast.studies.bayes.chains import Chains, convergence_warnings
from nightcast.studies.bayes.classical import checks, describe_sample, least_squares
from nightcast.studies.bayes.inference import Engine, Inference
from nightcast.studies.bayes.observations import Observations
from nightcast.studies.bayes.posterior import Prior
from nightcast.studies.bayes.result import BayesianAnalysis

_ROWS_SIMULATED = 1_000


def analyse(job: Job, data: Panel | Table) -> BayesianAnalysis:
    settings = job.analysis or Analysis()
    observations = Observations.of(job, data, settings.features)
    moments, count = observations.moments(), len(observations.target)
    engine = Engine(settings, observations.parameters, job.seed)
    priors = {
        name: Prior.of(moments, scales.coefficients, scales.sigma).widened(scales.widen)
        for name, scales in settings.priors.items()
    }
    first = next(iter(priors))
    shown = np.linspace(0, count - 1, min(count, _ROWS_SIMULATED)).astype(int)
    simulated = {
        name: _simulate(prior, observations.values[shown], settings.prior_draws, job.seed)
        for name, prior in priors.items()
    }
    fits = {name: engine.infer(prior, moments) for name, prior in priors.items()}
    block_rows = np.array_split(np.arange(count), min(settings.blocks, count))
    blocks = [observations.moments(rows) for rows in block_rows]
    updates = [engine.update(priors[first], blocks, updating) for updating in settings.updating]
    tables = describe_sample(observations) | {
        "least_squares": least_squares(observations, moments),
        "checks": checks(observations, moments),
        "prior_predictive": _prior_predictive_summary(simulated, observations.target),
        "posterior": fits[first].table,
        "sensitivity": _sensitivity(fits, fits[first].table),
        "sequential": pd.concat(updates, ignore_index=True),
    }
    return BayesianAnalysis(
        f"Gaussian regression of {observations.target_name} on {len(observations.names)} "
        f"feature(s), {count:,} rows, under the prior {first!r}, by the {settings.engine} engine.",
        observations.parameters,
        tables,
        _draws(fits[first].chains, observations.parameters),
        fits[first].chains.draws,
        observations.target[shown],
        simulated[first],
        observations.notes + _all_convergence_warnings(tables),
    )


def _simulate(prior: Prior, values: Floats, count: int, seed: int) -> Floats:
    """[draw, row]: prior predictive draws of the target."""
    random = np.random.default_rng(seed)
    draws = prior.draw(count, random)
    noise = draws[:, -1:] * random.standard_normal((count, len(values)))
    return draws[:, :1] + draws[:, 1:-1] @ values.T + noise


def _prior_predictive_summary(simulated: dict[str, Floats], actual: Floats) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "prior": name,
            **dict(
                zip(("low", "median", "high"), np.quantile(y, [0.025, 0.5, 0.975]), strict=True)
            ),
            "share_negative": np.mean(y < 0),
            "share_in_range": np.mean((actual.min() <= y) & (y <= actual.max())),
        }
        for name, y in simulated.items()
    )


def _sensitivity(fits: dict[str, Inference], first: pd.DataFrame) -> pd.DataFrame:
    tables = {
        name: fit.table.assign(shift=(fit.table["mean"] - first["mean"]) / first["sd"])
        for name, fit in fits.items()
    }
    return pd.concat(tables, names=["prior"]).reset_index("prior").reset_index(drop=True)


def _draws(chains: Chains, parameters: tuple[str, ...]) -> pd.DataFrame:
    index = pd.MultiIndex.from_product(map(range, chains.draws.shape[:2]), names=["chain", "draw"])
    return pd.DataFrame(chains.pooled, index, parameters).reset_index()


def _all_convergence_warnings(tables: dict[str, pd.DataFrame]) -> tuple[str, ...]:
    warnings: tuple[str, ...] = ()
    for prior, table in tables["sensitivity"].groupby("prior", sort=False):
        warnings += convergence_warnings(table, f"the prior {prior!r}")
    for (updating, block), table in tables["sequential"].groupby(["updating", "block"]):
        warnings += convergence_warnings(table, f"block {block} of {updating} updating")
    return warnings
