from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import mean_pinball_loss

from nightcast import Forecast, Forecaster, InputError
from nightcast.models.distribution import LEVELS, Distribution
from nightcast.totals.dependence import Dependence

KEYS = {"time": "week", "target": "units", "series": ["store", "brand"], "static": "town"}


def sales(weeks=110, seed=0):
    """Each brand's errors are shared by its stores."""
    random, days = (
        np.random.default_rng(seed),
        pd.date_range("2022-01-03", periods=weeks, freq="7D"),
    )
    index = pd.MultiIndex.from_product(
        [range(6), list("abc"), days], names=["store", "brand", "week"]
    )
    shared = np.tile(random.normal(0, 8, 3 * weeks), 6)
    frame = index.to_frame(index=False).assign(
        units=(100 + shared + random.normal(0, 4, len(index))).round()
    )
    return frame.assign(town=np.where(frame["store"] < 2, "Ulm", "Bonn"))


def model(**keys):
    settings = {
        "horizon": 3,
        "quantiles": [0.5, 0.95],
        "totals": [["brand"], ["town", "brand"], []],
    }
    return Forecaster("smoothing", **KEYS | settings | keys)


@pytest.fixture(scope="module")
def forecast():
    return model(cumulative=True).fit(sales()).predict()


def test_the_columns_are_in_the_published_order(forecast):
    before = ["series", "origin", "time", "forecast", "lower", "upper", "model", "version"]
    assert list(forecast.to_frame()) == [*before, "mean", "q0.5", "q0.95", "store", "brand"]
    numbers = ["mean", "lower", "upper", "q0.5", "q0.95"]
    assert list(forecast.totals()) == ["group", "origin", "start", "time", *numbers]


def test_every_total_has_the_sum_of_its_rows_means(forecast):
    rows, totals = forecast.to_frame(), forecast.totals()
    rows["town"] = np.where(rows["store"].astype(int) < 2, "Ulm", "Bonn")
    assert len(totals) == 18 * 3 + (3 + 6 + 1) * 5
    for total in totals.itertuples():
        chosen = rows["time"].between(total.start, total.time)
        if "=" in total.group:
            for name, value in (part.split("=") for part in total.group.split("/")):
                chosen &= rows[name] == value
        elif total.group != "total":
            chosen &= rows["series"] == total.group
        assert total.mean == pytest.approx(rows["mean"][chosen].sum())


def test_a_groups_range_lies_around_its_mean_although_its_series_quantiles_imply_another(forecast):
    lower = replace(forecast.distribution, stated_mean=0.7 * forecast.mean)
    totals = replace(forecast, distribution=lower).totals("brand")
    assert totals["mean"].sum() == pytest.approx(0.7 * forecast.mean.sum())
    np.testing.assert_allclose(totals["q0.5"], totals["mean"], rtol=0.03)
    assert (totals["q0.95"] % 1 == 0).all()


def test_a_job_without_totals_has_the_total_of_its_horizon():
    [total] = model(totals=[]).fit(sales()).predict().totals().itertuples()
    assert (total.group, total.time - total.start) == ("total", pd.Timedelta(weeks=2))


def test_a_level_is_averaged(forecast):
    level = model(kind="level").fit(sales()).predict()
    assert level.totals([], cumulative=True)["mean"].iloc[-1] == pytest.approx(level.mean.mean())


def test_a_groups_interval_is_as_wide_as_its_shared_errors_make_it(forecast):
    def deviation(by):
        totals = forecast.totals(by)
        return (totals["upper"] - totals["lower"]).mean() / (2 * stats.norm.ppf(0.9))

    assert deviation("brand") == pytest.approx(np.hypot(6 * 8, 4 * 6**0.5), rel=0.2)
    assert deviation("store") == pytest.approx(np.hypot(8, 4) * 3**0.5, rel=0.2)


