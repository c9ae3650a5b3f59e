import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from nightcast.config.model import FeatureSet, ModelSpec
from nightcast.data.table import Table
from nightcast.errors import InputError
from nightcast.features.design import Design
from nightcast.models import regression
from nightcast.models.linear import Linear
from nightcast.models.pipeline import TablePipeline
from nightcast.models.polynomial import Polynomial
from nightcast.models.regression import Regression

X = np.linspace(0, 5, 60)


def design(x):
    return Design(np.array(x, float)[:, None], ("x",), {})


def test_log_target_makes_growth_a_line():
    model = Regression(Linear(), FeatureSet(log_target=True)).fit(design(X), np.expm1(X))
    assert model.predict(design([7])) == pytest.approx(np.expm1(7))
    assert set(model.findings().tables["coefficients"]["effect_on"]) == {"log(1 + target)"}
    with pytest.raises(InputError, match="never negative"):
        model.fit(design(X), X - 1)


def test_a_linear_base_lets_a_tree_follow_a_slope_beyond_its_rows():
    model = Regression(DecisionTreeRegressor(), FeatureSet(linear_base=True)).fit(design(X), 3 * X)
    assert model.predict(design([100])) == pytest.approx(300)


def test_a_table_s_predictions_stop_at_zero_unless_asked():
    model = TablePipeline(ModelSpec(model="linear"), 0).fit(Table(X, {"x": X}))
    below = Table(np.array([np.nan]), {"x": np.array([-2.0])})
    assert [*model.predict(below), *model.predict(below, clip=False)] == pytest.approx([0, -2])


@pytest.mark.parametrize("regressor", [Linear(), Polynomial()], ids=repr)
def test_a_large_one_hot_matrix_is_fitted_sparse_with_the_same_result(regressor, monkeypatch):
    random = np.random.default_rng(0)
    values = np.column_stack([random.integers(30, size=900), random.random(900)])
    rows, y = Design(values, ("shop", "x"), {"shop": ()}), values.prod(axis=1)
    expected = Regression(regressor, FeatureSet()).fit(rows, y).predict(rows)
    monkeypatch.setattr(regression, "_VALUES_AT_ONCE", 5_000)
    model = Regression(regressor, FeatureSet()).fit(rows, y)
    assert model._training_matrix(rows).nnz == 2 * 900
    assert model.predict(rows) == pytest.approx(expected)
