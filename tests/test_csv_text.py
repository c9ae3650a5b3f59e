import io

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from nightcast.csv_text import csv_text

ROWS = st.tuples(
    st.text('ab ,"\n\ré', min_size=1).filter(lambda text: text[0] != "\r"),
    st.floats(),
    st.integers(-(2**63) + 1, 2**63 - 1),
    st.booleans(),
)


@given(st.lists(ROWS, min_size=1))
def test_any_table_reads_back(rows):
    frame = pd.DataFrame(rows, columns=['a "name",', "float", "integer", "flag"])
    back = pd.read_csv(io.StringIO("".join(csv_text(frame))))
    pd.testing.assert_frame_equal(back, frame, rtol=1e-15, atol=0)


def test_the_text_is_what_pandas_writes_however_long_the_table(monkeypatch):
    monkeypatch.setattr("nightcast.csv_text._ROWS_AT_ONCE", 2)
    frame = pd.DataFrame(
        {
            "label": pd.Categorical(["b", None, "a,"]),
            "mixed": [1.5, "x", None],
            "number": [-3.0, np.nan, 0.1 + 0.2],
            "short": np.array([0.1, 2, np.inf], "float32"),
            "count": pd.array([1, None, 3], "Int64"),
            "blank": None,
        }
    )
    for table in (frame, frame[:0], frame[["number"]]):
        assert "".join(csv_text(table)) == table.to_csv(index=False, lineterminator="\n")


def test_times_keep_their_offset():
    times = pd.to_datetime(["2024-07-01", None]).tz_localize("Europe/Paris")
    text = "".join(csv_text(pd.DataFrame({"=time": times, "n": 1})))
    assert text == "'=time,n\n2024-07-01T00:00:00+02:00,1\n,1\n"
