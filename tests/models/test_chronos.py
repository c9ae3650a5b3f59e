from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

from nightcast.backtesting.candidates import candidates
from nightcast.errors import InputError
from nightcast.features.context import FeatureContext
from nightcast.models.chronos import Chronos
from shops import panel_of, shop_job

INSTALLED = find_spec("chronos") is not None


@pytest.mark.skipif(INSTALLED, reason="the chronos extra is installed")
def test_without_the_extra_the_message_gives_the_install_command():
    with pytest.raises(InputError, match=r"pip install 'nightcast\[chronos\]'"):
        candidates(shop_job(), ["chronos"])


@pytest.mark.skipif(not INSTALLED, reason="needs the chronos extra")
def test_it_forecasts_as_chronos_does_from_a_frame_that_ends_at_the_origin():
    from chronos import Chronos2Pipeline

    random = np.random.default_rng(0)
    temp, offer = random.normal(size=(1, 107)), random.integers(2, size=(1, 107)).astype(float)
    sold = (50 + 5 * temp + 20 * offer)[:, :100]
    known, categories = {"temp": temp, "offer": offer}, {"offer": ("none", "sale")}
    context = FeatureContext.of(panel_of(sold, known=known, categories=categories))
    forecast = Chronos().fit(context.known_at(80)).predict(context, np.array([80, 90]))

    frame = pd.DataFrame({"item_id": 0, "timestamp": context.panel.times[0], "temp": temp[0]})
    frame["offer"] = np.where(offer[0], "sale", "none")
    expected = Chronos2Pipeline.from_pretrained("amazon/chronos-2").predict_df(
        frame[:80].assign(target=sold[0, :80]), frame[80:87], prediction_length=7
    )
    np.testing.assert_allclose(forecast[0, 0], expected["0.5"], rtol=1e-4)
