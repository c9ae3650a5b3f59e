"""Every lag against a slow loop over a dictionary of the actuals before the origin."""

from statistics import fmean, pstdev

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nightcast.config.model import FeatureSet
from nightcast.features.context import FeatureContext
from nightcast.features.design import timed_design
from nightcast.features.history import History
from nightcast.features.recursion import Lags
from shops import panel_of

END, HORIZON, SEASON = 30, 9, 4
NAN = float("nan")


@st.composite
def targets(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    values = random.integers(-5, 100, (2, END)).astype(float)
    return np.where(
        random.random(values.shape) < draw(st.sampled_from([0.1, 0.4, 0.8])), NAN, values
    )


def actuals(row, origin):
    return {time: value for time, value in enumerate(row[:origin]) if not np.isnan(value)}


def filled(values):
    present = [value for value in values if not np.isnan(value)]
    return [fmean(present) if present and np.isnan(value) else value for value in values]


def slow_features(past, origin, step):
    latest = max(past, default=-9)
    same_point = [time for time in range(origin + step, -3 * SEASON, -SEASON) if time < origin]
    seasonal = filled([past.get(time, NAN) for time in same_point[:2]])
    recent = [value for time, value in past.items() if time >= origin - 5]
    return {
        "memory": past.get(latest, NAN),
        "slope": past.get(latest, NAN) - past.get(latest - 1, NAN),
        "lag 1": past.get(origin - 1, NAN),
        "lag 6": past.get(origin - 6, NAN),
        f"season {SEASON} lag 1": seasonal[0],
        f"season {SEASON} lag 2": seasonal[1],
        f"season {SEASON} mean": fmean(seasonal),
        "mean of 5": fmean(recent) if recent else NAN,
        "deviation of 5": pstdev(recent) if recent else NAN,
    }


@given(targets(), st.lists(st.integers(1, END), min_size=1, max_size=3))
def test_direct_lags_go_by_time_and_stay_within_their_series(target, origins):
    context = FeatureContext.of(panel_of(target, seasons=(SEASON,), horizon=HORIZON))
    features = FeatureSet(memory=True, slope=True, lags=(1, 6), seasonal_lags=2, rolling=(5,))
    design = timed_design(context, context.index(np.array(origins)), features, np.ones(1))
    expected = [
        slow_features(actuals(row, origin), origin, step)
        for row in target
        for origin in origins
        for step in range(HORIZON)
    ]
    for name in expected[0]:
        found = design.values[:, design.names.index(name)]
        np.testing.assert_allclose(found, [e[name] for e in expected], atol=1e-4, err_msg=name)


def slow_recursive_lags(past, origin, path):
    seen, now = past | dict(enumerate(path, origin)), origin + len(path)
    window = [seen.get(now - back, NAN) for back in (1, 2, 3)]
    if np.isnan(window).all() and past:
        alike = [
            [v for t, v in past.items() if (now - back - t) % SEASON == 0] for back in (1, 2, 3)
        ]
        window = [fmean(values) if values else past[max(past)] for values in alike]
    return filled(window) + filled([seen.get(now - back * SEASON, NAN) for back in (1, 2)])


@given(targets(), st.sampled_from([0, 0, 1, 2, 5, 9]))
def test_recursive_lags_read_forecasts_from_the_origin_on_and_fill_gaps(target, step):
    series, origin = np.divmod(np.arange(2 * END), END)
    path = 1000.0 + np.arange(len(series) * step).reshape(len(series), step)
    found = Lags(3, 2, (SEASON,)).after(History.of(target), series, origin, path)
    expected = [
        slow_recursive_lags(actuals(target[row], at), at, forecasts)
        for row, at, forecasts in zip(series, origin, path, strict=True)
    ]
    np.testing.assert_allclose(found, expected)
