import numpy as np
import pytest
from scipy import signal

from nightcast.studies.bayes.chains import Chains, autocorrelation, distrust


def chains(memory=0.0, draws=1000):
    noise = np.random.default_rng(0).standard_normal((4, draws))
    return signal.lfilter([1], [1, -memory], noise)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("memory", [-0.3, 0, 0.8])
def test_diagnostics_match_arviz(memory):
    az = pytest.importorskip("arviz")
    draws = np.exp(chains(memory)) + 0.05 * np.arange(4)[:, None]
    found = Chains(draws[..., None]).diagnostics().iloc[0]
    assert found["r_hat"] == pytest.approx(float(az.rhat(draws)), abs=1e-4)
    assert found["ess_bulk"] == pytest.approx(float(az.ess(draws, method="bulk")), rel=0.02)
    tail = az.ess(draws, method="tail", prob=(0.05, 0.95))
    assert found["ess_tail"] == pytest.approx(float(tail), rel=0.02)
    assert [found["hdi_low"], found["hdi_high"]] == pytest.approx(az.hdi(draws.ravel(), 0.95))


@pytest.mark.parametrize(
    ("draws", "divergences", "flag"),
    [
        (chains(), 0, ""),
        (chains(), 3, "divergences"),
        (chains() + np.arange(4)[:, None], 0, "R-hat above 1.01, ESS under 400"),
        (np.ones((4, 100)), 0, "R-hat above 1.01, ESS under 400"),
    ],
)
def test_bad_draws_are_flagged(draws, divergences, flag):
    table = Chains(draws[..., None], divergences).diagnostics()
    assert table["flag"].item() == flag
    assert len(distrust(table, "it")) == bool(flag)


def test_autocorrelation_decays_as_the_process_does():
    found = autocorrelation(chains(0.8, draws=20_000)).mean(axis=0)
    assert found[:4] == pytest.approx(0.8 ** np.arange(4), abs=0.01)
