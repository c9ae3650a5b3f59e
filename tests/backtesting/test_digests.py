import numpy as np
import pandas as pd
import pytest

from nightcast.backtesting.digests import DataDigests
from nightcast.config.load import load_job
from nightcast.data.load import load

DAYS = pd.date_range("2024-01-01", periods=130)
ORIGINS = DAYS[100:115]


def export(seed, night, ends="shared"):
    """The last 120 days of sales, with no row for a day without any."""
    random = np.random.default_rng(seed)
    frame = pd.MultiIndex.from_product([list("abcd"), DAYS], names=["shop", "day"]).to_frame(False)
    frame = frame.assign(
        units=random.poisson(0.5, len(frame)),
        price=random.random(len(frame)),
        sky=random.choice(["sun", "fog", "rain"], len(frame)),
    )
    last = DAYS[119 + night] - pd.to_timedelta((frame["shop"] == "b") * 3 * (ends == "own"), "D")
    is_sold = (frame["units"] > 0) | (frame["day"] >= DAYS[115])
    frame = frame[is_sold & (frame["day"] >= DAYS[night]) & (frame["day"] <= last)]
    data = {"time": "day", "target": "units", "series": "shop", "absent": "zero", "ends": ends}
    data |= {"known": ["price"], "observed": ["sky"]}
    return load(load_job({"name": "j", "data": data, "forecast": {"horizon": 2}}), frame).data


def at_origins(digests):
    columns = digests.panel.columns_of(np.array(0), ORIGINS.to_numpy("datetime64[us]"))
    return np.array([digests.of_forecast(column, {}) for column in columns])


@pytest.mark.parametrize(("seed", "ends"), list(enumerate(["shared", "shared", "own", "own"])))
def test_digests_outlast_dropped_rows_whichever_step_each_series_then_starts_at(seed, ends):
    tonight = DataDigests(export(seed, 0, ends))
    first, fit = at_origins(tonight), tonight.of_fit(100)
    for night in (1, 1, 2, 4, 8):
        tonight = DataDigests(export(seed, night, ends), tonight.hashes)
        np.testing.assert_array_equal(at_origins(tonight), first)
    assert fit not in map(tonight.of_fit, range(1, 120))


@pytest.mark.parametrize("seed", range(20))
def test_any_changed_value_changes_the_origins_that_saw_it_and_no_other(seed):
    random, earlier, panel = np.random.default_rng(seed), DataDigests(export(0, 0)), export(0, 1)
    name = ("units", "price", "sky")[seed % 3]
    values = panel.inputs.get(name, panel.target)
    row, column = random.integers(4), random.integers(90, 116)
    old = values[row, column]
    values[row, column] = np.nan if seed % 2 and old >= 0 else float(old == 0)
    changed = at_origins(DataDigests(panel, earlier.hashes)) != at_origins(earlier)
    seen_from = panel.times[0, column + 1 - panel.horizon * (name == "price")]
    np.testing.assert_array_equal(changed, seen_from <= ORIGINS)
