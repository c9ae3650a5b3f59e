"""Values that arrive with a type keep it."""

import datetime as dt
import sqlite3
import uuid
from contextlib import closing
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exports import demand, notes, read, saved, shops
from nightcast.errors import InputError

AMOUNTS = [float(f"{n}.025") for n in range(1, 21)]
FRAME = demand(20, note="1,5").assign(y=AMOUNTS).drop(columns="temp")
DECIMALS = FRAME.assign(y=[Decimal(str(y)) for y in AMOUNTS])
HOURS = demand(24 * 5, "h")


def stored(frame, kind, folder):
    """A source of that kind, without pandas' own metadata about types."""
    path = folder / f"a.{kind}"
    if kind == "frame":
        return frame
    if kind == "sqlite":
        with closing(sqlite3.connect(path)) as connection:
            frame.to_sql("days", connection, index=False, dtype={"shop": "integer"})
        return {"sql": "select * from days", "url": f"sqlite:///{path}"}
    if kind == "json":
        frame.to_json(path, orient="records", date_format="iso")
    else:
        (frame.to_excel if kind in ("xlsx", "ods") else frame.to_parquet)(path, index=False)
    return path


@pytest.mark.parametrize("kind", ["parquet", "frame"])
def test_decimals_are_not_read_by_the_marks_of_other_columns(kind, tmp_path):
    loaded = read(stored(DECIMALS, kind, tmp_path), known="note")
    assert loaded.data.target[0].tolist() == AMOUNTS


@pytest.mark.parametrize("kind", ["xlsx", "ods", "json", "frame"])
@pytest.mark.parametrize("decimal", [None, ","])
def test_numbers_keep_their_value_beside_text_in_the_same_column(kind, decimal, tmp_path):
    frame = FRAME.assign(y=[*AMOUNTS[:5], "n/a", "7,5", *AMOUNTS[7:]])
    panel = read(stored(frame, kind, tmp_path), decimal=decimal).data
    np.testing.assert_array_equal(panel.target[0], [*AMOUNTS[:5], np.nan, 7.5, *AMOUNTS[7:]])


def test_excel_numbers_keep_their_value_and_stray_text_is_named(tmp_path):
    assert read(stored(FRAME, "xlsx", tmp_path)).data.target[0].tolist() == AMOUNTS
    with pytest.raises(InputError, match=r"'closed' in row 21 of a\.xlsx"):
        read(stored(FRAME.assign(y=[*AMOUNTS[1:], "closed"]), "xlsx", tmp_path))


def test_files_whose_types_differ_stack_without_a_second_reading(tmp_path):
    FRAME[:5].assign(y=range(5)).to_parquet(tmp_path / "1.parquet")
    FRAME[5:10].to_parquet(tmp_path / "2.parquet")
    DECIMALS[10:15].to_parquet(tmp_path / "3.parquet")
    saved(FRAME[15:].assign(y=2.5), tmp_path / "4.csv", sep=";", decimal=",")
    assert read(tmp_path / "*").data.target[0].tolist() == [*range(5), *AMOUNTS[5:15], *[2.5] * 5]


def test_an_unused_column_of_a_comma_separated_file_turns_no_point_into_thousands(tmp_path):
    (tmp_path / "a.csv").write_text("Sales\n" + FRAME.to_csv(index=False))
    assert read(tmp_path / "a.csv").data.target[0].tolist() == AMOUNTS


@pytest.mark.parametrize("time", ["t", []])
def test_binary_and_nested_columns_matter_only_if_the_job_names_them(time, tmp_path):
    frame = FRAME.assign(photo=b"\xff\xfe", tags=[[1, 2]] * 20, code=b"ab", key=uuid.UUID(int=1))
    path = stored(frame, "parquet", tmp_path)
    loaded = read(path, time=time, known=["code", "key"])
    assert loaded.data.categories == {"code": ("ab",), "key": (str(uuid.UUID(int=1)),)}
    assert "left out: 2. 'photo', 'tags'" in notes(loaded)
    with pytest.raises(InputError, match=r"'photo' of a\.parquet holds binary"):
        read(path, time=time, known="photo")


def test_pandas_own_column_types_are_read(tmp_path):
    frame = FRAME.assign(band=pd.cut(FRAME.y, [0, 9, 99]), sale=pd.arrays.SparseArray([0, 1] * 10))
    panel = read(frame, known=["band", "sale"]).data
    assert panel.categories == {"band": ("(0, 9]", "(9, 99]")}
    assert panel.known["sale"][0, :20].tolist() == [0, 1] * 10
    FRAME.set_index("t").rename_axis(None).to_parquet(tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet", time="index").data.target[0].tolist() == AMOUNTS


@given(
    first=st.sampled_from([7, 12345678901, 2**53, 2**62]),
    kind=st.sampled_from(["parquet", "sqlite", "json", "frame"]),
)
def test_a_blank_among_integer_ids_changes_no_other(first, kind, tmp_path_factory):
    ids = pd.Series([first] * 9 + [first + 1] * 9 + [None], dtype=object)
    frame = shops(a=9, b=9, c=1).assign(shop=ids)
    panel = read(stored(frame, kind, tmp_path_factory.mktemp("ids")), series="shop").data
    assert panel.series == (str(first), str(first + 1))
    assert panel.target.ravel().tolist() == frame.y[:18].tolist()


def test_float_ids_are_whole_numbers_unless_they_have_lost_digits():
    frame = shops(a=9, b=9).assign(shop=np.repeat([12345678901.0, 12345678902.0], 9))
    assert read(frame, series="shop").data.series == ("12345678901", "12345678902")
    with pytest.raises(InputError, match="too large to tell series apart"):
        read(frame.assign(shop=frame.shop + 2.0**60), series="shop")


@pytest.mark.parametrize("number_format", ["h:mm", "[h]:mm", "General"])
def test_an_excel_time_of_24_00_ends_its_day(number_format, tmp_path):
    frame = HOURS.assign(t=HOURS.t.dt.date, hour=(HOURS.t.dt.hour + 1) / 24)
    with pd.ExcelWriter(tmp_path / "a.xlsx", engine="openpyxl") as book:
        frame.to_excel(book, index=False)
        for cell in book.sheets["Sheet1"]["D"]:
            cell.number_format = number_format
    panel = read(tmp_path / "a.xlsx", time=["t", "hour"]).data
    assert panel.times[0, : panel.end].tolist() == (HOURS.t + dt.timedelta(hours=1)).tolist()
    assert panel.target[0].tolist() == HOURS.y.tolist()


def test_a_duration_of_24_hours_ends_its_day():
    frame = HOURS.assign(t=HOURS.t.dt.date, hour=pd.to_timedelta(HOURS.t.dt.hour + 1, "h"))
    for source in (frame, frame.astype(str)):
        assert read(source, time=["t", "hour"]).data.target[0].tolist() == HOURS.y.tolist()


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_by_name(state, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx", engine="openpyxl") as book:
        FRAME.to_excel(book, sheet_name="Now", index=False)
        FRAME.assign(y=range(20)).to_excel(book, sheet_name="Old", index=False)
        book.sheets["Old"].sheet_state = state
    loaded = read(path, aggregate="sum")
    assert loaded.data.target[0].tolist() == AMOUNTS
    assert "Hidden sheets left out: 1. 'Old'" in notes(loaded)
    assert read(path, sheet="Old").data.target[0].tolist() == [*range(20)]
