"""One posterior by either engine, and the posteriors of rows that arrive block by block."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import pandas as pd

from nightcast.config.analysis import Sampling, Updating
from nightcast.models.moments import Moments
from nightcast.studies.bayes import nuts
from nightcast.studies.bayes.chains import Chains
from nightcast.studies.bayes.posterior import Posterior, Prior


@dataclass(frozen=True, eq=False)
class Inference:
    chains: Chains
    table: pd.DataFrame


@dataclass(frozen=True)
class Engine:
    sampling: Sampling
    parameters: tuple[str, ...]
    seed: int

    def infer(self, prior: Prior, moments: Moments) -> Inference:
        """The exact engine's means and SDs come from the posterior itself, not from its draws."""
        if self.sampling.engine == "nuts":
            chains = nuts.sample(prior, moments, self.sampling, self.seed)
            mean, sd = chains.pooled.mean(axis=0), chains.pooled.std(axis=0, ddof=1)
        else:
            posterior, shape = (
                Posterior.of(prior, moments),
                (self.sampling.chains, self.sampling.draws),
            )
            draws = posterior.draw(shape[0] * shape[1], np.random.default_rng(self.seed))
            chains = Chains(draws.reshape(*shape, -1))
            mean, covariance = posterior.moments()
            sd = np.sqrt(np.diag(covariance))
        summary = pd.DataFrame({"parameter": self.parameters, "mean": mean, "sd": sd})
        return Inference(chains, summary.join(chains.diagnostics()))

    def update(self, prior: Prior, blocks: Sequence[Moments], updating: Updating) -> pd.DataFrame:
        """The posterior after each block.

        The prior and the summed moments of the rows so far are the joint posterior, so `exact`
        carries those forward, and loses nothing.
        """
        tables = []
        for number, (block, seen) in enumerate(zip(blocks, accumulate(blocks), strict=True), 1):
            table = self.infer(prior, seen if updating == "exact" else block).table
            if updating == "moment_matched":
                prior = _matched(table)
            labels = {"updating": updating, "block": number, "rows": int(seen.weight)}
            tables.append(table.assign(**labels)[[*labels, *table]])
        return pd.concat(tables, ignore_index=True)


def _matched(posterior: pd.DataFrame) -> Prior:
    """Independent priors with the weights' means and SDs, and σ's mean."""
    mean, sd = posterior["mean"].to_numpy(), posterior["sd"].to_numpy()
    return Prior(mean[:-1], np.diag(sd[:-1]), float(mean[-1] / np.sqrt(2 / np.pi)))
