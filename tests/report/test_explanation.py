"""Why explains the forecast that was published, whatever made it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nightcast.report.explanation import Explanation, with_usual_horizon
from nightcast.report.sections.reasons import reasons
from reports import after_bad_night, demand, job, report_of
from shops import panel_of

PAIR = {"name": "ensemble", "params": {"members": ["linear", "smoothing"]}}


def parts_of(report, selection=0):
    figure = list(reasons(report, report.outlook))[selection]
    *bars, _ = figure.charts[0].marks
    return pd.DataFrame({bar["name"]: bar["y"] for bar in bars}, bars[0]["x"])


@pytest.mark.parametrize("model", ["xgboost", "sklearn.linear_model.Ridge", PAIR])
def test_the_parts_add_up_to_the_published_mean_and_find_the_true_effect(model):
    frame = demand()
    report = report_of(job() | {"models": [model], "backtest": {"origins": 3}}, frame)
    parts, heat = parts_of(report), frame["heat"].to_numpy().reshape(-1, 24)
    np.testing.assert_allclose(parts.sum(axis=1), report.run.forecast["mean"])
    true = 15 * (heat[-1] - np.quantile(heat[-8::-7], 0.5, axis=0, method="lower"))
    assert np.abs(parts["heat"] - true).mean() < 0.2 * np.abs(true).mean()
    assert parts["noise"].abs().mean() < 0.1 * parts["heat"].abs().mean()


def test_a_refused_night_explains_its_own_forecast(single):
    frame = demand(days=43)
    frame.loc[42 * 24 :, "rides"] *= 100
    night = after_bad_night(single, frame)
    parts = parts_of(night)
    assert list(parts.index) == list(frame["time"].tail(24))
    np.testing.assert_allclose(parts.sum(axis=1), night.run.forecast["mean"])
    assert np.corrcoef(parts["heat"], frame["heat"].tail(24))[0, 1] > 0.8


def test_the_total_is_explained_by_the_sum_of_its_series(many):
    alone = sum(parts_of(many, selection) for selection in (1, 2, 3))
    pd.testing.assert_frame_equal(parts_of(many), alone, check_like=True)


def test_an_override_is_a_part_of_its_own(single):
    forecast, model = single.forecast, single.forecast.mean
    raised = forecast.distribution.with_mean(model + 50 * (np.arange(24) == 3))
    changed = replace(forecast, distribution=raised, extra_columns={"model_mean": model})
    parts = parts_of(replace(single, forecast=changed))
    np.testing.assert_allclose(parts["Overrides"], 50 * (np.arange(24) == 3), atol=1e-9)
    np.testing.assert_allclose(parts["heat"], parts_of(single)["heat"])


def test_a_slow_model_predicts_once_for_all_columns_together(single):
    calls, forecast = [], single.forecast

    def predict(panel):
        calls.append(panel)
        return single.forecaster.predict_from(panel)

    found = Explanation.of(forecast, forecast.mean, predict, seconds=-1)
    assert (list(found.effects), len(calls)) == ([("heat", "noise", "sky")], 1)


@given(st.integers(0, 1000), st.integers(20, 90), st.integers(1, 10))
def test_usual_values_agree_with_a_loop_and_leave_the_past_and_blanks(seed, days, horizon):
    random = np.random.default_rng(seed)
    price = random.integers(0, 9, (2, days + horizon)).astype(float)
    price[random.random(price.shape) < 0.1] = np.nan
    panel = panel_of(np.ones((2, days)), horizon=horizon, known={"price": price})
    expected = price.copy()
    for row, step in np.argwhere(~np.isnan(price[:, days:])):
        earlier = pd.Series(price[row, :days][days + step % 7 - 7 :: -7][:8]).dropna()
        if len(earlier):
            expected[row, days + step] = earlier.quantile(0.5, interpolation="lower")
    np.testing.assert_array_equal(with_usual_horizon(panel, "price"), expected)
