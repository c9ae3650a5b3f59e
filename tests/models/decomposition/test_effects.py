import numpy as np

from nightcast.models.decomposition.effects import known_effects, select_terms
from shops import panel_of


def test_the_column_that_matters_is_found_among_300():
    rng = np.random.default_rng(0)
    known = {f"x{number}": rng.normal(size=(1, 307)) for number in range(300)}
    panel = panel_of(100 + 10 * known["x217"][0, :300] + rng.normal(0, 5, 300), known=known)
    names = [term.name for term in select_terms(panel, list(known))]
    assert names[0] == "x217"
    assert len(names) <= 3


def test_effects_are_recovered_whatever_the_units_of_the_columns():
    rng = np.random.default_rng(0)
    known = rng.normal(size=(1, 1, 2, 119))
    effect = 0.5 * known[:, :, 0] - 0.2 * known[:, :, 1]
    target = 3 + effect[..., :112] + rng.normal(0, 0.01, 112)
    found = known_effects(target, known * np.array([[1e-7], [1e7]]), 7, np.zeros(1, int))
    np.testing.assert_allclose(found, effect - effect[..., :112].mean(), atol=0.05)
