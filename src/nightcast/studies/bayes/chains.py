"""Draws from a posterior, and whether they can be trusted.

The diagnostics are the rank-normalised ones of Vehtari and others (2021). They are computed here
because the exact engine must work without ArviZ.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import fft, special, stats

from nightcast.arrays import Floats

HDI_MASS = 0.95
_HIGHEST_R_HAT = 1.01
_FEWEST_EFFECTIVE = 400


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
        faults = pd.DataFrame(
            {
                f"R-hat above {_HIGHEST_R_HAT}": ~(table["r_hat"] <= _HIGHEST_R_HAT),
                f"ESS under {_FEWEST_EFFECTIVE}": ~(
                    np.minimum(table["ess_bulk"], table["ess_tail"]) >= _FEWEST_EFFECTIVE
                ),
                "divergences": self.divergences > 0,
            }
        )
        flags = [", ".join(faults.columns[row]) for row in faults.to_numpy()]
        return table.assign(divergences=self.divergences, flag=flags)


def distrust(diagnostics: pd.DataFrame, what: str) -> tuple[str, ...]:
    """A warning if any row of a table of diagnostics is flagged."""
    faults = sorted({fault for flag in diagnostics["flag"] if flag for fault in flag.split(", ")})
    if not faults:
        return ()
    return (
        f"Do not trust the draws of {what}: {', '.join(faults)}. "
        "Raise `draws`, `warm_up` or `target_accept`.",
    )


def autocorrelation(chains: Floats) -> Floats:
    """[chain, lag], from [chain, draw]."""
    covariance = _autocovariance(chains)
    return covariance / covariance[:, :1]


def _diagnose(chains: Floats) -> dict[str, float]:
    half = chains.shape[1] // 2
    halves = np.vstack([chains[:, :half], chains[:, -half:]])
    bulk, folded = _normalised(halves), _normalised(np.abs(halves - np.median(halves)))
    low, high = _shortest_interval(chains.ravel())
    with np.errstate(invalid="ignore", divide="ignore"):
        tails = [_effective_size(1.0 * (halves <= q)) for q in np.quantile(chains, [0.05, 0.95])]
        return {
            "hdi_low": low,
            "hdi_high": high,
            "r_hat": max(_r_hat(bulk), _r_hat(folded)),
            "ess_bulk": _effective_size(bulk),
            "ess_tail": min(tails),
        }


def _shortest_interval(draws: Floats) -> tuple[float, float]:
    ordered, inside = np.sort(draws), int(HDI_MASS * len(draws))
    start = np.argmin(ordered[inside:] - ordered[:-inside])
    return float(ordered[start]), float(ordered[start + inside])


def _normalised(chains: Floats) -> Floats:
    ranks = stats.rankdata(chains).reshape(chains.shape)
    return np.asarray(special.ndtri((ranks - 3 / 8) / (chains.size + 1 / 4)))


def _variances(chains: Floats) -> tuple[float, float]:
    """Within chains, and the estimate that also counts the differences between them."""
    between = chains.mean(axis=1).var(ddof=1)
    return chains.var(axis=1, ddof=1).mean(), chains.var(axis=1).mean() + between


def _r_hat(chains: Floats) -> float:
    within, overall = _variances(chains)
    return float(np.sqrt(overall / within))


def _autocovariance(chains: Floats) -> Floats:
    length = chains.shape[1]
    spectrum = fft.rfft(chains - chains.mean(axis=1, keepdims=True), 2 * length)
    return np.asarray(fft.irfft(np.abs(spectrum) ** 2)[:, :length] / length)


def _effective_size(chains: Floats) -> float:
    """Geyer's rule: sum autocorrelations in pairs, while the pairs are positive and falling."""
    within, overall = _variances(chains)
    correlation = 1 - (within - _autocovariance(chains).mean(axis=0)) / overall
    correlation[0] = 1
    pairs = correlation[: len(correlation) // 2 * 2].reshape(-1, 2).sum(axis=1)
    time = 2 * np.minimum.accumulate(np.maximum(pairs, 0)).sum() - 1
    return float(chains.size / np.maximum(time, 1 / np.log10(chains.size)))
