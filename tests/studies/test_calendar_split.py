import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from nightcast import backtest
from nightcast.errors import InputError
from regressions import visits, visits_job

RULE = {"method": "calendar", "train": {"day": [1, 19]}}
ON_TEMP = {"model": "linear", "features": {"defaults": False}}


def test_it_fits_the_days_of_the_rule_and_scores_the_others():
    frame = visits().drop([3, 25])
    train, test = frame[frame["day"].dt.day <= 19], frame[frame["day"].dt.day > 19]
    board = backtest(visits_job(backtest=RULE, models=[ON_TEMP]), data=frame)
    rows = board.forecasts()
    assert list(rows["time"]) == list(test["day"])
    assert set(rows["origin"].dt.day) == {20}
    # The very first day has no past, so no forecaster trains on it.
    expected = LinearRegression().fit(train[["temp"]][1:], train["visits"][1:])
    assert rows["forecast"].to_numpy() == pytest.approx(expected.predict(test[["temp"]]), rel=0.01)
    assert (board.method.optimistic, board.promotable) == ("interpolation", ())


def test_no_model_sees_the_target_or_its_parts_outside_the_training_days():
    models = ["naive", "linear", "ensemble", {"model": "autoregressive", "parts": True}]
    job = visits_job(
        backtest=RULE | {"train": {"day": [1, 16]}, "test": {"day": [20, 25]}}, models=models
    )
    frame = visits()
    changed = frame.copy()
    changed.loc[frame["day"].dt.day > 16, ["members", "guests", "visits"]] *= 3
    before, after = backtest(job, data=frame), backtest(job, data=changed)
    assert set(before.rows["time"].dt.day) == set(range(20, 26))
    assert len(before.finished) == len(models)
    for result in before.results:
        assert np.array_equal(result.forecast, after[result.name].forecast)


def test_each_series_is_split_by_its_own_dates():
    later = visits(seed=1).assign(day=lambda frame: frame["day"] + pd.Timedelta(days=9))
    frame = pd.concat([visits().assign(pool="a"), later.assign(pool="b")])
    job = visits_job(backtest=RULE, models=[ON_TEMP])
    job["data"] |= {"series": "pool", "ends": "own"}
    rows = backtest(job, data=frame).forecasts()
    expected = frame.loc[frame["day"].dt.day > 19, ["pool", "day", "visits"]]
    assert rows[["series", "time", "actual"]].to_numpy().tolist() == expected.to_numpy().tolist()


@pytest.mark.parametrize(("days", "side"), [([1, 31], "test"), ([40, 50], "train")])
def test_a_rule_that_leaves_one_side_empty_is_refused(days, side):
    with pytest.raises(InputError, match=f"no actual to {side} on"):
        backtest(visits_job(backtest=RULE | {"train": {"day": days}}), data=visits())
