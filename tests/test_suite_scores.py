"""The benchmark suite's scores, on a panel small enough to work out by hand."""

import runpy
from pathlib import Path

import pandas as pd
import pytest

Task = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks/suite_tasks.py"))["Task"]
DAYS = pd.date_range("2024-01-01", periods=6)


@pytest.fixture
def task():
    values = {"a": [1, 3, None, 9, 10, 14], "flat": [5] * 6, "wild": [0, 1, 0, 1, 500, None]}
    wide = pd.DataFrame(values, DAYS, dtype=float).rename_axis("timestamp").reset_index()
    frame = wide.melt("timestamp", var_name="series", value_name="target").dropna()
    return Task("small", frame, "D", horizon=2, origins=1, season=1)


@pytest.fixture
def forecasts():
    index = pd.MultiIndex.from_product([["a", "wild"], DAYS[4:]], names=["series", "timestamp"])
    return pd.DataFrame({"lower": 8.0, "forecast": 10.0, "upper": 12.0}, index).reset_index()


def test_scores_skip_gaps_and_flat_series_and_cap_each_series(task, forecasts):
    pinball = (0.2 + 0 + 0.2) + (0.6 + 2 + 1.8)
    assert task.score(forecasts) == pytest.approx(
        {
            "mase": (2 / 2 + 10) / 2,
            "quantile_loss": (2 * pinball / 6 / 2 + 10) / 2,
            "coverage": 1 / 3,
            "bias": 30 / 524 - 1,
        }
    )


def test_a_row_without_a_forecast_is_an_error(task, forecasts):
    with pytest.raises(ValueError, match="1 of 3 rows"):
        task.score(forecasts[1:])


def test_the_earlier_task_holds_nothing_of_the_test_period(task):
    assert task.earlier().frame["timestamp"].max() == DAYS[3]
    assert task.earlier().first_origin == DAYS[2]
