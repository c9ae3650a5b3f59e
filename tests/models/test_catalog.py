import pytest

from nightcast.config.model import ModelSpec
from nightcast.errors import InputError
from nightcast.models.catalog import instantiate


def build(model, **params):
    return instantiate(ModelSpec(name="mine", model=model, params=params), seed=7, timed=True)


def test_a_class_is_seeded_only_if_its_own_constructor_takes_a_seed():
    assert build("sklearn.svm.SVR", C=2).C == 2
    assert build("xgboost").random_state == 7


def test_a_misspelt_parameter_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'max_depth'"):
        build("hybrid", max_dept=3)


def test_a_missing_argument_is_the_users_to_give():
    with pytest.raises(InputError, match="estimators"):
        build("sklearn.ensemble.VotingRegressor")
