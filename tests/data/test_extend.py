import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exports import demand, horizon_of, job_for, saved, shops
from nightcast.data.extend import read_frame, table_rows, with_rows
from nightcast.data.fingerprint import fingerprint
from nightcast.data.load import load
from nightcast.errors import InputError


@given(
    seed=st.integers(0, 99),
    new=st.integers(0, 9),
    freq=st.sampled_from(["h", "B", "ME"]),
    own_ends=st.booleans(),
    as_text=st.booleans(),
)
def test_newer_rows_give_the_panel_that_reading_everything_would(
    seed, new, freq, own_ends, as_text
):
    starts = ["2001", "2011" if own_ends else "2001"]
    frame = pd.concat(
        demand(60, freq, start, seed + n, shop=f"s{n}") for n, start in enumerate(starts)
    )
    frame["sky"] = np.random.default_rng(seed).integers(0, 1 + frame.index // 5)
    job = job_for(series="shop", known="sky", observed="temp", categorical="sky", horizon=4)

    def until(end):
        return frame.assign(y=frame.y.where(frame.index < end))[frame.index < end + 4]

    rows = until(40 + new).query("index >= 38")
    extended = with_rows(load(job, until(40)).data, job, rows.astype(str) if as_text else rows)
    assert fingerprint(extended) == fingerprint(load(job, until(40 + new)).data)


def test_rows_may_lack_columns_and_a_blank_erases_nothing():
    job, frame = job_for(known="temp"), demand(30)
    panel = load(job, frame).data
    rows = pd.DataFrame({"t": ["2023-01-31", "2023-02-01"], "temp": [None, "7.5"]})
    extended = with_rows(panel, job, rows)
    assert extended.known["temp"][0, 29:31].tolist() == [frame.temp[29], 7.5]
    assert extended.target.tolist() == panel.target.tolist()
    assert np.isnan(panel.known["temp"][0, 30])


def test_series_with_their_own_ends_move_apart():
    frame = pd.concat([demand(30, start="2001", shop="a"), demand(30, start="2011", shop="b")])
    job = job_for(series="shop")
    extended = with_rows(
        load(job, frame).data, job, pd.DataFrame([{"t": "2011-02-01", "shop": "b", "y": 5}])
    )
    assert [horizon_of(extended, s)[0][:10] for s in (0, 1)] == ["2001-01-31", "2011-02-02"]
    np.testing.assert_array_equal(extended.target[:, -2:], [frame.y[:30][-2:], [np.nan, 5]])


def test_a_few_new_dates_are_read_in_the_order_that_history_showed(tmp_path):
    job = job_for(saved(demand(30), tmp_path / "a.csv", date_format="%d/%m/%Y"))
    (tmp_path / "new.csv").write_text("T;Y\n01/02/2023;1,5\n02/02/2023;2\n")
    extended = with_rows(load(job).data, job, read_frame(tmp_path / "new.csv", job))
    assert extended.target[0, 30:].tolist() == [1.5, 2]


def test_half_a_day_of_new_readings_is_not_a_low_day():
    job, frame = job_for(frequency="D", aggregate="sum"), demand(24 * 11 + 12, "h")
    extended = with_rows(load(job, frame[:240]).data, job, frame[240:])
    assert extended.target[0, 10:].tolist() == [frame.y[240:264].sum()]


def test_an_unknown_series_is_named():
    job = job_for(series="shop")
    with pytest.raises(InputError, match=r"no series 'nort'. Did you mean 'north'"):
        with_rows(load(job, shops(north=20, south=20)).data, job, shops(nort=2))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"prcie": 9, "temp": 1}, "no column 'prcie'. Did you mean 'price'"),
        ({"cost": 9}, "no column 'cost'.*Choose from: y, price, temp"),
        ({"price": 9, "t": "2024-02-01"}, "None of the new rows.*2023-02-01 to 2023-02-07"),
    ],
)
def test_rows_that_would_be_ignored_are_refused(columns, message):
    job = job_for(known=["price", "temp"])
    panel = load(job, demand(30, price=np.arange(30) % 4)).data
    with pytest.raises(InputError, match=message):
        with_rows(panel, job, pd.DataFrame([{"t": "2023-02-01"} | columns]))


def test_a_whole_export_may_have_columns_that_the_job_does_not_use():
    job, frame = job_for(known="temp"), demand(31, atemp=2.5, note="ok")
    extended = with_rows(load(job, frame[:30]).data, job, frame.drop(columns="y"))
    assert extended.known["temp"][0, 30] == frame.temp[30]


def test_planned_rows_bring_an_ended_series_back():
    job = job_for(series="shop", known="temp")
    panel = load(job, shops(a=90, b=30, c=90)).data
    rows = pd.DataFrame([{"t": "2023-04-03", "shop": "b", "temp": 1}])
    assert (panel.ended, with_rows(panel, job, rows).ended) == ({"b"}, set())


def test_a_file_of_new_rows_keeps_its_long_ids(tmp_path):
    job, frame = job_for(series="shop"), shops(a=31, b=31)
    frame["shop"] = pd.array(np.repeat([2**60, 2**60 + 1], 31), "Int64")
    frame.loc[0, "shop"] = None
    frame.astype({"shop": object}).to_parquet(tmp_path / "new.parquet")
    panel = load(job, frame[frame.t < "2023-02"]).data
    extended = with_rows(panel, job, read_frame(tmp_path / "new.parquet", job))
    assert extended.target[:, 30].tolist() == frame.y[[30, 61]].tolist()


def test_table_rows_take_the_stored_codes():
    job = job_for(time=[], known=["temp", "zone"], categorical="zone")
    table = load(job, demand(zone=[10, 2, 3] * 20)).data
    rows = table_rows(table, job, pd.DataFrame({"zone": [10.0, 99, None], "temp": ["1", 2, "n/a"]}))
    np.testing.assert_array_equal(
        [rows.known["zone"], rows.known["temp"]], [[2, 3, np.nan], [1, 2, np.nan]]
    )
    assert rows.categories["zone"] == ("2", "3", "10", "99")
    with pytest.raises(InputError, match="no column 'temp'"):
        table_rows(table, job, pd.DataFrame({"zone": [2]}))
