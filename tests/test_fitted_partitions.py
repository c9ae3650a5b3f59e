"""A Forecaster of a large job."""

import numpy as np
import pandas as pd
import pytest

from large_job import small_partitions, store_frame, store_job  # noqa: F401
from nightcast import Forecaster
from nightcast.config.job import Compute
from nightcast.data import partitioning
from nightcast.data.load import load
from nightcast.workers import cluster

pytestmark = pytest.mark.usefixtures("small_partitions")
FRAME, LATER = store_frame(), store_frame(207)


def fitted(model, frame=FRAME, **settings):
    job = store_job([model], backtest={"origins": 2, "refit_every": 2}, **settings)
    return Forecaster.from_job(job).fit(frame)


def error_of(forecast, later=LATER):
    rows = forecast.to_frame().merge(later.rename(columns={"date": "time"}))
    assert len(rows) == 40 * 7
    return (rows["forecast"] - rows["units"]).abs().mean()


@pytest.mark.parametrize("model", ["linear", "theta"])
def test_partitions_forecast_about_as_well_as_one_fit_of_all_series(model, monkeypatch):
    partitioned = fitted(model)
    assert partitioned.data_.is_large
    error = error_of(partitioned.predict())
    monkeypatch.undo()
    assert partitioning.CELLS > 40 * 200
    assert error < 1.05 * error_of(fitted(model).predict())


@pytest.mark.parametrize("model", ["linear", "hybrid"])
def test_a_saved_model_goes_on_from_newer_rows_as_from_a_newer_source(model, tmp_path):
    (forecaster := fitted(model)).save(tmp_path / "model")
    loaded = Forecaster.load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.predict().to_frame(), forecaster.predict().to_frame())
    later = store_frame(240)  # By then more steps are archived.
    from_rows = loaded.predict(later[later["date"] >= "2023-07-20"])
    from_source = loaded.predict_from(load(loaded.job, later, forecasting=True).data)
    pd.testing.assert_frame_equal(from_rows.to_frame(), from_source.to_frame())
    assert error_of(from_source, store_frame(247)) < 1.3 * error_of(forecaster.predict())


def test_new_ended_and_unpriced_series_and_scenarios_are_treated_as_in_a_small_job():
    is_horizon, item = FRAME["units"].isna(), FRAME["item"]
    frame = FRAME[(item != "i00") | (FRAME["date"] < "2023-02-01")]
    frame = frame[(item != "i01")[frame.index] | is_horizon[frame.index]]
    frame = frame.assign(price=frame["price"].mask((item == "i02") & is_horizon))
    forecaster = fitted("linear", frame)
    rows = forecaster.predict(scale={"price": 0.9}).to_frame()
    assert sorted(set(FRAME["item"]) - set(rows["item"])) == ["i00"]
    assert set(rows.loc[rows["model"] != "linear", "item"]) == {"i01"}
    unpriced = rows["item"] == "i02"
    np.testing.assert_allclose(rows["forecast"][unpriced], rows["baseline"][unpriced])
    assert rows["forecast"][~unpriced].sum() > 1.1 * rows["baseline"][~unpriced].sum()


def test_a_large_forecast_reaches_its_destinations_with_its_overrides_and_totals(tmp_path):
    change = {"store": "s1", "item": "i07", "date": "2023-07-22", "value": 999}
    forecaster = fitted("linear", forecast={"totals": [["brand"]], "quantiles": [0.9]})
    forecast = forecaster.predict(overrides=pd.DataFrame([change | {"author": "Ada"}]))
    url = f"sqlite:///{tmp_path}/plan.db"
    files = [{"path": str(tmp_path / f"plan.{kind}")} for kind in ("parquet", "xlsx")]
    forecast.publish({"url": url, "table": "plan"}, *files)
    for rows in (
        pd.read_sql("select * from plan", url),
        pd.read_parquet(tmp_path / "plan.parquet"),
        pd.read_excel(tmp_path / "plan.xlsx", engine="openpyxl"),
    ):
        assert len(rows) == 280
        assert rows.query("forecast == 999")[["store", "item"]].values.tolist() == [["s1", "i07"]]
    assert forecast.totals(by="brand")["mean"].sum() == pytest.approx(forecast.mean.sum())
    assert forecast.plot().data


def test_what_partitions_write_and_sum_is_what_the_whole_forecast_gives(tmp_path):
    settings = {"totals": [["brand"], []], "quantiles": [0.9], "cumulative": True}
    forecast = fitted("linear", forecast=settings).predict()
    whole = forecast.take(slice(None))
    assert len(forecast.rows.partitions) == 3
    assert len(whole.rows.partitions) == 1
    for name, each in {"parts": forecast, "whole": whole}.items():
        each.publish({"path": str(tmp_path / f"{name}.csv")})
    assert (tmp_path / "parts.csv").read_text() == (tmp_path / "whole.csv").read_text()
    found, expected = (pd.read_csv(tmp_path / f"{n}_totals.csv") for n in ("parts", "whole"))
    sampled = ["lower", "upper", "q0.9"]
    pd.testing.assert_frame_equal(found.drop(columns=sampled), expected.drop(columns=sampled))
    widths = (found["upper"] - found["lower"]) / (expected["upper"] - expected["lower"])
    assert widths.groupby(found["group"] == "total").mean().tolist() == pytest.approx([1, 1], 0.03)


def test_a_stored_model_uses_the_scratch_folder_of_the_run_and_not_that_of_its_fit(tmp_path):
    forecaster = fitted("naive", compute={"scratch": str(tmp_path / "then")})
    assert tmp_path not in forecaster.predict().folder.path.parents
    with cluster(Compute(scratch=str(tmp_path / "now")), tmp_path / "workspace"):
        assert forecaster.predict().folder.path.parent == tmp_path / "now"


def test_groups_of_series_each_get_their_own_fit():
    forecaster = fitted("linear", compute={"series_per_group": 4})
    [fit] = forecaster.fits_.values()
    assert not fit.shared
    assert error_of(forecaster.predict()) < error_of(fitted("naive").predict())
