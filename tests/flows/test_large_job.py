"""A large job's bad night, and the commands around it."""

import numpy as np
import pandas as pd
import pytest
import yaml

import nightcast
from large_job import small_partitions, store_frame, store_job  # noqa: F401
from nightcast import Forecaster
from rides import invoke


@pytest.mark.usefixtures("small_partitions")
def test_it_is_refused_rolled_back_and_backfilled_as_a_small_one_is(served_home, tmp_path):
    settings = store_job(["naive", "linear"], backtest={"origins": 2, "refit_every": 2})
    (job := tmp_path / "job.yaml").write_text(yaml.safe_dump(settings.document()))

    def night(frame):
        frame.to_parquet(tmp_path / "sales.parquet")
        return nightcast.run(job)

    first = night(store_frame(200))
    truncated = night(store_frame(201).query("date > '2023-03-01'"))
    assert (truncated.outcome, truncated.version) == ("refused", "1")
    assert truncated.forecast["origin"].max() == pd.Timestamp("2023-07-22")
    assert set(truncated.forecast["model"]) == {"linear (from the last trusted data)"}

    later = night(store_frame(240))  # By then the archive has other files.
    assert (later.outcome, later.version) == ("published", "2")
    invoke("rollback", job)
    restored = pd.read_csv(later.forecast_file)
    assert set(restored["version"]) == {1}
    fitted = Forecaster.from_job(job, "linear").fit(store_frame(200))
    np.testing.assert_allclose(restored["forecast"], fitted.predict(store_frame(240)).point)

    assert first.leaderboard.forecasts("linear")["series"].nunique() == 40  # Its files are kept.
    past = Forecaster.from_job(job, "linear").backfill("2023-07-21", "2023-07-21")
    np.testing.assert_allclose(past["forecast"], first.forecast["forecast"])
    early = Forecaster.from_job(job, "naive").backfill("2023-04-01", "2023-04-01")
    actuals = early.merge(store_frame(240).rename(columns={"date": "time"}))
    assert len(actuals) == len(early)
    assert (actuals["actual"] == actuals["units"]).all()
