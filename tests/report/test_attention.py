import pandas as pd

from nightcast.backtesting.error_sums import ErrorSums
from nightcast.config.load import load_job
from nightcast.partitioned_frame import PartitionedFrame
from nightcast.report.attention import find_concerns
from nightcast.run_result import Alert, RunResult

DAYS = pd.date_range("2024-01-01", periods=3)


def forecast_of(days=DAYS[1:], **values):
    rows = [(name, day, value) for name, value in values.items() for day in days]
    return pd.DataFrame(rows, columns=["series", "time", "forecast"]).assign(model="m")


def in_partitions(forecast):
    parts = [PartitionedFrame.of(rows) for _, rows in forecast.groupby("series")]
    return PartitionedFrame.concatenate(parts, None)


def concerns(forecast, sums=None, previous=None, alerts=()):
    run = RunResult("j", rows=None if forecast is None else in_partitions(forecast), alerts=alerts)
    found = find_concerns(run, "m", sums, previous)
    return {concern.title: concern.series for concern in found}


def test_errors_are_ranked_by_their_share_and_not_their_size():
    rows = pd.DataFrame(
        [
            ("large", 10_000, 10_100, 9_000),
            ("hard", 100, 60, 90),
            ("fair", 100, 110, 150),
            ("tiny", 1, 5, 9),
        ],
        columns=["series", "actual", "forecast", "naive"],
    )
    values = dict.fromkeys(["forecast", "lower", "upper", "mean"], rows["forecast"].to_numpy(float))
    job = load_job({"name": "j", "data": {"target": "y"}})
    assert concerns(None, ErrorSums.of(rows.assign(scale=1, rms=1, block=0), values, job)) == {
        "Largest error for their size": {"hard": "40%", "fair": "10%", "large": "1%"},
        "Largest bias": {"hard": "40% too low", "fair": "10% too high"},
        "Worse than naive": {"hard": "300% more error"},
    }


def test_new_vanished_overridden_and_changed_series_are_named():
    previous = forecast_of(DAYS[:2], a=100.0, b=100.0, gone=100.0, short=100.0)
    previous.loc[previous["time"] == DAYS[0], "forecast"] = 9_999
    now = forecast_of(a=150.0, b=101.0, new=10.0, short=100.0)
    now.loc[now["series"].isin(["new", "short"]), "model"] = "naive (fallback)"
    now = now.assign(overridden=now.index == 2, override_author="Ada")
    assert concerns(now, None, previous, (Alert("series", "Missing.", series=("b",)),)) == {
        "Named in an alert": {"b": ""},
        "Overridden": {"b": "by Ada"},
        "New": {"new": "naive (fallback)"},
        "No longer forecast": {"gone": ""},
        "Too little history for the champion": {"short": "naive (fallback)"},
        "Largest change since the last forecast": {"a": "50% higher"},
    }


def test_forecasts_without_a_common_step_are_compared_on_average():
    found = concerns(forecast_of(a=50.0, b=100.0), None, forecast_of(DAYS[:1], a=100.0, b=100.0))
    assert found == {
        "Largest change since the last forecast (of earlier dates)": {"a": "50% lower"}
    }
