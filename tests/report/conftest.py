import pytest

from reports import demand, job, report_of, store_sales, stores_job, with_earlier_nights


@pytest.fixture(scope="session")
def single():
    report = report_of(job(), demand())
    return with_earlier_nights(report, "The feed is two days late.")


@pytest.fixture(scope="session")
def many():
    report = report_of(job(series="station"), demand(["east", "north", "west"]))
    return with_earlier_nights(report)


@pytest.fixture(scope="session")
def stores():
    """Daily sales of 30 stores in two regions. Store 17, the smallest, has an offer coming."""
    report = report_of(stores_job(), store_sales())
    return with_earlier_nights(report)


@pytest.fixture(scope="session")
def table():
    """An ablation, a gradient solver and an in-sample score, beside an out-of-sample champion."""
    in_sample = {"model": "linear", "backtest": {"method": "in_sample"}}
    models = [
        "naive",
        "linear",
        in_sample | {"name": "one", "features": {"columns": ["heat"]}},
        in_sample | {"name": "two", "features": {"columns": ["heat", "noise"]}},
        in_sample | {"name": "descent", "params": {"solver": "batch"}},
    ]
    return report_of(job(time=[]) | {"models": models, "backtest": {}}, demand())


@pytest.fixture(scope="session")
def bayesian():
    analysis = {"draws": 300, "prior_draws": 50, "updating": ["exact", "moment_matched"]}
    study = {"models": ["bayesian"], "backtest": {}, "analysis": analysis}
    return report_of(job(time=[], known=["heat"]) | study, demand(days=10))
