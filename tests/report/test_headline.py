from dataclasses import replace

import pandas as pd
import pytest

from nightcast.config.load import load_job
from nightcast.report.headline import headline_of, period
from nightcast.report.sections import forecasts
from nightcast.report.wording import series_noun
from reports import job, report_of, store_sales, stores_job


@pytest.mark.parametrize(
    ("start", "steps", "frequency", "words"),
    [
        ("2011-12-31", 24, "h", "on Sat 31 Dec 2011"),
        ("2011-12-31", 96, "30min", "in the 2 days from Sat 31 Dec 2011 to Sun 1 Jan 2012"),
        ("2011-12-31 09:00", 24, "h", "in the 24 hours from Sat 31 Dec 2011, 09:00"),
        ("2011-12-31 09:00", 1, "h", "in the hour from Sat 31 Dec 2011, 09:00"),
        ("2012-11-02", 4, "7D", "in the 4 weeks from 2 Nov to 23 Nov 2012"),
        ("2012-11-02", 1, "7D", "in the week of 2 Nov 2012"),
        ("1961-01-01", 12, "MS", "in the 12 months from Jan to Dec 1961"),
    ],
)
def test_a_period_is_named(start, steps, frequency, words):
    times = pd.date_range(start, periods=steps, freq=frequency).to_numpy()
    assert period(times, frequency) == words


@pytest.mark.parametrize(
    ("keys", "noun"),
    [
        (["Store"], "store"),
        (["store_id"], "store"),
        (["SKU"], "SKU"),
        (["unique_id"], "series"),
        (["grid"], "grid"),
        (["store", "item"], "series"),
    ],
)
def test_series_are_called_by_their_key(keys, noun):
    assert series_noun(load_job(job(series=keys))) == noun


def test_the_headline_of_a_notification_is_that_of_the_page(stores):
    figure = next(forecasts.expectations(stores, stores.outlook))
    sentence, _, interval = headline_of(stores.forecast).partition(". ")
    assert sentence == f"{figure.headline}, across 30 stores"
    assert figure.caption.startswith(interval) and interval.startswith("Likely between")


def test_series_with_their_own_ends_are_summed_by_step_ahead():
    frame = store_sales(3).dropna()
    frame["Date"] -= pd.to_timedelta(frame["Store"] * 400, "D")
    report = report_of(stores_job(known=[]), frame)
    total, *alone = forecasts.expectations(report, report.outlook)
    assert total.headline.endswith("in the 7 days after each one's last actual")
    assert headline_of(report.forecast).startswith(total.headline)
    actual, line = total.charts[0].marks
    assert line["x"][0] - actual["x"][-1] == pd.Timedelta(days=1)
    assert actual["y"][-1] == pytest.approx(frame.groupby("Store")["sales"].last().sum())
    first = next(figure for figure in alone if figure.title == "Store 1")
    assert "from Sun 16 Apr to Sat 22 Apr 2023" in first.headline


def test_a_total_has_actuals_before_a_series_began_but_not_where_one_is_missing():
    frame = store_sales(3)
    young = (frame["Store"] == 1) & (frame["Date"] < "2024-05-10")
    missing = (frame["Store"] == 2) & (frame["Date"] == "2024-05-15")
    report = report_of(stores_job(), frame[~young & ~missing])
    actual = next(forecasts.expectations(report, report.outlook)).charts[0].marks[0]
    assert list(pd.DatetimeIndex(actual["x"][pd.isna(actual["y"])])) == [pd.Timestamp("2024-05-15")]


def test_levels_are_averaged():
    report = report_of(stores_job(kind="level"), store_sales(3))
    mean = report.run.forecast["mean"].mean()
    figure = next(forecasts.expectations(report, report.outlook))
    assert figure.headline.startswith(f"sales averages about {round(mean, -3):,.0f} in the 7 days")
    assert report.outlook.each[0].bounds[0] < mean < report.outlook.each[0].bounds[1] < 1.1 * mean


def test_after_a_gap_the_headline_and_table_have_the_published_times(stores):
    forecast = stores.forecast.take((stores.forecast.index["time"] > "2024-05-21").to_numpy())
    report = replace(stores, forecast=forecast)
    assert "from Wed 22 May to" in next(forecasts.expectations(report, report.outlook)).headline
    assert next(forecasts.tables(report, report.outlook)).listing.rows[0][0] == "Wed 22 May 2024"
