import pytest

from nightcast.backtesting.candidates import candidates
from nightcast.config.load import load_job
from nightcast.errors import InputError
from shops import shop_job


def test_the_default_field_leaves_out_chronos():
    names = {spec.name for spec in candidates(shop_job())}
    assert {"naive", "xgboost", "autoregressive", "hybrid", "ensemble"} <= names
    assert "chronos" not in names


def test_chosen_names_are_the_jobs_entries_or_else_built_in_models():
    job = shop_job(models=["naive", {"name": "ridge", "model": "linear", "params": {"alpha": 9}}])
    chosen = candidates(job, ["ridge", "gbr", "ridge"])
    assert [(e.model, e.params) for e in chosen] == [("linear", {"alpha": 9}), ("gbr", {})]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("xgbost", "Did you mean 'xgboost'"),
        ("sklearn.linear_model.Rigde", "cannot be imported"),
        ("sklearn.preprocessing.StandardScaler", "not a scikit-learn regressor"),
        ({"model": "xgboost", "params": {"max_dept": 3}}, "Did you mean 'max_depth'"),
        ({"model": "linear", "features": {"columns": ["tmp"]}}, "Did you mean 'temp'"),
        ({"model": "linear", "parts": True}, "data.parts"),
        ({"model": "ensemble", "params": {"members": ["liner"]}}, "Did you mean 'linear'"),
    ],
)
def test_a_wrong_entry_is_refused_before_any_work(spec, message):
    with pytest.raises(InputError, match=message):
        candidates(shop_job(models=[spec], data={"parts": []}))


def test_an_ensemble_is_not_split_into_parts():
    with pytest.raises(InputError, match="on its members"):
        candidates(shop_job(models=[{"model": "ensemble", "parts": True}]))


def test_a_wrong_country_is_refused_before_any_work():
    with pytest.raises(InputError, match="ISO 3166"):
        candidates(shop_job(data={"country": "Narnia"}))


def test_a_model_of_time_is_refused_for_a_table():
    job = load_job({"name": "table", "data": {"source": "rows.csv", "target": "y"}})
    with pytest.raises(InputError, match="needs timed data"):
        candidates(job, ["autoregressive"])
