from datetime import datetime

import pytest

from nightcast.config.load import load_job
from nightcast.flows.runner import missed
from rides import document


@pytest.mark.parametrize(("now", "due"), [("07-02T05:59", False), ("07-02T06:01", True)])
def test_a_missed_night_is_judged_in_the_jobs_time_zone(now, due):
    job = load_job(document(data={"timezone": "America/New_York"}))
    moment = datetime.fromisoformat(f"2024-{now}+00:00")
    assert missed(job, "2024-07-01T06:05+00:00", moment) is due
