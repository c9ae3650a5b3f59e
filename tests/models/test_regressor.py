import pytest
from sklearn.utils.estimator_checks import check_estimator

from nightcast.errors import InputError
from nightcast.models.linear import Linear
from nightcast.models.polynomial import Polynomial
from nightcast.studies.bayes.regression import Bayesian


@pytest.mark.parametrize(
    "model", [Linear(), Linear(solver="batch"), Polynomial(), Bayesian()], ids=repr
)
def test_scikit_learns_estimator_contract_holds(model):
    results = check_estimator(model, on_fail=None, on_skip=None)
    assert len(results) > 40
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Linear(solver="newton"), "`solver` is 'newton'. Choose from: normal, batch, stochastic"),
        (Linear(solver="normal", loss="absolute"), "Use `solver: batch`"),
        (Linear(penalty="lasso", solver="batch"), "Remove `solver`"),
        (Linear(tolerance="tiny"), "`tolerance` is 'tiny'. Give a positive number"),
        (Linear(max_iter=2.5), "whole number"),
        (Polynomial(degree=40), "The limit is 6"),
        (Bayesian(engine="gibbs"), "`engine` is 'gibbs'"),
        (Bayesian(sigma=-1), "`sigma` is -1"),
    ],
)
def test_a_wrong_setting_is_named(model, message):
    with pytest.raises(InputError, match=message):
        model.check_params()