def test_quantiles_of_sums_are_those_of_a_multivariate_normal(forecast):
    normal = Distribution.of(np.tile(stats.norm.ppf(LEVELS), (54, 1)), -np.inf, np.inf, False)
    dependence = Dependence(np.array([1, 0.5, 0.2]), {("brand",): 0.3, (): 0.1})
    made = Forecast(
        forecast.job, forecast.index, normal, forecast.model, forecast.attributes, dependence
    )
    over_steps, over_stores = 3 + 4 * 0.5 + 2 * 0.2, 6 + 30 * 0.4
    expected = stats.norm.ppf(0.95) * np.sqrt(over_steps * over_stores)
    found = made.totals("brand", cumulative=True).groupby("group")["q0.95"].last()
    # The standard error of that quantile is 2.9% on 2,000 draws, and less with antithetic ones.
    np.testing.assert_allclose(found, expected, rtol=0.087)


def test_backtest_totals_sum_the_actuals_that_are_present_and_equal_a_forecasters():
    frame, settings = sales().drop(index=[109]), {"backtest": {"origins": 4, "refit_every": 1}}
    totals = model(**settings).backtest(frame).totals()
    by_week = totals[(totals["group"] == "total") & (totals["start"] == totals["time"])]
    expected = frame.groupby("week")["units"].sum()[by_week["time"]]
    np.testing.assert_array_equal(by_week["actual"], expected)

    origin = totals["origin"].unique()[-2]
    published = model(**settings).fit(frame[frame["week"] < origin]).predict().totals()
    scored = totals[totals["origin"] == origin].reset_index(drop=True)
    pd.testing.assert_frame_equal(scored[published.columns], published, rtol=1e-6)


def test_noisy_series_are_reconciled_with_their_steadier_total_and_stay_above_zero():
    frame = sales().assign(units=np.random.default_rng(0).poisson(1.5, 1980) * 1.0)
    alone, reconciled = (
        Forecaster("naive", **KEYS, horizon=3, totals=totals).backtest(frame)
        for totals in ([], [[]])
    )
    errors = [
        (t["mean"] - t["actual"]).abs().mean()
        for t in (b.totals(by=[]) for b in (alone, reconciled))
    ]
    assert errors[1] < 0.9 * errors[0]
    assert reconciled.forecasts()["mean"].min() >= 0


def test_pinball_and_rmsse_match_plain_formulas_and_can_rank():
    frame = sales()
    board = model(metric="pinball").backtest(frame, ["naive", "smoothing"])
    rows = board.forecasts("smoothing")

    losses = [mean_pinball_loss(rows["actual"], rows[f"q{q}"], alpha=q) for q in (0.5, 0.95)]
    past = frame[frame["week"] < rows["origin"].min()].groupby(["store", "brand"])["units"]
    scale = past.apply(lambda units: (units.diff() ** 2).mean()).to_numpy()
    squared = ((rows["actual"] - rows["forecast"]) ** 2).groupby(rows["series"]).mean()
    assert board.results[0].name == "smoothing"
    assert board["smoothing"].metrics["pinball"] == pytest.approx(np.mean(losses))
    assert board["smoothing"].metrics["rmsse"] == pytest.approx(np.sqrt(squared / scale).mean())


def test_bounds_limit_every_number():
    frame = sales().assign(units=lambda frame: frame["units"].clip(upper=100))
    rows = model(bounds=[80, 100]).backtest(frame).forecasts()
    numbers = rows[["forecast", "lower", "upper", "mean", "q0.95"]].to_numpy()
    assert numbers.min() >= 80
    assert numbers.max() == pytest.approx(100)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: model(quantiles=[1.5]), "1.5 is not a quantile"),
        (lambda _: model(totals=[["brnd"]]), "Did you mean 'brand'"),
        (lambda _: model(bounds=[5, 1]), "the least and then the most"),
        (lambda forecast: forecast.totals("twn"), "Did you mean 'town'"),
        (lambda forecast: forecast.totals([["town"]]), "one list of columns"),
    ],
)
def test_a_mistake_is_named(forecast, call, message):
    with pytest.raises(InputError, match=message):
        call(forecast)
