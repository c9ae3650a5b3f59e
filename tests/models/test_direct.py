"""Regressors that learn the target as a multiple of its recent level."""

import numpy as np
import pytest

from nightcast.config.model import ModelSpec
from nightcast.features.context import FeatureContext
from nightcast.models.pipeline import Pipeline
from shops import panel_of


@pytest.mark.parametrize("model", ["linear", "polynomial", "autoregressive"])
def test_series_that_have_not_sold_yet_get_zero_and_leave_the_others_as_they_were(model):
    sold = np.random.default_rng(0).poisson(4, (60, 120)).astype(float)

    def forecast(target):
        context = FeatureContext.of(panel_of(target))
        fit = Pipeline(ModelSpec.model_validate(model), 0).fit(context)
        return fit.predict(context, np.array([120]))

    together = forecast(np.vstack([sold, np.zeros((30, 120))]))
    np.testing.assert_allclose(together[:60], forecast(sold), rtol=1e-6)
    assert not together[60:].any()
