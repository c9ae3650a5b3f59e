import pytest

from nightcast.config.entry import FeatureSet
from nightcast.config.load import load_job
from nightcast.data.load import load
from nightcast.features.basis import Basis
from nightcast.features.flatten import actual_cells, flatten
from regressions import visits, visits_job


def test_known_means_go_by_time_and_end_before_the_step():
    frame = visits().drop([20, 21, 50])
    panel = load(load_job(visits_job()), frame).data
    table = flatten(Basis.of(panel), actual_cells(panel), FeatureSet(known_means=(2,)))
    expected = frame.set_index("day")["temp"].rolling("2D", closed="left").mean()
    assert table.known["temp mean of 2"] == pytest.approx(expected.to_numpy(), nan_ok=True)
