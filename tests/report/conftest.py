from dataclasses import replace

import pytest

from mornings import demand, earlier_nights, job, morning_of


@pytest.fixture(scope="session")
def single():
    morning = morning_of(job(), demand())
    return replace(morning, alerts=("The feed is two days late.",), **earlier_nights(morning))


@pytest.fixture(scope="session")
def many():
    morning = morning_of(job(series="station"), demand(["east", "north", "west"]))
    return replace(morning, **earlier_nights(morning))


@pytest.fixture(scope="session")
def table():
    """An ablation, a gradient solver and an in-sample score, beside an honest champion."""
    in_sample = {"model": "linear", "backtest": {"method": "in_sample"}}
    models = [
        "naive",
        "linear",
        in_sample | {"name": "one", "features": {"columns": ["heat"]}},
        in_sample | {"name": "two", "features": {"columns": ["heat", "noise"]}},
        in_sample | {"name": "descent", "params": {"solver": "batch"}},
    ]
    return morning_of(job(time=[]) | {"models": models, "backtest": {}}, demand())


@pytest.fixture(scope="session")
def bayesian():
    analysis = {"draws": 300, "prior_draws": 50, "updating": ["exact", "moment_matched"]}
    study = {"models": ["bayesian"], "backtest": {}, "analysis": analysis}
    return morning_of(job(time=[], known=["heat"]) | study, demand(days=10))
