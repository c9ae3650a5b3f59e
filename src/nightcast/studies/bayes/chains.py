"""Draws from a posterior, and their convergence diagnostics."""

from dataclasses import dataclass
from importlib import import_module

import numpy as np
import pandas as pd

from nightcast.arrays import Floats

array_stats = import_module("arviz_stats.base").array_stats  # It has no type annotations.

HDI_MASS = 0.95
_MAX_R_HAT = 1.01
_MIN_ESS = 400


@dataclass(frozen=True, eq=False)
class Chains:
    draws: Floats
    """[chain, draw, parameter]: the weights, then σ."""
    divergences: int = 0

    @property
    def pooled(self) -> Floats:
        return self.draws.reshape(-1, self.draws.shape[-1])

    def diagnostics(self) -> pd.DataFrame:
        """One row per parameter. `flag` says what is wrong, and is empty when nothing is."""
        table = pd.DataFrame(map(_diagnose, np.moveaxis(self.draws, -1, 0)))
        problems = pd.DataFrame(
            {
                f"R-hat above {_MAX_R_HAT}": ~(table["r_hat"] <= _MAX_R_HAT),
                f"ESS under {_MIN_ESS}": ~(
                    np.minimum(table["ess_bulk"], table["ess_tail"]) >= _MIN_ESS
                ),
                "divergences": self.divergences > 0,
            }
        )
        flags = [", ".join(problems.columns[row]) for row in problems.to_numpy()]
        return table.assign(divergences=self.divergences, flag=flags)


def convergence_warnings(diagnostics: pd.DataFrame, what: str) -> tuple[str, ...]:
    """A warning if any row of a table of diagnostics is flagged."""
    problems = sorted(
        {problem for flag in diagnostics["flag"] if flag for problem in flag.split(", ")}
    )
    if not problems:
        return ()
    return (
        f"The chains of {what} have not converged: {', '.join(problems)}. "
        "Raise `draws`, `warm_up` or `target_accept`.",
    )


def autocorrelation(chains: Floats) -> Floats:
    """[chain, lag], from [chain, draw]."""
    return np.asarray(array_stats.autocorr(chains))


def _diagnose(chains: Floats) -> dict[str, float]:
    low, high = array_stats.hdi(chains.ravel(), HDI_MASS)
    with np.errstate(invalid="ignore", divide="ignore"):
        return {
            "hdi_low": low,
            "hdi_high": high,
            "r_hat": float(array_stats.rhat(chains)),
            "ess_bulk": float(array_stats.ess(chains, method="bulk")),
            "ess_tail": float(array_stats.ess(chains, method="tail", prob=(0.05, 0.95))),
        }
