import numpy as np
import pytest

from nightcast.config.model import ModelSpec
from nightcast.features.context import FeatureContext
from nightcast.models.catalog import MODELS, ModelInfo
from nightcast.models.pipeline import Pipeline
from shops import panel_of


class Mean:
    def fit(self, context):
        return self

    def predict(self, context, origins):
        return np.full(context.index(origins).shape, np.nanmean(context.panel.target))


@pytest.fixture(autouse=True)
def _mean_model(monkeypatch):
    monkeypatch.setitem(MODELS, "mean", ModelInfo(f"{__name__}:Mean"))


def forecast(target, flag, **features):
    context = FeatureContext.of(panel_of(target, known={"open": flag[None]}))
    model = Pipeline(ModelSpec(model="mean", features=features), 0).fit(context)
    return model.predict(context, np.array([len(target)])).ravel()


FLAG = 1.0 * (np.arange(207) % 20 != 3)


def test_closed_steps_are_zero_and_do_not_lower_the_rest():
    np.testing.assert_array_equal(forecast(50 * FLAG[:200], FLAG), 50 * FLAG[200:])


def test_one_sale_while_closed_disproves_it():
    target = 50 * FLAG[:200]
    target[23] = 1
    assert forecast(target, FLAG).min() > 0


def test_zeros_that_could_be_chance_close_nothing():
    assert forecast((np.arange(200) % 5 == 0) * 1.0, FLAG).min() > 0


def test_a_column_that_the_model_leaves_out_closes_nothing():
    assert forecast(50 * FLAG[:200], FLAG, columns=()).min() > 0
