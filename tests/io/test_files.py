"""The same table, saved in many ways, is the same data or a message that names the cause."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exports import demand, notes, read, saved, shops
from nightcast.data.fingerprint import fingerprint
from nightcast.errors import InputError
from nightcast.io import limits

CLEAN = demand(40, promo=np.arange(40) % 3 // 2, sky=np.resize(["clear", "brûlant", "rain"], 40))
CLEAN["y"] += 0.25
ROLES = {"known": ["temp", "promo", "sky"]}
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")
HEADER, *LINES = TEXT.splitlines()


def csv(frame=CLEAN, **options):
    return frame.to_csv(index=False, **options)


def amounts(pattern, swap=("", "")):
    return CLEAN.assign(y=[pattern.format(y).translate(str.maketrans(*swap)) for y in CLEAN.y])


TEXTS = {
    "carriage returns and a byte-order mark": "\ufeff" + TEXT.replace("\n", "\r"),
    "Latin-1": TEXT.encode("latin-1"),
    "UTF-16 with tabs": csv(sep="\t").encode("utf-16"),
    "pipes": csv(sep="|"),
    "decimal commas": csv(sep=";", decimal=","),
    "thousands commas": csv(amounts("{:,.2f}")),
    "thousands points": csv(amounts("{:,.2f}", (",.", ".,")), sep=";", decimal=","),
    "thousands spaces": csv(amounts("{:,.2f}", (",.", "\u202f,")), sep=";", decimal=","),
    "currency": csv(amounts("${:,.2f}")),
    "a unit": csv(amounts("{} kWh")),
    "negatives in brackets": csv(
        CLEAN.assign(temp=[f"({-v})" if v < 0 else v for v in CLEAN.temp])
    ),
    "typographic minus signs": csv(CLEAN.assign(temp=CLEAN.temp.astype(str).str.replace("-", "−"))),
    "a title": "Sales by day\nExported:,2023-03-01\n\n" + TEXT,
    "a separator line": "sep=;\n" + csv(sep=";"),
    "blank rows": "\n".join([HEADER, "", *LINES[:9], ",,,,", "  ", *LINES[9:], "", ""]),
    "units, totals and a footnote": "\n".join(
        [HEADER, ",kWh,°C,,", *LINES, "Total,9,,,", "Source: us"]
    ),
    "two exports joined": "\n".join([HEADER, *LINES[:9], HEADER, *LINES[9:]]),
    "empty columns": "".join(f",{line},\n" for line in [HEADER, *LINES]),
    "spaces and case in names": "\n".join([" T ,Y, Temp,PROMO ,sky", *LINES]),
    "spaces in cells": TEXT.replace(",", " , "),
    "Yes and No": csv(CLEAN.assign(promo=CLEAN.promo.map({0: "No", 1: "Yes"}))),
    "day first": csv(date_format="%d/%m/%Y"),
    "as Excel writes dates": csv(CLEAN.assign(t=[f"{t.month}/{t.day}/23" for t in CLEAN.t])),
    "month names": csv(date_format="%A, %B %d, %Y"),
    "compact dates": csv(date_format="%Y%m%d"),
    "serial dates": csv(CLEAN.assign(t=44928 + np.arange(40))),
    "JSON records": CLEAN.to_json(orient="records", date_format="iso"),
    "JSON lines": CLEAN.to_json(orient="records", date_format="iso", lines=True),
}


def write(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def assert_is_clean(panel):
    assert panel.times[0, : panel.end].tolist() == CLEAN.t.tolist()
    assert panel.target[0].tolist() == CLEAN.y.tolist()
    for name in ("temp", "promo"):
        assert panel.known[name][0, : panel.end].tolist() == CLEAN[name].tolist()
    assert panel.categories == {"sky": ("clear", "brûlant", "rain")}


@pytest.mark.parametrize("way", TEXTS)
def test_text_reads_as_the_clean_file(way, tmp_path):
    assert_is_clean(read(write(tmp_path / "a.csv", TEXTS[way]), **ROLES).data)


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip", "xlsx", "ods", "parquet"])
def test_other_formats_read_as_the_clean_file(suffix, tmp_path):
    path = tmp_path / f"a.{suffix}"
    writers = {"xlsx": CLEAN.to_excel, "ods": CLEAN.to_excel, "parquet": CLEAN.to_parquet}
    writers.get(suffix, CLEAN.to_csv)(path, index=False)
    assert_is_clean(read(path.rename(tmp_path / "no suffix"), **ROLES).data)


def test_a_frame_may_have_its_time_in_the_index():
    assert_is_clean(read(CLEAN.set_index("t"), **ROLES).data)


@given(seed=st.integers(0, 999), kind=st.sampled_from(["csv", "parquet", "frame"]))
def test_row_order_column_order_and_format_change_nothing(seed, kind, tmp_path_factory):
    random = np.random.default_rng(seed)
    frame = shops(b=30, a=30, c=28).sample(frac=0.9, random_state=seed).sort_index()
    frame["sky"] = random.choice(["sun", "rain", "fog", None], len(frame))
    frame = pd.concat([frame, frame.head(5).assign(temp=0.0)], ignore_index=True)
    source = frame.iloc[random.permutation(len(frame)), random.permutation(frame.shape[1])]
    if kind != "frame":
        getattr(source, f"to_{kind}")(source := tmp_path_factory.mktemp("any") / "a", index=False)
    roles = {"series": "shop", "known": ["sky"], "observed": ["temp"]}
    assert fingerprint(read(source, **roles).data) == fingerprint(read(frame, **roles).data)


def test_each_repair_is_counted(tmp_path):
    lines = ["Title", HEADER, "", *LINES, LINES[0], LINES[1], "2023-02-11,7", ",3,,,", "Total,9,,,"]
    assert read(write(tmp_path / "a.csv", "\n".join(lines))).summary.notes == (
        "Short rows filled with blanks: 1.",
        "Rows above the header skipped: 1.",
        "Blank rows dropped: 1.",
        "Totals and footnotes under the table dropped: 1.",
        "Rows without a time dropped: 1.",
        "Rows that repeat a step, kept once: 2.",
    )


def test_latin_1_with_day_first_dates_and_an_hour_column(tmp_path):
    frame = demand(24 * 20, "h", "2017-12-01").rename(columns={"temp": "Temperature(°C)"})
    path = saved(
        frame.assign(hour=frame.t.dt.hour),
        tmp_path / "a.csv",
        encoding="latin-1",
        date_format="%d/%m/%Y",
    )
    summary = read(path, time=["t", "hour"]).summary
    assert (summary.frequency, summary.start, summary.end) == (
        "h",
        "2017-12-01T00:00:00",
        "2017-12-20T23:00:00",
    )
    assert summary.columns[2].name == "Temperature(°C)"


def test_another_code_page_can_be_named(tmp_path):
    path = saved(shops(Łódź=9, Kraków=9), tmp_path / "a.csv", encoding="cp1250")
    assert read(path, series="shop", encoding="cp1250").data.series == ("Kraków", "Łódź")


def test_a_list_of_targets_makes_each_column_a_series(tmp_path):
    rows = [f"{day:02}/01/2012;{day};;{2 * day}" + ";" * (day < 5) for day in range(1, 21)]
    checked = read(
        write(tmp_path / "a.csv", "\n".join(["t;west;dead;east;gone", *rows])),
        target=["west", "dead", "east"],
    )
    assert checked.data.series == ("east", "west")
    assert checked.data.target.tolist() == [list(range(2, 42, 2)), list(range(1, 21))]
    assert "Series without an actual left out: 1. 'dead'" in notes(checked)


def test_sheets_with_equal_headers_stack_in_order(tmp_path):
    table, path = CLEAN[["y", "temp"]], tmp_path / "a.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"about": ["read me"]}).to_excel(book, sheet_name="Notes", index=False)
        table.to_excel(book, sheet_name="One", index=False)
        table[::-1].to_excel(book, sheet_name="Two", index=False, startrow=2, startcol=1)
    assert read(path, time=[]).data.target.tolist() == [*table.y, *table.y[::-1]]
    assert read(path, time=[], sheet="Two").data.target.tolist() == [*table.y[::-1]]
    assert read(path, time=[], drop_copies=True).data.target.tolist() == [*table.y]
    with pytest.raises(InputError, match=r"no sheet 'Tow'. Did you mean 'Two'"):
        read(path, time=[], sheet="Tow")


def test_a_table_keeps_its_blanks_and_rare_labels_but_not_its_total(tmp_path):
    frame = CLEAN[["y", "temp"]].assign(place=["inland"] * 39 + ["island"])
    frame.loc[3, "temp"] = np.nan
    frame.loc[40] = [frame.y.sum(), frame.temp.sum(), None]
    table = read(saved(frame, tmp_path / "a.csv", sep=";"), time=[], known=["temp", "place"]).data
    np.testing.assert_array_equal(table.known["temp"], frame.temp[:40])
    assert (table.categories["place"], table.known["place"].sum()) == (("inland", "island"), 1)


def test_a_sample_is_pandas_sample_in_file_order():
    table = read(CLEAN, time=[], sample={"rows": 15, "seed": 42}).data
    assert table.target.tolist() == CLEAN.sample(15, random_state=42).sort_index().y.tolist()


def test_in_daily_drops_an_actual_replaces_the_blank_before_it(tmp_path):
    saved(CLEAN[:30].assign(y=CLEAN.y[:25], temp=CLEAN.temp[:25]), tmp_path / "1.csv")
    CLEAN[20:].rename(columns=str.upper).to_parquet(tmp_path / "2.parquet", index=False)
    assert_is_clean(read(tmp_path / "*", **ROLES).data)


def test_missing_markers_are_missing_but_labels_stay_as_typed(tmp_path):
    rows = [
        "2023-01-01,1,007,None",
        "2023-01-02,n/a,007,NA",
        "2023-01-03,#DIV/0!,007,EU",
        "2023-01-04,4,007,",
        "2023-01-04,5,7,eu",
        "2023-01-04,6,NA,EU",
    ]
    checked = read(
        write(tmp_path / "a.csv", "\n".join(["t,y,id,zone", *rows])), series="id", known="zone"
    )
    assert checked.data.series == ("007", "7", "NA")
    np.testing.assert_array_equal(checked.data.target[0], [1, np.nan, np.nan, 4])
    assert checked.data.categories["zone"] == ("None", "NA", "EU", "eu")
    assert "look alike, kept apart: 2. 'EU', 'eu'" in notes(checked)


def test_a_mark_that_could_mean_two_things_needs_the_job_to_say(tmp_path):
    path = write(tmp_path / "a.csv", "t;y\n2023-01-01;1.234\n2023-01-02;987\n2023-01-03;12.500\n")
    with pytest.raises(InputError, match=r"like '1\.234'.*data\.decimal"):
        read(path)
    assert read(path, decimal=",").data.target.tolist() == [[1234, 987, 12500]]
    assert read(path, decimal=".").data.target.tolist() == [[1.234, 987, 12.5]]


def with_cell(column, value):
    frame = CLEAN.astype(str)
    frame.loc[6, column] = value
    return csv(frame)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "a.csv is empty"),
        (HEADER, "a header but no rows"),
        (f"{HEADER}\n{LINES[0]}", "only one row"),
        (csv(CLEAN.assign(y=5)), "is constant: always 5"),
        (csv(CLEAN.assign(y=None)), "is blank in every row"),
        (with_cell("y", "inf"), "'inf' in row 8 of a.csv, which is infinite"),
        (with_cell("y", "closed"), "'closed' in row 8 of a.csv, which is not a number"),
        (with_cell("temp", "about 5"), "'about 5' in row 8 of a.csv, which is not a number"),
        ("Title\n\n" + with_cell("temp", "warm"), "'warm' in row 10 "),
        (with_cell("t", "08/01/2023"), "'08/01/2023' in row 8 of a.csv, which does not fit"),
        (with_cell("t", "2023-02-30"), "'2023-02-30' in row 8"),
        (TEXT.replace(LINES[6], LINES[6] + ",5"), "Row 8 of a.csv has 6 cells"),
        (TEXT.replace(",rain", ',"rain', 1), "Row 4 of a.csv opens a quote"),
        (TEXT.replace("promo", "y"), "two columns named 'y'"),
        ("<!DOCTYPE html><p>Please sign in", "a web page"),
        (b"\x1f\x8b\x08 cut short", "cannot be unpacked"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"PAR1 cut short", "cannot be read as Parquet"),
        (b"\xd0\xcf\x11\xe0 cut short", "cannot be read as a workbook"),
        (bytes(range(256)), "a.csv (is not|has NUL)"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_file_that_cannot_be_used_gets_a_message_with_the_cause(content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path / "a.csv", content), **ROLES)


def test_a_missing_column_has_its_own_error():
    with pytest.raises(InputError, match=r"no column 'tmp'.*Did you mean 'temp'"):
        read(CLEAN, known="tmp")


@pytest.mark.parametrize(
    ("limit", "most"),
    [("BYTES", 2000), ("COLUMNS", 3), ("SERIES", 1), ("STEPS", 50), ("CELLS", 100)],
)
def test_each_limit_refuses(limit, most, monkeypatch, tmp_path):
    path = saved(shops(a=60, b=60), tmp_path / "a.csv.gz")
    assert path.stat().st_size < 2000
    monkeypatch.setattr(getattr(limits, limit), "maximum", most)
    with pytest.raises(InputError, match=f"over the limit of {most:,}"):
        read(path, series="shop")


def test_an_archive_that_swells_is_refused_early(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", b"0" * 10**8)
    with pytest.raises(InputError, match="unpacked bytes per packed byte"):
        read(tmp_path / "a.zip")


def test_a_stray_cell_in_a_far_corner_of_a_sheet_is_refused(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx", engine="openpyxl") as book:
        CLEAN.to_excel(book, index=False)
        book.sheets["Sheet1"]["CA1000000"] = "x"
    with pytest.raises(InputError, match="stray cells"):
        read(tmp_path / "a.xlsx")


def test_other_columns_show_what_the_point_in_a_whole_number_means(tmp_path):
    cells = {"t": CLEAN.t[:3], "y": ["1.234", "987", "12.500"], "temp": ["1,5", "2", "3"]}
    pd.DataFrame(cells).to_excel(tmp_path / "a.xlsx", index=False)
    assert read(tmp_path / "a.xlsx").data.target.tolist() == [[1234, 987, 12500]]
