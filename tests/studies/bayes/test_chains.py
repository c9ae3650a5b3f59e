import numpy as np
import pytest
from scipy import signal

from nightcast.studies.bayes.chains import Chains, autocorrelation, convergence_warnings


def chains(memory=0.0, draws=1000):
    noise = np.random.default_rng(0).standard_normal((4, draws))
    return signal.lfilter([1], [1, -memory], noise)


@pytest.mark.parametrize("memory", [-0.3, 0, 0.8])
def test_diagnostics_are_those_that_theory_gives_for_an_autoregressive_chain(memory):
    found = Chains(chains(memory, 50_000)[..., None]).diagnostics().iloc[0]
    bound = 1.96 / np.sqrt(1 - memory**2)
    assert found["r_hat"] == pytest.approx(1, abs=1e-3)
    assert found["ess_bulk"] == pytest.approx(200_000 * (1 - memory) / (1 + memory), rel=0.05)
    assert [found["hdi_low"], found["hdi_high"]] == pytest.approx([-bound, bound], rel=0.03)


@pytest.mark.parametrize(
    ("draws", "divergences", "flag"),
    [
        (chains(), 0, ""),
        (chains(), 3, "divergences"),
        (chains() + np.arange(4)[:, None], 0, "R-hat above 1.01, ESS under 400"),
        (np.ones((4, 100)), 0, "R-hat above 1.01"),
    ],
)
def test_bad_draws_are_flagged(draws, divergences, flag):
    table = Chains(draws[..., None], divergences).diagnostics()
    assert table["flag"].item() == flag
    assert len(convergence_warnings(table, "it")) == bool(flag)


def test_autocorrelation_decays_as_the_process_does():
    found = autocorrelation(chains(0.8, draws=20_000)).mean(axis=0)
    assert found[:4] == pytest.approx(0.8 ** np.arange(4), abs=0.01)
