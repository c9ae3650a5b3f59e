import numpy as np
import pytest

from nightcast import backtest
from nightcast.data.load import load
from nightcast.studies.bayes.analysis import analyse

# Means, then SDs, of the intercept, temp, hum and σ.
POSTERIORS = {
    "A": ([2544.7, 6783.6, -2356.2, 1502.1], [380.2, 440.7, 551.1, 56.4]),
    "B": ([2547.6, 6795.7, -2370.1, 1502.7], [381.1, 441.3, 552.4, 56.5]),
    "C": ([2391.7, 5827.6, -1375.2, 1467.6], [319.6, 394.6, 461.4, 52.5]),
}
BLOCKS = {
    1: ([104, 7058, -309, 652], [277, 403, 424]),
    2: ([450, 6357, -240, 1135], [224, 322, 307]),
    3: ([1213, 7407, 187, 1088], [163, 285, 252]),
    4: ([1477, 7611, 452, 1503], [140, 239, 217]),
}


@pytest.fixture(scope="module")
def job(study):
    return study("bike-bayes")


@pytest.fixture(scope="module")
def analysis(job):
    return analyse(job, load(job).data)


def test_the_sample(analysis):
    sample, checks = analysis.tables["sample"].iloc[0], analysis.tables["checks"].set_index("check")
    correlations = analysis.tables["correlations"].set_index("column").to_numpy()
    assert [sample["mean"], sample["sd"]] == pytest.approx([4392.11, 1935.64], abs=0.005)
    assert correlations[np.triu_indices(3, 1)] == pytest.approx([0.612, -0.079, 0.155], abs=0.001)
    assert checks.loc["dispersion", "value"] == pytest.approx(853, abs=0.5)
    assert checks.loc["breusch_pagan", "p_value"] == pytest.approx(0.00044, abs=5e-6)
    assert analysis.prior_predictive.shape == (500, 360)


def test_least_squares(analysis):
    table = analysis.tables["least_squares"]
    assert list(table["estimate"]) == pytest.approx(
        [2547.58, 6795.86, -2370.23, 1497.40], abs=0.005
    )
    assert list(table["low"][:3]) == pytest.approx([1801.30, 5931.57, -3452.04], abs=0.005)
    assert list(table["high"][:3]) == pytest.approx([3293.87, 7660.15, -1288.42], abs=0.005)


@pytest.mark.parametrize("prior", POSTERIORS)
def test_the_exact_posterior(analysis, prior):
    table = analysis.tables["sensitivity"].query("prior == @prior")
    assert (
        pytest.approx(np.array(POSTERIORS[prior]), abs=0.05) == table[["mean", "sd"]].to_numpy().T
    )


def test_the_narrow_prior_moves_both_slopes(analysis):
    shifts = analysis.tables["sensitivity"].query("prior == 'C'")["shift"]
    assert list(shifts.iloc[1:3]) == pytest.approx([-2.17, 1.78], abs=0.005)


@pytest.mark.parametrize("block", BLOCKS)
def test_moment_matched_updating(analysis, block):
    table = analysis.tables["sequential"].query("updating == 'moment_matched' and block == @block")
    assert list(table["mean"]) == pytest.approx(BLOCKS[block][0], abs=0.5)
    assert list(table["sd"].iloc[:3]) == pytest.approx(BLOCKS[block][1], abs=0.5)


def test_exact_updating_ends_at_the_posterior_of_all_rows(analysis):
    table = analysis.tables["sequential"].query("updating == 'exact' and block == 4")
    assert pytest.approx(np.array(POSTERIORS["A"]), abs=0.05) == table[["mean", "sd"]].to_numpy().T


def test_the_leaderboard_s_model_has_the_same_posterior(job):
    table = backtest(job)["bayesian"].findings.tables["coefficients"]
    expected = np.array(POSTERIORS["A"])[:, :3]
    assert pytest.approx(expected, abs=0.05) == table[["unscaled", "unscaled_sd"]].to_numpy().T


def test_nuts_repeats_the_published_run(job):
    pytest.importorskip("pymc")
    only_a = {"priors": {"A": job.analysis.priors["A"]}, "blocks": 1, "updating": ("exact",)}
    settings = job.analysis.model_copy(update=only_a | {"engine": "nuts"})
    table = analyse(job.model_copy(update={"analysis": settings}), load(job).data).tables[
        "posterior"
    ]
    exact, sd = np.array(POSTERIORS["A"])
    for means in exact, [2541, 6784, -2350, 1500]:
        assert (np.abs(table["mean"] - means) / sd).max() < 0.1
    # An interval's ends are far noisier than a mean, in the published run as in this one.
    published = np.array([[5915, 7632], [-3457, -1276]])
    assert (
        np.abs(table[["hdi_low", "hdi_high"]][1:3] - published).max(axis=1) < 0.2 * sd[1:3]
    ).all()
    assert table["r_hat"].max() <= 1.002
    assert table["ess_bulk"].min() >= 3775
    assert table["divergences"].sum() == 0
