import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nightcast
from nightcast import Forecaster, InputError, NightcastError
from nightcast.errors import DamagedFileError

NUMBERS = ["forecast", "lower", "upper"]
COLUMNS = {"time": "week", "target": "units", "series": "store", "known": ["price", "promo"]}


def sales(weeks=124, stores="ABC"):
    random = np.random.default_rng(0)
    frame = pd.MultiIndex.from_product(
        [list(stores), pd.date_range("2022-01-03", periods=weeks, freq="7D")],
        names=["store", "week"],
    ).to_frame(index=False)
    frame["price"] = random.choice([2.0, 2.5, 3.0], len(frame))
    frame["promo"] = random.integers(2, size=len(frame))
    mean = 900 - 200 * frame["price"] + 80 * frame["promo"]
    return frame.assign(units=random.poisson(mean) * 1.0)


FRAME = sales()
IS_PAST = FRAME["week"] < FRAME["week"].unique()[-4]
HISTORY, FUTURE = FRAME[IS_PAST], FRAME[~IS_PAST].drop(columns="units")


def linear(**keys):
    return Forecaster("linear", horizon=4, **COLUMNS | keys)


@pytest.fixture(scope="module")
def fitted():
    return linear().fit(HISTORY)


def test_it_forecasts_from_future_rows_as_from_rows_without_a_target(fitted):
    forecast = fitted.predict(FUTURE).to_frame()
    together = linear().fit(pd.concat([HISTORY, FUTURE])).predict().to_frame()
    pd.testing.assert_frame_equal(forecast, together)
    np.testing.assert_allclose(forecast["forecast"], FRAME["units"][~IS_PAST], rtol=0.2)


def test_without_a_future_it_forecasts_as_if_the_known_columns_were_observed(fitted):
    observed = linear(known=[], observed=["price", "promo"]).fit(HISTORY)
    pd.testing.assert_frame_equal(fitted.predict().to_frame(), observed.predict().to_frame())


def test_only_the_steps_that_lack_a_value_do_without_it_and_get_wider_intervals(fitted):
    whole = fitted.predict(FUTURE).to_frame()
    future = FUTURE.reset_index(drop=True)
    future.loc[5, "price"] = np.nan
    forecast = fitted.predict(future.drop(10)).to_frame()
    no_price = linear(known=["promo"], observed=["price"]).fit(HISTORY).predict(FUTURE).to_frame()
    expected = whole.copy()
    expected.loc[5], expected.loc[10] = no_price.loc[5], fitted.predict().to_frame().loc[10]
    pd.testing.assert_frame_equal(forecast, expected)
    widening = (forecast.upper - forecast.lower) / (whole.upper - whole.lower)
    assert (widening[[5, 10]] > 2).all()


def test_of_several_models_it_fits_the_best():
    model = Forecaster(["naive", "linear"], horizon=4, **COLUMNS).fit(HISTORY)
    assert model.spec_.name == model.backtest(HISTORY).results[0].name == "linear"


def test_a_job_file_gives_the_same_backtest_and_forecast(fitted, tmp_path):
    HISTORY.to_csv(tmp_path / "sales.csv", index=False)
    fitted.to_job(job := tmp_path / "job.yaml", source="sales.csv")
    pd.testing.assert_frame_equal(
        nightcast.backtest(job).forecasts(), fitted.backtest(HISTORY).forecasts()
    )
    again = Forecaster.from_job(job).fit()
    pd.testing.assert_frame_equal(
        again.predict(FUTURE).to_frame(), fitted.predict(FUTURE).to_frame()
    )
    again.to_job(moved := tmp_path / "jobs/copy.yaml")
    assert Forecaster.from_job(moved).job.data.source == "../sales.csv"


def test_a_saved_model_forecasts_the_same_even_without_its_pickle(fitted, tmp_path):
    linear().fit(sales(60)).save(tmp_path)
    fitted.save(tmp_path)
    for _ in range(2):
        loaded = Forecaster.load(tmp_path).predict(FUTURE)
        pd.testing.assert_frame_equal(loaded.to_frame(), fitted.predict(FUTURE).to_frame())
        (tmp_path / "model.joblib").write_bytes(b"not a pickle")
    [snapshot] = tmp_path.glob("*.npz")
    snapshot.write_bytes(snapshot.read_bytes()[:200])
    with pytest.raises(DamagedFileError, match=snapshot.name):
        Forecaster.load(tmp_path)


def test_a_plain_table_predicts_new_rows_whatever_order_their_labels_come_in():
    frame = FRAME.assign(units=FRAME["units"] + 300 * (FRAME["store"] == "C"))
    model = Forecaster("linear", target="units", known=["store", "price", "promo"]).fit(frame)
    forecast = model.predict(pd.DataFrame({"store": ["C", "A"], "price": 2, "promo": 0}))
    np.testing.assert_allclose(forecast.point, [800, 500], atol=10)
    assert forecast.plot().data[0].x.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: linear(horizn=3), InputError, "Did you mean 'horizon'"),
        (lambda: linear(interval=80), InputError, "forecast.interval"),
        (lambda: Forecaster("liner", **COLUMNS), InputError, "Did you mean 'linear'"),
        (lambda: linear().predict(), NightcastError, "Call `fit` first"),
        (lambda: linear().fit(), InputError, "pass a data frame"),
        (lambda: linear().to_job("job.yaml"), InputError, "needs a source"),
        (lambda: Forecaster.load("nowhere"), InputError, "not a folder"),
    ],
)
def test_a_mistake_gets_a_message(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_it_reads_well_in_a_notebook_and_names_stay_text():
    model = linear().fit(HISTORY.replace({"store": {"A": "<b>A"}}))
    forecast = model.predict()
    assert repr(model).startswith("Forecaster(target='units', time='week', series='store'")
    assert "3 series, 4 steps" in repr(forecast)
    assert "&lt;b&gt;A" in forecast._repr_html_()
    assert "linear" in model.backtest(HISTORY)._repr_html_()
    figure = model.plot("<b>A")
    assert figure.layout.annotations[0].text == "&lt;b&gt;A"
    np.testing.assert_array_equal(figure.data[-1].y, forecast.point[:4])


def test_the_tutorial_runs_without_a_server_or_a_workspace(tmp_path):
    text = (Path(__file__).parents[1] / "docs/tutorial.md").read_text()
    code = "\n".join(re.findall(r"```python\n(.*?)```", text, re.S))
    check = "import sys; assert not {'mlflow', 'prefect', 'nightcast.studies'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", f"{code}\n{check}"], cwd=tmp_path, check=True)
    assert {path.name for path in tmp_path.iterdir()} == {"bikes.csv", "bikes-model", "job.yaml"}
