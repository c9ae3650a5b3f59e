"""A large job: every model on a sample of the series, and the finalists on all."""

import pickle

import numpy as np
import pandas as pd
import pytest

import nightcast
from large_job import FIRST_DAY, QUICK_GLOBAL, small_partitions, store_frame, store_job  # noqa: F401
from nightcast import Forecaster
from nightcast.backtesting import sampled
from nightcast.backtesting.partition import PartitionPlan
from nightcast.backtesting.planning import make_plan
from nightcast.backtesting.promotion import decide
from nightcast.data.load import load

pytestmark = pytest.mark.usefixtures("small_partitions")
FRAME = store_frame()
FEW = {"origins": 2, "refit_every": 2}


def test_finalists_are_scored_on_all_series_and_the_others_on_a_sample():
    board = nightcast.backtest(store_job(), data=FRAME)
    best, naive = board.results[0], board["naive"]
    rows = board.forecasts(best.name)
    assert rows["series"].nunique() == 40
    assert best.metrics["mae"] == pytest.approx((rows.forecast - rows.actual).abs().mean())
    actuals = rows.merge(
        FRAME, left_on=["store", "item", "time"], right_on=["store", "item", "date"]
    )
    assert len(actuals) == len(rows)
    assert (actuals["actual"] == actuals["units"]).all()
    assert 0.7 < best.metrics["coverage"] < 0.9
    assert "all 40 series" in best.method.description
    sample = board.forecasts("naive")["series"].nunique()
    assert (
        f"a sample of {sample} of the 40 series, where {best.name} has" in naive.method.description
    )
    assert naive not in board.promotable
    scores = board.scores().set_index("model")
    assert scores["scored_on"][[best.name, "naive"]].tolist() == ["all series", "sample"]
    assert scores.loc["naive", "sample_mae"] == naive.metrics["mae"]
    assert repr(board).count("Ranked by MAE") == 2


def test_a_bad_champion_is_a_finalist_and_loses_although_all_series_have_one_origin(monkeypatch):
    monkeypatch.setattr(sampled, "_FINAL_ROWS", 1)
    job = store_job()
    board = make_plan(job, job.models, load(job, FRAME).data, champion=job.models[0]).run()
    assert board.forecasts("naive")["origin"].nunique() == 1
    assert board["naive"] in board.promotable
    assert "takes over from naive" in decide(board, job.models[0]).reason


def test_the_next_model_is_a_finalist_when_the_best_fails_on_a_partition(monkeypatch):
    fit = PartitionPlan.fit

    def failing(plan, fold):
        return fit(plan, fold) if fold.spec.name == "naive" else 1 / 0

    monkeypatch.setattr(PartitionPlan, "fit", failing)
    board = nightcast.backtest(store_job(backtest=FEW), data=FRAME)
    assert [result.name for result in board.promotable] == ["naive"]
    assert "ZeroDivisionError" in board["linear"].error


@pytest.mark.parametrize("model", ["linear", "hybrid", QUICK_GLOBAL])
def test_the_backtest_of_all_series_is_what_production_would_have_published(model):
    job = store_job([model], backtest={"origins": 1, "refit_every": 1})
    rows = nightcast.backtest(job, data=FRAME).forecasts()
    origin = FIRST_DAY + pd.Timedelta(days=193)
    published = Forecaster.from_job(job).fit(FRAME, as_of=str(origin)).predict().to_frame()
    assert (rows["origin"] == origin).all()
    np.testing.assert_allclose(rows["forecast"], published["forecast"], rtol=1e-5)


def test_a_large_job_is_reconciled_in_the_backtest_as_in_production():
    settings, origin = {"origins": 1, "refit_every": 1}, str(FIRST_DAY + pd.Timedelta(days=193))
    jobs = [
        store_job(["naive"], forecast={"totals": totals}, backtest=settings)
        for totals in ([["brand"], []], [])
    ]
    reconciled, alone = (Forecaster.from_job(job).fit(FRAME, origin).predict() for job in jobs)
    rows = nightcast.backtest(jobs[0], data=FRAME).forecasts()
    for name, values in reconciled.values.items():
        np.testing.assert_allclose(rows[name], values, rtol=1e-5)
    errors = [
        (rows["actual"] - each.mean).groupby(rows["time"]).sum().abs().mean()
        for each in (reconciled, alone)
    ]
    assert errors[0] < errors[1]


def test_no_forecast_depends_on_the_actuals_after_its_origin():
    job = store_job(
        [{"name": "ensemble", "params": {"members": ["linear", "smoothing"]}}],
        forecast={"totals": [["store"]]},
        backtest=FEW,
    )
    is_late = FRAME["date"] >= FIRST_DAY + pd.Timedelta(days=186)
    changed = FRAME.assign(units=FRAME["units"].mask(is_late, FRAME["units"] * 3))
    one, other = (nightcast.backtest(job, data=frame).forecasts() for frame in (FRAME, changed))
    first, columns = one["origin"] == one["origin"].min(), ["forecast", "lower", "upper", "mean"]
    pd.testing.assert_frame_equal(one.loc[first, columns], other.loc[first, columns])
    assert not np.allclose(one.loc[~first, "forecast"], other.loc[~first, "forecast"])


def test_totals_cover_all_series_and_leave_out_the_models_of_the_sample():
    board = nightcast.backtest(store_job(["naive", "linear"], backtest=FEW), data=FRAME)
    totals = board.totals(by=["brand"])
    names = [result.name for result in board.promotable]
    rows = board.forecasts(*names).merge(
        board.attributes[["brand"]], left_on="series", right_index=True
    )
    expected = rows.groupby(["model", "brand", "time"])[["mean", "actual"]].sum()
    found = totals.sort_values(["model", "group", "time"])[["mean", "actual"]]
    np.testing.assert_allclose(found, expected)
    assert (totals["lower"] < totals["mean"]).all()


def test_a_plan_that_one_worker_has_used_is_no_larger_to_send_to_another():
    job = store_job()
    plan = make_plan(job, job.models, load(job, FRAME).data)
    size = len(pickle.dumps(plan))
    plan.result(job.models[0], plan.run_folds(plan.folds()))
    assert len(pickle.dumps(plan)) < 1.1 * size


def test_backtest_series_sets_the_size_of_the_sample():
    board = nightcast.backtest(store_job(backtest=FEW | {"series": 40}), data=FRAME)
    assert board.sample.rows["series"].nunique() == 40
