import pytest

from nightcast.config.load import load_job
from nightcast.config.model import FeatureSet
from nightcast.data.load import load
from nightcast.features.context import FeatureContext
from nightcast.studies.flatten import flatten, index_of_actuals
from regressions import visits, visits_job


def test_known_means_go_by_time_and_end_before_the_step():
    frame = visits().drop([20, 21, 50])
    panel = load(load_job(visits_job()), frame).data
    table = flatten(FeatureContext.of(panel), index_of_actuals(panel), FeatureSet(known_means=(2,)))
    expected = frame.set_index("day")["temp"].rolling("2D", closed="left").mean()
    assert table.known["temp mean of 2"] == pytest.approx(expected.to_numpy(), nan_ok=True)
