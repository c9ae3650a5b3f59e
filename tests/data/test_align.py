import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from nightcast.data.align import continued, is_continuation, values_at
from nightcast.data.load import load
from shops import shop_frame, shop_job

FRAME = shop_frame(90)
DAYS = pd.date_range("2021-03-01", periods=90)


def panel(first, stop, frame=FRAME, **data):
    return load(shop_job(data=data), frame[frame.time.between(DAYS[first], DAYS[stop])]).data


def labels(data, name):
    return pd.DataFrame(data.inputs[name]).replace(dict(enumerate(data.categories[name])))


@given(st.integers(1, 40), st.integers(60, 89))
def test_an_export_without_its_oldest_rows_continues_to_the_whole_history(dropped, stop):
    fitted, newer, whole = panel(0, 60), panel(dropped, stop), panel(0, stop)
    assert is_continuation(newer, fitted)
    joined = continued(fitted, newer)
    np.testing.assert_array_equal(joined.times, whole.times)
    np.testing.assert_array_equal(joined.target, whole.target)
    np.testing.assert_array_equal(joined.known["temp"], whole.known["temp"])
    pd.testing.assert_frame_equal(labels(joined, "offer"), labels(whole, "offer"))


def test_earlier_data_or_other_columns_are_no_continuation():
    assert not is_continuation(panel(0, 50), panel(0, 60))
    assert not is_continuation(panel(0, 70, known=["offer"]), panel(0, 60))


def test_values_are_found_by_series_and_time_where_series_end_apart():
    shifts = FRAME.shop.map({"north": 0, "south": -400, "west": -30})
    frame = FRAME.assign(time=FRAME.time + pd.to_timedelta(shifts, "D"))
    data = load(shop_job(data={"ends": "own"}), frame).data
    times = pd.date_range("2020-01-01", "2021-07-01", unit="us")
    expected = frame.pivot(index="shop", columns="time", values="sold")
    expected = expected.reindex(index=["west", "none", "south"], columns=times)
    found = values_at(data, data.target, list(expected.index), times.to_numpy()[None])
    np.testing.assert_array_equal(found, expected)
