"""`data.direction` holds for every model, and for all that is published."""

import numpy as np
import pandas as pd
import pytest

from nightcast import Forecaster
from nightcast.errors import InputError

KEYS = {"time": "week", "series": "item", "target": "sold", "known": ["price", "promo"]}
DIRECTION = {"price": "down", "promo": "up"}
COLUMNS = ["forecast", "mean", "lower", "upper", "q0.02", "q0.99"]
WEEKS = 90


def sales():
    """Items that are elastic, that sell more when dear, that sell rarely, and that go negative."""
    random, frames = np.random.default_rng(0), []
    for item, size, elasticity in ("a", 900, -2), ("b", 300, -2), ("odd", 50, 2), ("rare", 0.4, -1):
        price, promo = random.uniform(1.5, 2.5, WEEKS + 3), random.integers(2, size=WEEKS + 3)
        sold = random.poisson(size * (price / 2) ** elasticity * 1.4**promo)
        week = pd.date_range("2022-01-03", periods=WEEKS + 3, freq="7D")
        frame = pd.DataFrame({"item": item, "week": week, "price": price, "promo": promo})
        frames.append(frame.assign(sold=np.where(np.arange(WEEKS + 3) < WEEKS, sold, np.nan)))
    frames.append(frames[1].assign(item="net", sold=frames[1]["sold"] - 350))
    return pd.concat(frames, ignore_index=True)


def fitted(model):
    backtest = {"origins": 3, "refit_every": 3}
    keys = KEYS | {"horizon": 3, "quantiles": [0.02, 0.99], "backtest": backtest}
    return Forecaster(model, direction=DIRECTION, **keys).fit(sales())


def scenario(forecaster, **changes):
    future = sales().query("sold.isna()")
    return forecaster.predict(future.assign(**changes)).to_frame().set_index("series")[COLUMNS]


@pytest.mark.parametrize(
    "model",
    ["ensemble", "hybrid", "autoregressive", "sklearn.neighbors.KNeighborsRegressor"],
)
def test_nothing_published_goes_against_a_direction(model):
    forecaster = fitted(model)
    by_price = [scenario(forecaster, price=price) for price in (200, 2.4, 2, 1.8, 0.5, 0)]
    by_promo = [scenario(forecaster, promo=promo) for promo in (0, 1)]
    for rising in by_price, by_promo:
        assert np.diff(rising, axis=0).min() >= -1e-9
        assert (rising[-1].loc["a"] > rising[0].loc["a"]).all(axis=None)


def test_a_new_series_keeps_to_it_too():
    frame = sales().query("item in ['a', 'b', 'odd']")
    planned = frame.query("item == 'b' and sold.isna()").assign(item="new")
    frame = pd.concat([frame, planned])
    frame["brand"] = frame["item"].map({"a": "x", "b": "x", "odd": "y", "new": "x"})
    keys = KEYS | {"horizon": 3, "quantiles": [0.02, 0.99], "static": ["brand"]}
    forecaster = Forecaster("linear", direction=DIRECTION, **keys).fit(frame)
    by_price = [
        forecaster.predict(scale={"price": scale}).to_frame().query("series == 'new'")[COLUMNS]
        for scale in (100, 1.1, 1, 0.9)
    ]
    assert np.diff(by_price, axis=0).min() >= 0
    assert (by_price[3]["mean"] > 1.05 * by_price[2]["mean"]).all()


def test_the_effect_has_the_size_that_the_data_shows():
    forecaster = fitted("linear")
    dear, cheap = (scenario(forecaster, price=price).loc["a", "mean"] for price in (2.4, 1.6))
    np.testing.assert_allclose(cheap / dear, 1.5**2, rtol=0.3)


def test_a_direction_needs_a_known_column_of_numbers():
    with pytest.raises(InputError, match="'cost' has a `direction`"):
        Forecaster(direction={"cost": "down"}, horizon=3, **KEYS)
    frame = sales().assign(promo=lambda rows: rows["promo"].map({0: "none", 1: "leaflet"}))
    with pytest.raises(InputError, match=r"'promo' has a `data\.direction`, but holds labels"):
        Forecaster("linear", direction=DIRECTION, horizon=3, **KEYS).fit(frame)
