import numpy as np
import pandas as pd
import pytest

from nightcast.config.load import load_job
from nightcast.data.load import load
from nightcast.errors import InputError


def panel(frame, **data):
    columns = {
        "time": "day",
        "target": "y",
        "series": ["store", "item"],
        "static": ["size", "town"],
    }
    return load(load_job({"name": "j", "data": columns | data}), frame).data


def sales():
    stores = pd.DataFrame({"store": ["a/1", "b"], "size": [120.5, 80], "town": ["Ulm", None]})
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=20)})
    frame = stores.merge(pd.DataFrame({"item": ["007", "x"]}), "cross").merge(days, "cross")
    return frame.assign(y=np.random.default_rng(0).random(len(frame)))


def test_keys_and_static_columns_give_each_series_its_labels_and_features():
    frame = sales()
    frame.loc[3, "town"] = None
    data = panel(frame)
    assert data.attributes["store"] == ("a/1", "a/1", "b", "b")
    assert data.attributes["item"] == ("007", "x", "007", "x")
    assert data.attributes["town"] == ("Ulm", "Ulm", "", "")
    np.testing.assert_array_equal(data.static["size"], [120.5, 120.5, 80, 80])
    np.testing.assert_array_equal(data.static["town"], [0, 0, np.nan, np.nan])


def test_a_static_column_that_changes_is_named_with_its_series():
    frame = sales()
    frame.loc[25, "town"] = "Bonn"
    with pytest.raises(InputError, match=r"'town' changes within the series 'a/1/x'.*'Bonn'"):
        panel(frame)
