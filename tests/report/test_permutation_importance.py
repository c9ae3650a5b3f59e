import numpy as np
import pytest
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression

from nightcast.config.job import Compute
from nightcast.data.table import Table
from nightcast.report.permutation_importance import TooSlow, table_test


class Line:
    def __init__(self, table):
        self.regressor, self.calls = LinearRegression().fit(matrix(table), table.target), 0

    def predict(self, table):
        self.calls += 1
        return self.regressor.predict(matrix(table))


def matrix(table):
    return np.column_stack(list(table.known.values()))


@pytest.fixture
def rows():
    a, b, c, noise = np.random.default_rng(1).normal(size=(4, 5_000))
    return Table(a + 5 * b + noise, {"a": a, "b": b, "c": c})


def test_importance_agrees_with_scikit_learn(rows):
    model = Line(rows)
    importances = dict(table_test(model, rows).importance(rows.target, np.inf, Compute()))
    expected = permutation_importance(
        model.regressor,
        matrix(rows),
        rows.target,
        scoring="neg_mean_absolute_error",
        random_state=0,
    )
    assert list(importances) == ["b", "a", "c"]
    assert [importances[name] for name in "abc"] == pytest.approx(
        expected.importances_mean, 0.1, 0.01
    )


def test_a_model_that_is_out_of_time_predicts_only_once(rows):
    model = Line(rows)
    with pytest.raises(TooSlow):
        table_test(model, rows).importance(rows.target, -1, Compute())
    assert model.calls == 1
