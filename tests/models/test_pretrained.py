import numpy as np
import pytest

from nightcast.features.context import FeatureContext
from nightcast.models.distribution import LEVELS, MEDIAN
from nightcast.models.ets import ETS
from nightcast.models.pretrained.generator import SeriesGenerator
from nightcast.models.pretrained.model import WEIGHTS, Pretrained
from nightcast.models.pretrained.training import train
from shops import panel_of

LOWER, UPPER = np.searchsorted(LEVELS, [0.1, 0.9])


def fitted(model, target, **fields):
    context = FeatureContext.of(panel_of(target, **fields))
    return model.fit(context), (context, np.array([context.panel.end]))


@pytest.mark.parametrize("frequency, season, year", [("QS", 4, 4), ("MS", 12, 12), ("D", 7, 365)])
def test_the_shipped_weights_suit_todays_inputs(frequency, season, year):
    target = SeriesGenerator(np.random.default_rng(1), 400, 68, (season,), year).generate()
    past, actual = target[:, :60], target[:, 60:]
    fields = {"frequency": frequency, "seasons": (season,), "horizon": 8}
    (network, at), (ets, _) = fitted(Pretrained(), past, **fields), fitted(ETS(), past, **fields)
    knots, scale = network.knots(*at)[:, 0], np.abs(np.diff(past)).mean(axis=1, keepdims=True)
    errors = (np.abs(own - actual) / scale for own in (knots[..., MEDIAN], ets.predict(*at)[:, 0]))
    assert next(errors).mean() < next(errors).mean()
    covered = (knots[..., LOWER] <= actual) & (actual <= knots[..., UPPER])
    assert covered.mean() == pytest.approx(0.8, abs=0.05)


def test_the_interval_of_a_random_walk_widens_as_it_should_and_that_of_noise_does_not():
    steps = np.random.default_rng(0).normal(0, 1, (100, 120))

    def growth(target):
        network, at = fitted(Pretrained(), 100 + target, frequency="MS", seasons=(12,), horizon=9)
        knots = network.knots(*at)[:, 0]
        widths = (knots[..., UPPER] - knots[..., LOWER]).mean(axis=0)
        return widths[-1] / widths[0]

    np.testing.assert_allclose([growth(steps.cumsum(axis=1)), growth(steps)], [3, 1], rtol=0.2)


def test_training_writes_weights_of_the_shipped_shapes(tmp_path):
    train(tmp_path / "weights.npz", panels=3, updates=5)
    with np.load(tmp_path / "weights.npz") as new, np.load(WEIGHTS) as shipped:
        assert [v.shape for v in new.values()] == [v.shape for v in shipped.values()]
        assert not any(np.isnan(values).any() for values in new.values())
