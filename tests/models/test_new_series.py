import numpy as np
import pandas as pd
import pytest

from nightcast import Forecaster, InputError
from nightcast.models.new_series import NEW_SERIES

WEEKS = pd.date_range("2022-01-03", periods=64, freq="7D")
ORIGIN = WEEKS[60]


def sales(seed=0):
    """A store's size times a brand's, times an effect of the pair, and twice that on offer."""
    random = np.random.default_rng(seed)
    index = pd.MultiIndex.from_product(
        [range(8), list("abcde"), WEEKS], names=["store", "brand", "week"]
    )
    frame = index.to_frame(index=False).assign(offer=(random.random(len(index)) < 0.2) * 1)
    size = np.outer(np.geomspace(1, 5, 8), [20, 50, 100, 200, 400]) * random.lognormal(
        0, 0.1, (8, 5)
    )
    frame["expected"] = np.repeat(size.ravel(), len(WEEKS)) * (1 + frame["offer"])
    return frame.assign(units=random.poisson(frame["expected"]) * 1.0)


def model(name="linear", **keys):
    columns = {"time": "week", "target": "units", "series": ["store", "brand"], "known": "offer"}
    return Forecaster(name, horizon=4, **columns | keys)


def with_launches(frame, first_week, pairs):
    """The history, the horizon's rows and the truth, with those series starting at `first_week`."""
    is_new = pd.Series(list(zip(frame["store"], frame["brand"], strict=True))).isin(pairs)
    frame = frame[~is_new | (frame["week"] >= first_week)]
    future = frame[frame["week"] >= ORIGIN]
    return frame[frame["week"] < ORIGIN], future.drop(columns="units"), future


def test_it_follows_its_store_its_brand_and_its_own_offers():
    history, future, truth = with_launches(sales(), ORIGIN, [(0, "e"), (7, "a"), (3, "c")])
    forecast = model().fit(history).predict(future).to_frame()
    new = (forecast["model"] == NEW_SERIES).to_numpy()
    assert set(forecast["series"][new]) == {"0/e", "7/a", "3/c"}
    np.testing.assert_allclose(forecast["forecast"][new], truth["expected"][new], rtol=0.3)
    width = (forecast["upper"] - forecast["lower"]) / forecast["forecast"]
    assert width[new].mean() > width[~new].mean()
    together = model().fit(pd.concat([history, future])).predict()
    np.testing.assert_allclose(together.point, forecast["forecast"], rtol=0.05)
    assert together.totals()["mean"].item() == pytest.approx(together.mean.sum())


def test_its_intervals_cover_their_share():
    inside = []
    for seed in range(6):
        pairs = [(store, "abcde"[(store + seed) % 5]) for store in range(8)]
        history, future, truth = with_launches(sales(seed), ORIGIN, pairs)
        rows = (
            model().fit(history).predict(future).to_frame().assign(actual=truth["units"].to_numpy())
        )
        rows = rows[rows["model"] == NEW_SERIES]
        inside += list(
            rows["actual"].between(rows["lower"], rows["upper"]).groupby(rows["series"]).mean()
        )
    assert np.mean(inside) == pytest.approx(0.8, abs=3 * np.std(inside) / np.sqrt(len(inside)))


def test_a_few_actuals_move_it_toward_its_own_level():
    frame = sales()
    frame.loc[(frame["store"] == 3) & (frame["brand"] == "c"), "units"] *= 1.5
    found = []
    for first_week in (ORIGIN, WEEKS[57]):
        history, future, _ = with_launches(frame, first_week, [(3, "c")])
        rows = model().fit(history).predict(future).to_frame().query("series == '3/c'")
        found.append(rows["forecast"].mean())
    assert 1.15 < found[1] / found[0] < 1.6


def test_like_borrows_one_series_forecast_and_must_name_a_series():
    history, future, _ = with_launches(sales(), ORIGIN, [(0, "a")])
    history, future = history.drop(columns="offer"), future.drop(columns="offer")
    rows = (
        model(known=[], like={"0/a": "7/e"}).fit(pd.concat([history, future])).predict().to_frame()
    )
    own, donor = (rows[rows["series"] == name] for name in ("0/a", "7/e"))
    np.testing.assert_allclose(own["forecast"], donor["forecast"])
    assert set(own["model"]) == {"like 7/e (new)"}
    with pytest.raises(InputError, match="like '7/f', which is not a series"):
        model(known=[], like={"0/a": "7/f"}).fit(pd.concat([history, future]))


def test_a_launch_is_backtested_as_it_would_have_been_forecast():
    history, future, truth = with_launches(sales(), ORIGIN, [(3, "c")])
    settings = {"backtest": {"origins": 1, "refit_every": 1}}
    scored = model(**settings).backtest(pd.concat([history, truth])).forecasts()
    published = model(**settings).fit(pd.concat([history, future])).predict().to_frame()
    numbers = ["forecast", "lower", "upper"]
    np.testing.assert_allclose(scored[numbers], published[numbers], rtol=1e-6)


def test_planned_rows_in_a_future_file_bring_their_static_columns(tmp_path):
    frame = (
        sales().query("store == 0").drop(columns="store").assign(size=lambda f: f["brand"] > "b")
    )
    history, future, _ = with_launches(frame.assign(store=0), ORIGIN, [(0, "e")])
    future.to_csv(tmp_path / "plan.csv", index=False)
    keys = {"series": "brand", "static": "size", "future": str(tmp_path / "plan.csv")}
    forecast = model(**keys).fit(history).predict()
    assert forecast.attributes.loc["e", "size"] == "true"
    means = forecast.to_frame().groupby("series")["forecast"].mean()
    assert means["b"] < means["e"]
