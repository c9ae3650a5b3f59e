from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

from nightcast import Forecaster, backtest
from nightcast.backtesting.candidates import candidates
from nightcast.errors import InputError
from nightcast.features.context import FeatureContext
from nightcast.models.chronos import Chronos
from shops import panel_of, shop_frame, shop_job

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


@pytest.mark.skipif(not INSTALLED, reason="needs the chronos extra")
def test_it_is_a_member_of_an_ensemble_that_can_be_saved(tmp_path):
    pair = {"name": "pair", "model": "ensemble", "params": {"members": ["chronos", "linear"]}}
    job, frame = shop_job(origins=2, models=[pair, "chronos", "linear"]), shop_frame(70)
    board = backtest(job, data=frame)
    both, *alone = (board.forecasts(name)["forecast"] for name in ("pair", "chronos", "linear"))
    assert both.between(np.minimum(*alone) - 1e-6, np.maximum(*alone) + 1e-6).all()
    assert not any(np.allclose(both, member) for member in alone)

    fitted = Forecaster.from_job(job, "pair").fit(frame)
    fitted.save(tmp_path)
    loaded = Forecaster.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.predict().to_frame(), fitted.predict().to_frame())
