"""A planner's sheet of uneven periods, from `init` through two nights."""

import numpy as np
import pandas as pd
import pytest

import nightcast
from exports import cli

pytestmark = pytest.mark.usefixtures("served_home")
WEEKS = np.resize([4, 5, 4], 87) + np.isin(np.arange(87), (11, 83))
ENDS = pd.Timestamp("2017-01-28") + pd.to_timedelta(7 * WEEKS.cumsum(), "D")


def test_fiscal_periods_pass_the_gate_and_are_published_across_a_53rd_week(tmp_path, home):
    units = np.random.default_rng(0).poisson(100 * WEEKS, (3, len(WEEKS)))
    sheet = pd.DataFrame(units, pd.Index(list("abc"), name="SKU"), ENDS.strftime("%d %b %Y"))
    source, path = tmp_path / "plan.csv", tmp_path / "job.yaml"
    sheet.iloc[:, :83].to_csv(source)
    cli("init", source, "--horizon", 3, "--out", path)
    path.write_text(path.read_text() + "models: [naive]\n")
    for periods in (83, 84):
        sheet.iloc[:, :periods].to_csv(source)
        night = nightcast.run(path)
        assert (night.outcome, list(night.alerts)) == ("published", [])
        assert night.forecast.time.tolist() == ENDS[periods : periods + 3].tolist() * 3
    assert len(night.live_rows) == 3
    page = (home / "reports/plan/latest.html").read_text()
    assert "in the 3 periods from 2 Mar to 4 May 2024" in page
