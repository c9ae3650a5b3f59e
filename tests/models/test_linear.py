import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression, QuantileRegressor, Ridge
from sklearn.preprocessing import scale

from nightcast import backtest
from nightcast.models.linear import Linear
from nightcast.models.moments import Moments
from regressions import flats, flats_job, one_hot_problem, problem

X10 = np.arange(1.0, 11)[:, None]
Y10 = [3.76405235, 3.20015721, 4.57873798, 6.6408932, 7.06755799]
Y10 += [5.02272212, 7.75008842, 7.44864279, 8.29678115, 9.6105985]


@pytest.mark.parametrize(
    ("params", "expected", "tolerance"),
    [
        ({}, [2.87377, 0.62986], 1e-5),
        ({"solver": "batch"}, [2.87377, 0.62986], 1e-4),
        ({"solver": "stochastic", "batch_size": 1}, [2.87377, 0.62986], 5e-3),
        ({"penalty": "lasso", "alpha": 1}, [3.54044, 0.50865], 1e-5),
    ],
)
def test_the_published_ten_points(params, expected, tolerance):
    model = Linear(random_state=0, **params).fit(X10, Y10)
    assert [model.intercept_, *model.coef_] == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("solver", ["normal", "batch", "stochastic"])
@given(seed=st.integers(0, 10_000))
def test_every_solver_agrees_with_scikit_learn_on_weighted_unscaled_rows(solver, seed):
    X, y = problem(seed=seed)
    weights = np.random.default_rng(seed).uniform(0.2, 2, len(y))
    model = Linear(solver, random_state=0).fit(X, y, weights)
    expected = LinearRegression().fit(scale(X), y, weights).predict(scale(X))
    assert model.predict(X) == pytest.approx(expected, abs=1e-6 if solver == "normal" else 0.02)


@pytest.mark.parametrize("solver", ["batch", "stochastic"])
@pytest.mark.parametrize("rows", [25, 300])
def test_absolute_loss_reaches_the_linear_programme_s_optimum(solver, rows):
    X, y = problem(rows)
    best = np.abs(QuantileRegressor(alpha=0).fit(scale(X), y).predict(scale(X)) - y).mean()
    model = Linear(solver, "absolute", random_state=0).fit(X, y)
    assert np.abs(model.predict(X) - y).mean() == pytest.approx(best, rel=1e-3)
    assert model.costs_[-1] == pytest.approx(best, rel=1e-3)


def test_ridge_is_scikit_learn_s():
    X, y = one_hot_problem()
    assert Linear(penalty="ridge", alpha=9).fit(X, y).coef_ == pytest.approx(
        Ridge(9).fit(X, y).coef_
    )


@pytest.mark.parametrize("solver", ["normal", "batch", "stochastic"])
def test_the_weights_of_collinear_one_hot_columns_are_readable(solver):
    model = Linear(solver, random_state=0).fit(*one_hot_problem())
    assert model.coef_[5:] == pytest.approx([3, 0, -3], abs=0.4)
    assert [model.coef_[1:5].sum(), model.coef_[5:].sum()] == pytest.approx([0, 0], abs=1e-8)


def test_a_rate_that_is_too_large_is_halved_without_the_cost_rising():
    X, y = problem()
    model = Linear("batch").fit(X, y)
    assert model.costs_[:4] == pytest.approx([y.var()] * 4)
    assert (np.diff(model.costs_) <= 0).all()
    assert model.costs_[-1] == pytest.approx(np.mean((model.predict(X) - y) ** 2))


def test_failure_to_converge_is_reported_with_the_cost_curve():
    models = [
        {"name": f"{n} steps", "model": "linear", "params": {"solver": "batch", "max_iter": n}}
        for n in (8, 5000)
    ]
    board = backtest(flats_job(models=models), data=flats())
    assert board["8 steps"].findings.warnings == (
        "Did not converge in 8 iterations. Raise `max_iter`.",
    )
    assert len(board["8 steps"].findings.curves["cost"]) == 9
    assert board["5000 steps"].findings.warnings == ()


@pytest.mark.parametrize("scaling", ["minmax", "zscore"])
def test_coefficients_come_by_name_scaled_and_in_the_data_s_units(scaling):
    frame = flats()
    spec = {"model": "linear", "features": {"columns": ["area"], "scale": scaling}}
    job = flats_job(models=[spec], backtest={"method": "in_sample"})
    table = backtest(job, data=frame)["linear"].findings.tables["coefficients"]
    slope, intercept = np.polyfit(frame["area"], frame["rent"], 1)
    unit = np.ptp(frame["area"]) if scaling == "minmax" else frame["area"].std(ddof=0)
    assert list(table["feature"]) == ["intercept", "area"]
    assert list(table["unscaled"]) == pytest.approx([intercept, slope])
    assert table["scaled"][1] == pytest.approx(slope * unit)


@given(cut=st.integers(1, 299))
def test_the_moments_of_two_sets_of_rows_add_up(cut):
    X, y = problem()
    both = Moments.of(X[:cut], y[:cut]) + Moments.of(X[cut:], y[cut:])
    assert both.products / len(y) == pytest.approx(np.cov(X.T, y, bias=True))
