import numpy as np

from nightcast.models.hybrid.network import Network


def test_it_learns_an_interaction_that_no_line_can_despite_missing_and_constant_inputs():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(6000, 5))
    inputs[:, 2], inputs[:, 3], inputs[::3, 4] = 7, np.nan, np.nan
    target = inputs[:, 0] * inputs[:, 1]
    network = Network(epochs=20, seed=0).fit(inputs[:5000], target[:5000], np.ones(5000))
    errors = network.predict(inputs[5000:]) - target[5000:]
    assert np.abs(errors).mean() < 0.35 * np.abs(target).mean()
