import numpy as np
import pytest
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from nightcast.config.model import FeatureSet
from nightcast.features.design import Design
from nightcast.features.encoder import MAX_CATEGORIES, MAX_ONE_HOT, Encoder


def coded(codes, labels):
    return Design(np.array(codes, float)[:, None], ("c",), {"c": labels})


@pytest.mark.parametrize(
    ("scale", "scaler"), [("minmax", MinMaxScaler), ("zscore", StandardScaler)]
)
def test_scaling_and_filling_come_from_the_training_rows(scale, scaler):
    train, test = np.array([[1.0], [2], [np.nan], [9]]), np.array([[100.0], [np.nan]])
    encoder = Encoder(FeatureSet(scale=scale)).fit(Design(train, ("x",), {}))
    expected = scaler().fit(train).transform([[100], [4]])
    assert encoder.transform(Design(test, ("x",), {})) == pytest.approx(expected)
    assert np.isnan(test[1, 0])


def test_an_unseen_or_missing_code_is_all_zeros():
    encoder = Encoder(FeatureSet()).fit(coded([0, 1], ("a", "b", "new")))
    assert encoder.names_ == ["c=a", "c=b"]
    found = encoder.transform(coded([1, 2, np.nan], ("a", "b", "new")))
    assert found.tolist() == [[0, 1], [0, 0], [0, 0]]


@pytest.mark.parametrize(
    ("labels", "expected"), [(("6", "0", "2.5"), [6, 0, 2.5]), (("6", "x", "y"), [0, 1, 2])]
)
def test_without_one_hot_numeric_labels_are_passed_as_their_numbers(labels, expected):
    design = coded([0, 1, 2], labels)
    found = Encoder(FeatureSet(one_hot=False)).fit(design).transform(design)
    assert found.ravel().tolist() == expected


@pytest.mark.parametrize(("columns", "width"), [(1, MAX_CATEGORIES), (32, MAX_ONE_HOT)])
def test_one_hot_columns_are_limited_to_the_commonest_values(columns, width):
    names = tuple(f"c{i}" for i in range(columns))
    values = np.tile(np.append(np.arange(500.0), 499)[:, None], columns)
    encoder = Encoder(FeatureSet()).fit(Design(values, names, dict.fromkeys(names, ())))
    assert len(encoder.names_) == width
    assert "c0=499" in encoder.names_


def test_a_feature_that_is_constant_but_for_rounding_is_dropped():
    values = np.column_stack([1 + 1e-15 * np.arange(9), 1e9 + np.arange(9)])
    design = Design(values, ("ratio", "seconds"), {})
    assert Encoder(FeatureSet(scale="zscore")).fit(design).names_ == ["seconds"]
