import numpy as np
import pandas as pd
import pytest

from day_ahead import ISSUES, METERS, SETTINGS, weather_join
from nightcast import Forecaster, InputError
from stores import DATA, fitted, sales, week


def test_a_scenario_equals_a_forecast_from_the_changed_plan():
    plan = sales().query("units.isna()")
    frame = fitted().predict(scale={"price": 0.9}, set={"display": "aisle"}).to_frame()
    expected = fitted().predict(plan.assign(price=plan["price"] * 0.9, display="aisle")).to_frame()
    pd.testing.assert_frame_equal(frame.iloc[:, :-1], expected)
    np.testing.assert_array_equal(frame["baseline"], fitted().predict().point)
    assert (frame["forecast"] > frame["baseline"]).all()


def test_it_changes_the_rows_that_are_passed():
    plan = sales().query("units.isna()").assign(price=4.0)
    scaled = fitted().predict(plan, scale={"price": 0.8}).to_frame()
    np.testing.assert_allclose(scaled["forecast"], fitted().predict(set={"price": 3.2}).point)
    np.testing.assert_allclose(scaled["baseline"], fitted().predict(plan).point)


def test_a_flag_is_set_with_the_words_that_a_source_may_use():
    frame = sales().assign(display=lambda frame: frame["display"] == "aisle")
    model = Forecaster("linear", **DATA, horizon=3, backtest={"origins": 2}).fit(frame)
    on, word, off = (model.predict(set={"display": value}).mean for value in (1, "Yes", "false"))
    np.testing.assert_array_equal(word, on)
    assert (off < on).all()


def test_only_values_outside_the_range_that_was_seen_are_warned_of(caplog):
    fitted().predict(set={"price": 4})
    assert not caplog.messages
    fitted().predict(set={"price": 400})
    assert "'price' outside the range that was seen in 12 of 12 rows" in caplog.text
    assert "400 for 'north/007', against 3." in caplog.text


def test_a_model_that_ignores_the_column_and_a_label_without_history_are_warned_of(caplog):
    frame = sales()
    frame.loc[frame.index[-1], "display"] = "window"
    Forecaster("naive", **DATA, horizon=3).fit(frame).predict(set={"display": "window"})
    assert "'window', which no row with an actual has" in caplog.text
    assert "does not respond" in caplog.text


def test_an_override_holds_in_the_scenario_and_its_baseline():
    rows = pd.DataFrame({"series": ["north/tea"], "time": week(80), "value": 5})
    frame = fitted().predict(scale={"price": 0.9}, overrides=rows).to_frame()
    assert frame.loc[frame["overridden"], ["forecast", "baseline"]].to_numpy().tolist() == [[5, 5]]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"scale": {"prize": 2}}, "'prize' is not one. Did you mean 'price'"),
        ({"scale": {"display": 2}}, "'display' holds labels"),
        ({"set": {"display": "isle"}}, "no label 'isle'. Did you mean 'aisle'"),
        ({"set": {"price": "low"}}, "a number for 'price'"),
        ({"scale": {"price": np.nan}}, "a number for 'price'"),
        ({"scale": {"price": 2}, "set": {"price": 2}}, "both scales and sets"),
    ],
)
def test_a_wrong_scenario_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        fitted().predict(**changes)


def test_a_column_without_values_for_the_horizon_is_named():
    model = Forecaster("naive", **DATA, horizon=3).fit(sales().dropna())
    with pytest.raises(InputError, match="'price' has no values for the horizon"):
        model.predict(scale={"price": 0.9})


def test_it_changes_a_joined_weather_forecast_over_the_delivered_steps():
    model = Forecaster("linear", **SETTINGS, join=[weather_join(ISSUES)], backtest={"origins": 3})
    model.fit(METERS, as_of="2023-11-01 09:00")
    cold, warm = (model.predict(set={"temp": temp}).to_frame() for temp in (5, 15))
    assert len(cold) == 24
    assert (cold["forecast"] - warm["forecast"]).mean() == pytest.approx(200, rel=0.25)


def test_a_plain_table_has_scenarios_too(caplog):
    frame = pd.DataFrame({"rooms": np.arange(60) % 6 + 1.0})
    frame["rent"] = 100 * frame["rooms"] + np.random.default_rng(0).normal(0, 30, 60)
    model = Forecaster("linear", target="rent", known="rooms", allow_leaks="rooms").fit(frame)
    found = model.predict(pd.DataFrame({"rooms": [2, 4]}), scale={"rooms": 2}).to_frame()
    np.testing.assert_allclose(found[["baseline", "forecast"]], [[200, 400], [400, 800]], rtol=0.1)
    assert "in 1 of 2 rows" in caplog.text
