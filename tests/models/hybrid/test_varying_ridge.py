import numpy as np
import pytest

from nightcast.models.hybrid import varying_ridge
from nightcast.models.hybrid.varying_ridge import VaryingRidge, predict_rows


@pytest.mark.parametrize("slots", [1, 2, 5])
def test_the_banded_solution_is_that_of_the_full_least_squares_problem(slots, monkeypatch):
    monkeypatch.setattr(varying_ridge, "_REWEIGHTINGS", 0)
    random = np.random.default_rng(slots)
    features, target = random.normal(size=(60, 3)), random.normal(size=60)
    weights, slot = random.integers(0, 3, 60) / 2, random.integers(slots, size=60)
    ridge, smoothness = np.array([0.1, 1, 5]), np.array([4, 0, 20])

    fitted = VaryingRidge(slots, ridge, smoothness).fit(
        *(a[None] for a in (features, target, weights, slot))
    )

    wide = np.array([np.kron(np.eye(slots)[s], row) for s, row in zip(slot, features, strict=True)])
    design = np.vstack(
        [
            wide * np.sqrt(weights)[:, None],
            np.kron(np.eye(slots), np.diag(np.sqrt(ridge))),
            np.kron(np.diff(np.eye(slots), axis=0), np.diag(np.sqrt(smoothness))),
        ]
    )
    expected = np.linalg.lstsq(design, np.pad(target * np.sqrt(weights), (0, len(design) - 60)))[0]
    np.testing.assert_allclose(fitted.ravel(), expected, atol=1e-6)
    np.testing.assert_allclose(
        predict_rows(fitted, features[None], slot[None])[0], wide @ expected, atol=1e-5
    )


def test_outliers_hardly_move_the_fit():
    features = np.ones((1, 200, 1))
    target = np.where(np.arange(200) < 10, 100.0, 1.0)[None]
    solver = VaryingRidge(1, np.array([1e-6]), np.zeros(1))
    fitted = solver.fit(features, target, np.ones((1, 200)), np.zeros((1, 200), int))
    assert target.mean() > 5
    assert fitted.item() == pytest.approx(1, abs=0.3)


def test_a_series_without_rows_gets_the_fit_that_the_others_share():
    features = np.random.default_rng(0).normal(size=(3, 50, 1))
    weights = np.ones((3, 50)) * [[1], [1], [0]]
    solver = VaryingRidge(1, np.array([1e-3]), np.zeros(1))
    fitted = solver.fit(features, 2 * features[..., 0], weights, np.zeros((1, 50), int))
    np.testing.assert_allclose(fitted.ravel(), 2, atol=0.01)
