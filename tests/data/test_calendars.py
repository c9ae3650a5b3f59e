"""Weeks, fiscal periods and half-months, from `init` to the times that are forecast."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from exports import cli, demand, horizon_of, notes, read, saved
from nightcast import Forecaster
from nightcast.config.load import load_job
from nightcast.data.align import is_continuation
from nightcast.data.load import load
from nightcast.errors import InputError
from nightcast.features.calendar import calendar_of
from nightcast.report.wording import step_noun


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def drafted(*flags, **columns):
    """What the job that `init` writes for these columns reads."""
    frame = pd.DataFrame(columns)
    frame["y"] = demand(len(frame)).y
    cli("init", saved(frame, "a.csv"), "--target", "y", "--force", *flags)
    loaded = load(load_job("job.yaml"))
    assert loaded.data.target.ravel().tolist() == frame.y.tolist()
    return loaded


def year_end(year, month=1, weekday=5, nearest=True):
    last = (pd.Timestamp(year, month, 1) + pd.offsets.MonthEnd()).date()
    days = (last + timedelta(n) for n in (range(-3, 4) if nearest else range(-6, 1)))
    return next(day for day in days if day.weekday() == weekday)


def period_ends(weeks, years=range(2016, 2027), long=-1, **rule):
    ends = []
    for year in years:
        start, lengths = year_end(year, **rule), list(weeks)
        lengths[long] += (year_end(year + 1, **rule) - start).days // 7 - 52
        ends += [start + timedelta(weeks=int(n)) for n in np.cumsum(lengths)]
    return pd.DatetimeIndex(ends).as_unit("us")


def twice_a_month(first, second):
    months = pd.date_range("2020", periods=60, freq="MS", unit="us")
    days = [m.replace(day=min(day, m.days_in_month)) for m in months for day in (first, second)]
    return pd.DatetimeIndex(days)


RETAIL = period_ends([4, 5, 4] * 4)
CALENDARS = {
    "454-SAT-nearest-JAN": RETAIL,
    "454-SAT-nearest-JAN-start": RETAIL + pd.Timedelta(days=1),
    "445-SAT-last-SEP": period_ends([4, 4, 5] * 4, month=9, nearest=False),
    "445-FRI-nearest-DEC-P11": period_ends([4, 4, 5] * 4, long=10, month=12, weekday=4),
    "544-SUN-nearest-JUN": period_ends([5, 4, 4] * 4, month=6, weekday=6),
    "13x4-SAT-nearest-JAN": period_ends([4] * 13),
    "4x13-SAT-nearest-JAN": period_ends([13] * 4),
    "454-2017-02-25": pd.Timestamp("2017-01-28")
    + pd.to_timedelta(np.cumsum([28, 28, 35] * 44), "D"),
    "SMS": twice_a_month(1, 15),
    "SMS-16": twice_a_month(10, 25),
    "SME": twice_a_month(15, 31),
}


@pytest.mark.parametrize("frequency", CALENDARS)
def test_an_uneven_calendar_is_continued(frequency):
    dates = CALENDARS[frequency]
    per_year = round(len(dates) / ((dates[-1] - dates[0]).days / 365))
    name = "period_start" if "start" in frequency else "period_end"
    panel = drafted("--horizon", per_year, **{name: dates[:-per_year]}).data
    assert (panel.frequency, panel.seasons) == (frequency, (per_year,))
    assert panel.times[0].tolist() == dates.tolist()


@pytest.mark.parametrize("seed", range(25))
def test_any_fiscal_calendar_is_continued_once_it_has_shown_a_53rd_week(seed):
    random = np.random.default_rng(seed)
    weeks = [[4, 4, 5] * 4, [4, 5, 4] * 4, [5, 4, 4] * 4, [4] * 13][seed % 4]
    rule = {"month": random.integers(1, 13), "weekday": random.integers(7), "nearest": seed % 3}
    dates = period_ends(weeks, range(2005, 2021), **rule)[random.integers(12) :]
    panel = read(demand(len(dates)).assign(t=dates)[: -len(weeks)]).data
    assert panel.times[0].tolist() == dates.tolist()


@pytest.mark.parametrize("frequency", ["454-SAT-nearest-JAN", "SMS-16", "SME"])
def test_new_rows_and_as_of_keep_to_the_calendar(frequency):
    dates = CALENDARS[frequency]
    frame = demand(len(dates)).assign(t=dates)[["t", "y"]]
    model = Forecaster(time="t", target="y", horizon=3, model="naive", country="US")
    forecast = model.fit(frame[:-5]).predict(frame[-5:-3]).to_frame()
    assert forecast.time.tolist() == dates[-3:].tolist()
    assert forecast.forecast.tolist() == frame.y.shift(model.data_.seasons[0])[-3:].tolist()
    earlier = read(frame, as_of=f"{dates[-3]:%F}", horizon=3).data
    assert earlier.times[0, earlier.end :].tolist() == dates[-3:].tolist()
    assert is_continuation(read(frame, horizon=3).data, earlier)


def test_a_fiscal_period_has_the_same_month_every_year():
    panel = read(demand(len(RETAIL)).assign(t=RETAIL)).data
    assert calendar_of(panel)["month"][0].tolist() == [*range(2, 13), 1] * 12
    assert [step_noun(f) for f in (panel.frequency, "SME")] == ["period", "half-month"]


def test_days_are_summed_into_fiscal_periods():
    days = demand((RETAIL[40] - RETAIL[0]).days + 9, start=RETAIL[0] + pd.Timedelta(days=1))
    panel = read(days, frequency="454-SAT-nearest-JAN", aggregate="sum").data
    assert (
        panel.target[0].tolist() == days.groupby(RETAIL.searchsorted(days.t)).y.sum()[:-1].tolist()
    )


def test_paydays_that_move_to_a_working_day_keep_their_half_month():
    dates = twice_a_month(15, 31)
    panel = drafted(t=dates.map(pd.offsets.BDay().rollback)).data
    assert panel.times[0, : panel.end].tolist() == dates.tolist()


@pytest.mark.parametrize("stated", ["28D", "13x4-SAT-last-JAN"])
def test_a_53rd_week_that_the_job_does_not_expect_names_the_calendar_that_does(stated):
    dates = CALENDARS["13x4-SAT-nearest-JAN"]
    with pytest.raises(InputError, match="to 13x4-SAT-nearest-JAN"):
        read(demand(len(dates)).assign(t=dates), frequency=stated)


MONDAYS = pd.date_range("2019-01-07", periods=130, freq="7D")


@pytest.mark.parametrize(
    "form", ["%G%V", "%G-%V", "%V/%G", "%V.%G", "%G-W%-V", "%G Wk %V", "Week %-V, %G", "KW%V/%g"]
)
def test_year_weeks_are_mondays_across_a_53rd_week(form):
    panel = drafted(YearWeek=[day.strftime(form) for day in MONDAYS.date]).data
    assert (panel.times[0, : panel.end].tolist(), panel.seasons) == (MONDAYS.tolist(), (52,))


@pytest.mark.parametrize("prefix", ["", "W"])
def test_a_year_and_a_week_column_make_the_time(prefix):
    iso = MONDAYS.isocalendar().reset_index()
    panel = drafted(Year=iso.year, Month=MONDAYS.month, Week=prefix + iso.week.astype(str)).data
    assert panel.times[0, : panel.end].tolist() == MONDAYS.tolist()


def test_a_year_a_week_and_a_weekday_make_days():
    days = pd.date_range("2020-11-02", periods=100)
    panel = drafted(**days.isocalendar().reset_index(drop=True)).data
    assert panel.times[0, : panel.end].tolist() == days.tolist()


def test_fiscal_weeks_have_their_own_53rd():
    labels = [f"FY{y}-W{w:02}" for y in range(2019, 2025) for w in range(1, 53 + (y == 2023))]
    loaded = drafted(week=labels)
    assert horizon_of(loaded.data)[0][:10] == str(year_end(2025) + timedelta(1))
    assert "starts on 2019-02-03" in notes(loaded)
    with pytest.raises(InputError, match=r"'FY2023-W53'.*--year-end.*SAT-nearest-JAN"):
        drafted("--date-format", "FY%G-W%V", week=labels)


@pytest.mark.parametrize(
    ("form", "count"),
    [
        ("FY20{}-P{:02}", 12),
        ("FY{} P{}", 13),
        ("P{1:02} FY{0}", 12),
        ("20{} Period {}", 12),
        ("{1:03}.20{0}", 12),
        ("20{}{:02}", 13),
        ("FY{}-Q{}", 4),
    ],
)
def test_fiscal_labels_are_periods_of_their_year(form, count):
    labels = [form.format(year, n + 1) for year in range(14, 21) for n in range(count)]
    panel = drafted(period=labels).data
    assert (panel.seasons, panel.horizon) == ((count,), count)
    assert horizon_of(panel)[0][:10] == ("2021-01-04" if count == 13 else "2021-01-01")


def test_the_end_of_the_fiscal_year_dates_its_labels():
    years, periods = np.divmod(np.arange(48), 12)
    columns = {"Fiscal Year": [f"FY{20 + year}" for year in years], "Period": periods + 1}
    assert "'FY20 P1' starts on 2020-01-01" in notes(drafted(**columns))
    assert horizon_of(drafted("--year-end", "JUN", **columns).data)[0][:10] == "2023-07-01"


def test_later_labels_of_13_periods_are_read_as_the_history_was():
    labels = [f"FY{year}-P{n:02}" for year in range(2016, 2021) for n in range(1, 14)]
    frame = demand(65).assign(t=labels)[["t", "y"]]
    model = Forecaster(time="t", target="y", horizon=4, model="naive").fit(frame[:52])
    times = model.predict(frame[52:63]).to_frame().time.dt.date.tolist()
    assert times == [
        date.fromisocalendar(*week, 1) for week in [(2020, 45), (2020, 49), (2021, 1), (2021, 5)]
    ]


def test_one_mistyped_month_does_not_turn_months_into_weeks():
    labels = pd.period_range("2019-01", periods=48, freq="M").strftime("%Y%m").tolist()
    with pytest.raises(InputError, match="'201913' in row 14"):
        drafted(month=[*labels[:12], "201913", *labels[13:]])


@pytest.mark.parametrize("flags", [(), ("--time", "Month", "--date-format", "%y-%b")])
def test_months_with_the_short_years_of_excel(flags):
    months = pd.date_range("2003", periods=96, freq="MS")
    panel = drafted(*flags, Month=[f"{m.year - 2000}-{m:%b}" for m in months]).data
    assert panel.times[0, : panel.end].tolist() == months.tolist()


@pytest.mark.parametrize("form", ["%-I.%M.%S %p", "%-I.%M %p", "%Hh%M", "%H.%M.%S", "%-I %p"])
@pytest.mark.parametrize("is_own_column", [True, False])
def test_other_clocks_are_hours_and_not_series(form, is_own_column):
    hours = pd.Series(pd.date_range("2023-01-13", periods=24 * 30, freq="h"))
    days, clocks = hours.dt.strftime("%d/%m/%Y"), hours.map(lambda hour: hour.strftime(form))
    columns = {"a": days, "b": clocks} if is_own_column else {"a": days + " " + clocks}
    panel = drafted(**columns).data
    assert panel.times[0, : panel.end].tolist() == hours.tolist()


@pytest.mark.parametrize(("day", "form"), [("%F", None), ("%d.%m.%Y", "%d.%m.%Y %H:%M")])
def test_24_00_in_a_timestamp_is_summed_into_its_day(day, form):
    hours = demand(24 * 20, "h")
    stamps = hours.t.dt.strftime(day) + (hours.t.dt.hour + 1).map(" {:02}:00".format)
    panel = read(hours.assign(t=stamps), frequency="D", aggregate="sum", date_format=form).data
    assert panel.target[0].tolist() == hours.resample("D", on="t").y.sum().tolist()


@pytest.mark.parametrize(
    "columns",
    [
        {"when": pd.date_range("2023", periods=300).strftime("%d-%b")},
        {"label": [f"{year}/{year - 1999} #{n}" for year in range(2010, 2020) for n in range(9)]},
        {"Week": np.arange(100) + 1},
        {"when": pd.date_range("2023", periods=300).strftime("%b %d")},
        {"date": pd.date_range("2020", periods=400).strftime("%y%m%d")},
        {"week_number": np.arange(200) // 4, "shop": list("abcd") * 50},
        {"bucket": MONDAYS.strftime("%G%V")},
        {"Monat": [f"{month} {year}" for year in range(2001, 2020) for month in ("Mär", "Mai")]},
        {"d": [f"Week {n}" for n in range(60)]},
        {"year": np.arange(400) % 3 + 2020, "month": np.arange(400) % 11 + 1},
    ],
)
def test_init_asks_about_a_column_that_may_be_the_time(columns):
    with pytest.raises(InputError, match=r"--time.*--table"):
        drafted(**columns)
    assert not hasattr(drafted("--table", **columns).data, "times")


def test_init_asks_about_a_series_that_may_be_a_part_of_the_time():
    days = pd.date_range("2023", periods=60).repeat(6)
    with pytest.raises(InputError, match=r"'Time slot'.*--time.*--series"):
        drafted(day=days, **{"Time slot": list("ABCDEF") * 60})


def test_repeats_that_disagree_on_an_input_leave_it_missing_and_are_counted():
    frame = demand()
    repeats = pd.concat([frame[5:6].assign(temp=99), frame[6:7], frame[7:8].assign(temp=np.nan)])
    loaded = read(pd.concat([frame, repeats]), observed=["temp"])
    np.testing.assert_array_equal(
        loaded.data.observed["temp"][0], frame.temp.mask(frame.index == 5)
    )
    assert "disagree on 'temp', which is read as missing there: 1." in notes(loaded)


@pytest.mark.parametrize(("year", "month"), [("FY{}", "%b"), ("{}", "%B"), ("{}", "%-m")])
def test_calendar_months_beside_a_fiscal_year(year, month):
    months = pd.date_range("2015-03", periods=60, freq="MS")
    years = [year.format(m.year + (m.month > 6)) for m in months]
    panel = drafted(Year=years, Month=months.strftime(month)).data
    assert panel.times[0, : panel.end].tolist() == months.tolist()


def test_an_iso_week_beside_the_calendar_year_is_named():
    with pytest.raises(InputError, match="'2019 W1' between '2019 W52' and '2020 W2'"):
        drafted(year=MONDAYS.year, week=MONDAYS.isocalendar().week.to_numpy())


@pytest.mark.parametrize("form", ["%H%M", "%H.%M"])
def test_clock_times_that_look_like_numbers(form):
    times = pd.date_range("2023-01-13", periods=48 * 20, freq="30min")
    panel = drafted(date=times.date, time=times.strftime(form)).data
    assert panel.times[0, : panel.end].tolist() == times.tolist()


@pytest.mark.parametrize("form", ["P{:04}", "M1{:03}", "Q{}"])
def test_product_codes_are_not_periods(form):
    assert not hasattr(drafted(code=[form.format(n) for n in range(101, 400)]).data, "times")
