import numpy as np
import pytest

from nightcast.config.model import FeatureSet
from nightcast.errors import InputError
from nightcast.features.context import FeatureContext
from nightcast.models.autoregressive import Autoregressive
from shops import panel_of

CYCLE = np.tile([10.0, 50, 20, 90, 35], 40)


@pytest.mark.parametrize("log_target", [False, True])
def test_it_continues_a_cycle_that_only_its_own_forecasts_can_carry(log_target):
    cycles = np.array([CYCLE, 100 * np.roll(CYCLE, 2)])
    noise = np.random.default_rng(0).uniform(0.95, 1.05, cycles.shape)
    context = FeatureContext.of(panel_of(cycles * noise, horizon=15))
    features = FeatureSet(calendar=(), log_target=log_target, relative=False)
    model = Autoregressive(window=1, seasonal_lags=0, features=features).fit(context)
    forecast = model.predict(context, np.array([200]))
    np.testing.assert_allclose(forecast[:, 0], cycles[:, :15], rtol=0.1)


def test_it_reads_the_known_columns_of_each_step():
    offer = np.random.default_rng(1).integers(2, size=(1, 307)).astype(float)
    assert 0 < offer[0, 300:].sum() < 7
    context = FeatureContext.of(panel_of(20 + 30 * offer[:, :300], known={"offer": offer}))
    model = Autoregressive(colsample_bytree=1, features=FeatureSet(relative=False)).fit(context)
    forecast = model.predict(context, np.array([300]))
    np.testing.assert_allclose(forecast[:, 0], 20 + 30 * offer[:, 300:], rtol=0.05)


def test_all_series_and_origins_share_one_call_per_step(monkeypatch):
    context = FeatureContext.of(panel_of([CYCLE, CYCLE, CYCLE], horizon=4))
    model, rows = Autoregressive(n_estimators=2).fit(context.known_at(150)), []
    predict = model.regression_.predict

    def counted(design):
        rows.append(len(design.values))
        return predict(design)

    monkeypatch.setattr(model.regression_, "predict", counted)
    model.predict(context, np.arange(150, 200, 10))
    assert rows == [3 * 5] * 4


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"window": 0}, "`window` is 0"),
        ({"window": 10**6}, "from 1 to 400"),
        ({"seasonal_lags": "two"}, "`seasonal_lags` is 'two'"),
        ({"features": FeatureSet(rolling=True)}, "no feature 'rolling'"),
    ],
)
def test_wrong_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Autoregressive(**settings)
