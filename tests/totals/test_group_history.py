import numpy as np
import pandas as pd
import pytest

from large_job import small_partitions, store_frame, store_job  # noqa: F401
from nightcast.backtesting.calibrator import backtest_groups
from nightcast.data.load import load
from nightcast.data.restore import partitions_of, with_history
from nightcast.totals.group_history import GroupHistory
from nightcast.totals.hierarchy import Hierarchy

JOB, FRAME = store_job(forecast={"totals": [["brand"], []]}), store_frame()


@pytest.mark.usefixtures("small_partitions")
def test_partitions_add_up_to_the_groups_sales_and_mean_prices():
    panel = load(JOB, FRAME, forecasting=True).data
    history, partitions = GroupHistory.of(panel, JOB, partitioned=True), partitions_of(panel)
    found = history.panel(history.sums(with_history(panel.take(own)), own) for own in partitions)
    assert len(partitions) > 2
    assert found.series == ("brand=b0", "brand=b1", "brand=b2", "total")
    groups = pd.concat([FRAME, FRAME.assign(brand="total")]).groupby(["brand", "date"])
    np.testing.assert_allclose(found.target, groups["units"].sum().unstack().iloc[:, :-7])
    np.testing.assert_allclose(found.known["price"], groups["price"].mean().unstack())


def test_groups_are_backtested_with_the_known_values_that_their_night_had():
    origin, is_late = 186, FRAME["date"] >= "2023-07-07"
    panel = load(JOB, FRAME).data
    recorded = load(JOB, FRAME.assign(price=FRAME["price"].mask(is_late, 4.0))).data
    night = {origin: {"price": panel.known["price"][:, origin : origin + 7]}}
    planned, remembered, flattered = (
        backtest_groups(Hierarchy.of(data, JOB), [np.array([origin])], values, 0)
        for data, values in [(panel, {}), (recorded, night), (recorded, {})]
    )
    np.testing.assert_allclose(remembered, planned)
    assert not np.allclose(flattered, planned, rtol=0.01)
