from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from nightcast.errors import InputError
from nightcast.features.calendar import calendar_of
from shops import panel_of


def calendar(start, steps, country, frequency="D", timezone=None):
    panel = panel_of(np.ones(steps - 1), start, frequency, horizon=1, timezone=timezone)
    panel = replace(panel, frequency={"B": "D", "W-MON": "7D"}.get(frequency, frequency))
    terms = {name: values[0] for name, values in calendar_of(panel, country).items()}
    return pd.DataFrame(terms, panel.times[0])


def days_with(term, terms):
    return list(terms.index[terms[term] > 0].day)


def test_thanksgiving_and_the_days_around_it():
    terms = calendar("2024-11-25", 7, "US")
    assert days_with("holiday", terms) == [28]
    assert days_with("before_holiday", terms) == [27]
    assert days_with("after_holiday", terms) == [29]
    assert days_with("bridge_day", terms) == [29]
    assert days_with("day_off", terms) == [28, 30, 1]


def test_without_a_country_only_saturday_and_sunday_are_off():
    terms = calendar("2024-12-23", 7, None)
    assert days_with("day_off", terms) == [28, 29]
    assert not terms[["holiday", "before_holiday", "after_holiday", "bridge_day"]].any(axis=None)


def test_a_country_has_its_own_weekend():
    assert days_with("day_off", calendar("2024-01-08", 7, "SA")) == [12, 13]


def test_epiphany_is_a_holiday_in_bavaria_but_not_in_all_of_germany():
    assert days_with("holiday", calendar("2025-01-01", 10, "de-by")) == [1, 6]
    assert days_with("holiday", calendar("2025-01-01", 10, "DE")) == [1]


@pytest.mark.parametrize(
    ("country", "kept_by_most", "kept_by_few"),
    [
        ("GB", ["04-21", "08-25"], ["01-02", "03-17"]),
        ("CA", ["05-19", "10-13"], ["06-24"]),
        ("CH", ["04-18", "04-21", "06-09", "12-26"], ["06-19"]),
        ("AU", ["01-27", "06-09"], ["11-04"]),
        ("GB-SCT", ["01-02", "08-04"], ["04-21", "08-25"]),
    ],
)
def test_a_bare_country_has_the_days_that_most_of_it_keeps(country, kept_by_most, kept_by_few):
    terms = calendar("2024-12-01", 420, country)[["holiday", "day_off"]]
    assert terms.loc[[f"2025-{day}" for day in kept_by_most]].all(axis=None)
    assert not terms.loc[[f"2025-{day}" for day in kept_by_few]].any(axis=None)


def test_a_holiday_starts_at_local_midnight():
    terms = calendar("2024-07-04", 48, "US", "h", "America/New_York")
    assert list(np.flatnonzero(terms["holiday"])) == list(range(4, 28))
    assert terms["hour"].iloc[4] == 0


@pytest.mark.parametrize("frequency", ["MS", "ME"])
def test_a_month_has_the_share_of_its_days(frequency):
    terms = calendar("2024-10-01", 3, "US", frequency)
    np.testing.assert_allclose(terms["holiday"], [1 / 31, 2 / 30, 1 / 31], rtol=1e-6)
    np.testing.assert_allclose(terms["before_holiday"], [2 / 30, 1 / 31, 2 / 31], rtol=1e-6)
    np.testing.assert_allclose(terms["day_off"], [9 / 31, 11 / 30, 10 / 31], rtol=1e-6)


def test_a_month_may_be_named_by_its_middle():
    panel = panel_of(np.ones(2), "2024-10-01", "MS", horizon=1)
    terms = calendar_of(replace(panel, times=panel.times + np.timedelta64(14, "D")), "US")
    np.testing.assert_allclose(terms["holiday"][0], [1 / 31, 2 / 30, 1 / 31], rtol=1e-6)


@pytest.mark.parametrize("frequency", ["QS", "QE"])
def test_a_quarter_is_the_same_from_either_end(frequency):
    assert calendar("2024-10-01", 2, "US", frequency)["holiday"].iloc[0] == pytest.approx(4 / 92)


@pytest.mark.parametrize("frequency", ["7D", "W-MON"])
def test_easter_falls_in_two_weeks(frequency):
    terms = calendar("2024-03-18", 4, "DE", frequency)
    np.testing.assert_allclose(7 * terms["holiday"], [0, 1, 1, 0], rtol=1e-6)
    np.testing.assert_allclose(7 * terms["after_holiday"], [0, 0, 1, 1], rtol=1e-6)


@pytest.mark.parametrize("frequency", ["15min", "D", "B", "7D", "MS", "QE", "YS"])
def test_a_step_has_the_same_terms_wherever_the_data_ends(frequency):
    whole = calendar("2019-12-20", 12, "GB", frequency)
    for steps in range(2, 12):
        pd.testing.assert_frame_equal(calendar("2019-12-20", steps, "GB", frequency), whole[:steps])


def test_staggered_series_each_have_their_own_calendar():
    early, late = (panel_of(np.ones(20), start) for start in ("2023-12-20", "2024-06-30"))
    both = replace(early, series=("early", "late"), times=np.vstack([early.times, late.times]))
    for term in "weekday", "holiday", "day_off":
        apart = np.vstack([calendar_of(panel, "US")[term] for panel in (early, late)])
        np.testing.assert_array_equal(calendar_of(both, "US")[term], apart)


@pytest.mark.parametrize(
    ("code", "message"),
    [("Germany", "ISO 3166"), ("XX", "ISO 3166"), ("DE-BYY", "Did you mean 'DE-BY'")],
)
def test_a_wrong_code_is_refused(code, message):
    with pytest.raises(InputError, match=message):
        calendar("2024-01-01", 3, code)
