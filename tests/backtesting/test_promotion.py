import numpy as np
import pandas as pd
import pytest
from scipy import stats

from nightcast.backtesting.error_sums import ErrorSums
from nightcast.backtesting.promotion import decide, with_champion
from nightcast.backtesting.result import BacktestResult, Method, ModelResult
from nightcast.backtesting.significance import compare, standard_error
from nightcast.config.load import load_job
from nightcast.config.model import ModelSpec

NAIVE, LINEAR = ModelSpec.model_validate("naive"), ModelSpec.model_validate("linear")
ERRORS = np.random.default_rng(0).gamma(4, 2, 40)
NOISE = np.random.default_rng(1).normal(0, 2, 40)
NOISE -= NOISE.mean()


def board(optimistic=None, **errors):
    method = Method("made up", optimistic)
    job = load_job({"name": "job", "data": {"target": "y"}})
    rows = pd.DataFrame({"series": "y", "block": range(40), "actual": 0.0})
    rows = rows.assign(naive=0.0, scale=1.0, rms=1.0)
    results = []
    for name, error in errors.items():
        values = dict.fromkeys(["forecast", "lower", "upper", "mean"], error)
        sums, spec = ErrorSums.of(rows, values, job), ModelSpec.model_validate(name)
        results.append(ModelResult(spec, method, values, sums.scores(), sums=sums))
    ranked = sorted(results, key=lambda result: result.metrics["mae"])
    return BacktestResult(job, method, rows, tuple(ranked))


def test_the_paired_test_is_scipys():
    challenger = np.abs(ERRORS + NOISE - 0.3)
    leaderboard = board(naive=ERRORS, linear=challenger)
    expected = stats.ttest_rel(ERRORS, challenger, alternative="greater").pvalue
    assert compare(leaderboard, "linear", "naive").p_value == pytest.approx(expected)
    assert standard_error(leaderboard, "naive") == pytest.approx(stats.sem(ERRORS))


def test_the_first_champion_is_the_best_even_if_that_is_naive():
    assert decide(board(naive=ERRORS, linear=ERRORS * 2), None).winner.name == "naive"


def test_a_lead_within_noise_leaves_the_champion():
    decision = decide(board(naive=ERRORS + 9, linear=ERRORS + 8.9 + NOISE), NAIVE)
    assert decision.winner.name == "naive"
    assert "noise" in decision.reason


def test_a_clear_lead_takes_over():
    decision = decide(board(naive=ERRORS, linear=ERRORS * 0.8), NAIVE)
    assert decision.winner.name == "linear"
    assert "20.0% less error" in decision.reason


def test_a_champion_that_no_longer_runs_is_replaced():
    assert decide(board(linear=ERRORS), NAIVE).winner.name == "linear"


@pytest.mark.parametrize("why", [{"held": True}, {"refused": True}])
def test_nothing_is_promoted_under_a_hold_or_on_refused_data(why):
    assert decide(board(naive=ERRORS, linear=ERRORS / 2), NAIVE, **why).winner is None


def test_an_optimistic_score_promotes_nothing():
    assert decide(board("in-sample", linear=ERRORS), None).winner is None


def test_the_champion_competes_beside_an_edited_model_of_its_name():
    edited = ModelSpec(name="linear", model="linear", params={"alpha": 3})
    assert [e.name for e in with_champion((edited,), LINEAR)] == ["linear", "linear-champion"]
    assert with_champion((NAIVE, LINEAR), LINEAR) == (NAIVE, LINEAR)


def test_the_order_of_params_makes_no_second_champion():
    champion = ModelSpec(model="xgboost", params={"max_depth": 3, "n_estimators": 9})
    reordered = ModelSpec(model="xgboost", params={"n_estimators": 9, "max_depth": 3}, features={})
    assert with_champion((reordered,), champion) == (reordered,)
