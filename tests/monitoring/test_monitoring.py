import numpy as np
import pandas as pd
import pytest

from nightcast import backtest
from nightcast.config.load import load_job
from nightcast.data.load import load
from nightcast.monitoring.drift import drift_alerts
from nightcast.monitoring.live import by_night, live_alerts, with_actuals
from rides import day, document, panel, rides


def alerts(errors, coverage=0.8):
    nights = pd.DataFrame({"mae": errors, "coverage": coverage, "rows": 24})
    return [alert.kind for alert in live_alerts(nights, backtest_mae=10, interval=0.8)]


def test_published_rows_are_scored_as_their_actuals_arrive():
    feed = rides(41).set_index("time")["rides"]
    times = pd.date_range(day(40), periods=48, freq="h")
    issued = pd.DataFrame({"series": "rides", "origin": times.floor("D"), "time": times})
    issued = issued.assign(forecast=100.0, lower=50.0, upper=150.0, night=issued["origin"])
    [night] = by_night(with_actuals(issued, panel(rides(41)))).to_dict("records")
    actual, last_week = feed[times[:24]].to_numpy(), feed[times[:24] - pd.Timedelta(days=7)]
    assert night["mae"] == pytest.approx(np.abs(actual - 100).mean())
    assert night["naive_mae"] == pytest.approx(np.abs(actual - last_week).mean())
    assert night["coverage"] == pytest.approx(np.mean(np.abs(actual - 100) <= 50))


def test_live_naive_is_the_backtests_also_at_gaps():
    frame = rides(41).drop(range(24 * 33 + 3, 24 * 33 + 9))
    rows = backtest(document(models=["naive"]), data=frame).forecasts().drop(columns="actual")
    live = with_actuals(rows, panel(frame))
    assert len(live) == len(rows)
    np.testing.assert_array_equal(live["naive"], live["forecast"])


def test_one_bad_night_alerts_once_and_lasting_error_keeps_alerting():
    assert alerts([10, 12, 9, 25]) == alerts([10, 12, 9, 90, 11]) == []
    assert alerts([10, 12, 9, 90]) == alerts([10, 12, 20, 22, 25, 21, 19]) == ["error"]


def test_lost_coverage_alerts():
    assert alerts([10] * 10, coverage=0.7) == []
    assert alerts([10] * 10, coverage=0.4) == ["coverage"]


@pytest.mark.parametrize("change", [lambda temp: temp + 30, lambda temp: 0 * temp + 15])
def test_a_shifted_or_stuck_input_is_drift(change):
    frame = rides(90)
    assert drift_alerts(panel(frame)) == []
    frame.loc[frame.time >= day(90), "temp"] = change(frame["temp"])
    [alert] = drift_alerts(panel(frame))
    assert "'temp'" in alert.message


def test_a_year_of_real_seasons_is_hardly_ever_drift():
    year = load(load_job("bikes")).data
    nights = range(year.end, 30 * 24, -24)
    assert sum(bool(drift_alerts(year.known_at(origin))) for origin in nights) <= 3
