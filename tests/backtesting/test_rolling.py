import numpy as np
import pytest

from nightcast import Forecaster
from nightcast.backtesting.candidates import candidates
from nightcast.backtesting.origins import Origins
from nightcast.backtesting.planning import make_plan
from nightcast.config.backtest import Backtest
from nightcast.data.load import load
from nightcast.features.context import FeatureContext
from shops import panel_of, shop_frame, shop_job

FRAME = shop_frame(150)


def plan_of(frame=FRAME, models=("ensemble",), **settings):
    job = shop_job(**settings)
    return make_plan(job, candidates(job, models), load(job, frame).data)


@pytest.fixture(scope="module")
def plan():
    return plan_of(models=("ensemble", "hybrid", "naive"))


@pytest.fixture(scope="module")
def board(plan):
    return plan.run()


def test_a_member_that_also_competes_is_fitted_once(plan):
    fits = [fold for fold in plan.folds() if fold.spec.model == "hybrid"]
    assert len(fits) == len(plan.origins.refits())


def test_the_ensemble_beats_naive_and_has_bounds_from_the_first_origin(board):
    result = board["ensemble"]
    assert result.metrics["skill"] > 0.3
    assert (result.lower < result.forecast).all()
    assert (result.forecast < result.upper).all()


def test_the_ensemble_reports_its_weights(board):
    assert board["ensemble"].findings.tables["weights"]["weight"].sum() == pytest.approx(1)


def test_a_group_is_fitted_as_if_its_series_were_alone():
    grouped = plan_of(models=["hybrid"], compute={"series_per_group": 2, "workers": 1})
    alone = plan_of(FRAME[FRAME["shop"] != "west"], models=["hybrid"])
    rows, published = [], []
    for each in grouped, alone:
        board, model = each.run(), Forecaster.from_job(each.job).refit(each.specs[0], each.data)
        rows.append(board.forecasts().query("series != 'west'")["forecast"])
        published.append(model.predict().to_frame().query("series != 'west'")["forecast"])
    assert len(grouped.folds()) == 2 * len(alone.folds())
    np.testing.assert_allclose(*rows)
    np.testing.assert_allclose(*published)


def test_a_new_series_gets_the_labelled_fallback():
    new = (FRAME["shop"] != "west") | (FRAME["time"] > FRAME["time"].max() - np.timedelta64(9, "D"))
    forecast = Forecaster.from_job(shop_job(), "smoothing").fit(FRAME[new]).predict().to_frame()
    labels = forecast.groupby("series")["model"].first().to_dict()
    assert labels == {"north": "smoothing", "south": "smoothing", "west": "naive (fallback)"}
    assert forecast.notna().all(axis=None)


def test_very_many_errors_per_origin_shorten_the_warm_up():
    def origins(series):
        context = FeatureContext.of(panel_of(np.ones((series, 2_000)), horizon=28))
        return Origins.of(context, Backtest())

    few, many = origins(50), origins(500)
    np.testing.assert_array_equal(many.scored, few.scored)
    assert many.warm_up == many.window == many.refit_every
    assert few.window >= 28
