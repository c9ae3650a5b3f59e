"""Planners' sheets: a row for each product and a column for each date."""

import numpy as np
import pandas as pd
import pytest

from exports import cli, horizon_of, notes, saved
from nightcast import Forecaster
from nightcast.config.load import load_job
from nightcast.data.load import load
from nightcast.errors import InputError

MONTHS = pd.date_range("2021", periods=36, freq="MS")
UNITS = np.random.default_rng(0).integers(50, 900, (6, 36))
SKUS = ("001", "002", "003", "004", "005", "006")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sheet(headers=None):
    names = ["Apple", "Colgate Total", "Fig", "Kiwi", "Lime", "Pear"]
    products = pd.DataFrame({"Name": names, "SKU": SKUS, "Brand": list("aaabbb")})
    headers = MONTHS.strftime("%b-%y") if headers is None else headers
    return products.join(pd.DataFrame(UNITS, columns=list(headers)))


def drafted(source, *flags):
    cli("init", source if isinstance(source, str) else saved(source, "a.csv"), *flags, "--force")
    return load(load_job("job.yaml"))


def assert_is_the_sheet(panel, dates=MONTHS):
    assert (panel.series, panel.times[0, : panel.end].tolist()) == (SKUS, dates.tolist())
    assert panel.target.tolist() == UNITS.tolist()


@pytest.mark.parametrize(
    ("frequency", "form"),
    [
        *(("MS", form) for form in ("%b-%y", "%B %Y", "%Y%m", "%d/%m/%Y", "FY%y P%m", "%y-%b")),
        *(("W-MON", form) for form in ("%G-W%V", "%G%V", "%m/%d/%y")),
        ("YS", "%Y"),
    ],
)
def test_init_unpivots_dates_in_the_header(frequency, form):
    dates = pd.date_range("2020-10" if frequency != "YS" else "1985", periods=36, freq=frequency)
    panel = drafted(sheet(dates.strftime(form))).data
    assert_is_the_sheet(panel, dates)
    assert panel.attributes["Brand"] == tuple("aaabbb")


@pytest.mark.parametrize("typed", [36, 20])
def test_headers_that_excel_has_typed(typed):
    headers = [*MONTHS[:typed].to_pydatetime(), *MONTHS[typed:].strftime("%b-%y")]
    sheet(headers).to_excel("plan.xlsx", index=False, startrow=2)
    assert_is_the_sheet(drafted("plan.xlsx", "--target", "units").data)


@pytest.mark.parametrize("blank", [np.nan, 0])
def test_totals_and_months_to_come_are_not_demand(blank):
    frame = sheet().assign(**{"Jan-24": blank, "Feb-24": blank, "Total": UNITS.sum(axis=1)})
    frame.insert(15, "FY21", UNITS[:, :12].sum(axis=1))
    frame.insert(6, "Q1 2021", UNITS[:, :3].sum(axis=1))

    def total(rows, **labels):
        return pd.DataFrame([rows.iloc[:, 3:].sum(min_count=1)]).assign(**labels)

    parts = [frame[:3], total(frame[:3], SKU="a Total"), frame[3:], total(frame[3:], Brand="b")]
    loaded = drafted(pd.concat([total(frame, SKU="All"), *parts])[frame.columns])
    assert_is_the_sheet(loaded.data)
    for note in ("Rows of totals dropped: 3", "Columns of totals dropped: 3", "to come: 2"):
        assert note in notes(loaded)


def test_blanks_are_before_a_launch_or_after_an_end():
    frame = sheet().astype(dict.fromkeys(MONTHS.strftime("%b-%y"), float))
    frame.iloc[0, 3:20] = frame.iloc[1, 15:] = frame.iloc[2, 3:] = np.nan
    loaded = drafted(frame.assign(**{"Jan-24": np.nan}))
    assert loaded.data.ended == {"002"}
    assert np.isnan(loaded.data.target[loaded.data.rows_of(["003"])]).all()
    assert np.isnan(loaded.data.target[0]).sum() == 17


def test_a_row_for_each_year_and_a_column_for_each_month():
    frame = pd.DataFrame(UNITS[0].reshape(3, 12), columns=MONTHS[:12].strftime("%b"))
    panel = drafted(frame.assign(Year=[2021, 2022, 2023], Total=frame.sum(axis=1))).data
    assert (panel.target[0].tolist(), horizon_of(panel)[0][:10]) == (
        UNITS[0].tolist(),
        "2024-01-01",
    )


def test_a_row_for_each_day_and_a_column_for_each_hour():
    values = np.random.default_rng(0).integers(1, 99, (40, 24))
    frame = pd.DataFrame(values, columns=[f"{hour:02}:00" for hour in range(24)])
    panel = drafted(frame.assign(day=pd.date_range("2023", periods=40))).data
    assert (panel.frequency, panel.target[0].tolist()) == ("h", values.ravel().tolist())


def test_numbered_shops_beside_a_date_are_not_years():
    frame = pd.DataFrame(UNITS.T, columns=range(2001, 2007)).assign(day=MONTHS)
    assert drafted(frame, "--target", "2003").data.target[0].tolist() == UNITS[2].tolist()


@pytest.mark.parametrize(
    ("position", "header"), [(9, "Okt-21"), (35, "Dez-23"), (35, "Nov-23"), (35, "2023-12")]
)
def test_a_header_that_is_not_like_the_others_is_named(position, header):
    headers = MONTHS.strftime("%b-%y").tolist()
    headers[position] = header
    with pytest.raises(InputError, match=f"The header '{header}"):
        drafted(sheet(headers))


def test_a_cell_is_named_by_its_row_and_header():
    frame = sheet().astype({"Mar-22": object})
    frame.loc[3, "Mar-22"] = "tbc"
    with pytest.raises(InputError, match=r"'tbc' in row 5 of a\.csv, under 'Mar-22'"):
        drafted(frame)


def test_init_asks_rather_than_predict_one_month_from_the_others():
    with pytest.raises(InputError, match=r"in its header.*--table"):
        drafted(sheet(), "--target", "Dec-23")
    worded = sheet(MONTHS.strftime("Sales %b %Y"))
    with pytest.raises(InputError, match="--unpivot and --date-format"):
        drafted(worded, "--target", "Sales Dec 2023")
    assert_is_the_sheet(drafted(worded, "--unpivot", "--date-format", "Sales %b %Y").data)


def test_a_forecaster_takes_newer_sheets_and_long_rows():
    model = Forecaster(unpivot=True, target="units", series="SKU", horizon=1, model="naive")
    forecast = model.fit(sheet().iloc[:, :-2]).predict(sheet()).to_frame()
    assert forecast.forecast.tolist() == UNITS[:, -12].tolist()
    assert set(forecast.time) == {pd.Timestamp("2024-01-01")}
    rows = pd.DataFrame({"SKU": SKUS, "time": "Nov-23", "units": 7})
    assert model.predict(rows).history.target[:, -1].tolist() == [7] * 6


def test_a_stock_or_launch_date_that_tells_rows_apart_is_no_series():
    frame = sheet().assign(Name=list("xyzxyz"), Stock=range(6), Launch=MONTHS[:6])
    panel = drafted(frame.drop(columns="SKU")).data
    assert panel.series == ("x/a", "x/b", "y/a", "y/b", "z/a", "z/b")
    assert panel.attributes["Stock"] == ("0", "3", "1", "4", "2", "5")
