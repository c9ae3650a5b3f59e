"""Report data from real backtests, with no server."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from nightcast import Forecaster, RunResult
from nightcast.backtesting.candidates import candidates
from nightcast.backtesting.planning import make_plan
from nightcast.champion import forecast_of
from nightcast.config.load import load_job
from nightcast.data.load import load
from nightcast.errors import InputError
from nightcast.monitoring.gate import DataRefusedError, Gate, GoodData
from nightcast.monitoring.live import by_night
from nightcast.report.data import ReportData
from nightcast.run_result import Alert


def report_of(job, frame=None, models=()):
    """The first night of a job, with the best model as champion."""
    job = load_job(job)
    loaded = load(job, frame, forecasting=True)
    plan = make_plan(job, candidates(job, models), loaded.data)
    board = plan.run()
    run = RunResult(job.name, reason="Every score is optimistic.", leaderboard=board)
    report, best = ReportData(run, plan, loaded.summary), board.finished[0]
    if job.analysis:
        from nightcast.studies.bayes.analysis import analyse

        report = replace(report, analysis=analyse(job, loaded.data))
    if best.method.optimistic:
        return report
    report = with_run(report, champion=best.name, version="1", reason="It ranks first.")
    forecaster = Forecaster.from_job(job).refit(best.spec, loaded.data, best.calibration)
    return with_forecast(replace(report, forecaster=forecaster), forecaster.predict())


def with_forecast(report, forecast):
    if not forecast:
        return report
    report = replace(report, forecast=(forecast := replace(forecast, version="1")))
    return with_run(report, rows=forecast.rows, total_rows=forecast.total_rows)


def after_bad_night(report, frame):
    """The next night, on which the job's source holds `frame`, which the gate must not take."""
    last = GoodData(report.data, report.summary, str(np.datetime64("now") - np.timedelta64(1, "D")))
    gate = Gate(report.job, last, report.run.forecast["origin"].max())
    with pytest.raises((DataRefusedError, InputError)) as raised:
        gate.validate(load(report.job, frame, forecasting=True))
    data = gate.fall_back(raised.value)
    failure = str(data.error) if isinstance(data.error, InputError) else None
    night = with_run(report, alerts=data.alerts, data_refused=True, failure=failure)
    night = replace(night, previous=report.run.forecast)
    return with_forecast(night, forecast_of(report.forecaster, report.job, data))


def with_run(report, **changes):
    return replace(report, run=replace(report.run, **changes))


def with_earlier_nights(report, alert=None, nights=5):
    """As if the last origins of the backtest had been published."""
    board = report.leaderboard
    live = board.forecasts(report.run.champion).assign(naive=board.rows["naive"], version="1")
    live = live[board.rows["block"] > board.rows["block"].max() - nights]
    live = live.assign(night=live.groupby(board.rows["block"])["origin"].transform("max"))
    ranks = pd.DataFrame(
        {"night": night.isoformat(), "model": result.name, "rank": rank, "score": 1.0}
        for night in sorted(live["night"].unique())
        for rank, result in enumerate(board.finished, 1)
    )
    live, alerts = live.sort_values("night", kind="stable"), (Alert("stale", alert),) * bool(alert)
    return with_run(
        replace(report, ranks=ranks), live_rows=live, live_nights=by_night(live), alerts=alerts
    )


def demand(series=("rides",), days=42, seed=0):
    """Hourly demand that follows the hour and `heat`, and ignores `noise` and `sky`."""
    random, hours = np.random.default_rng(seed), np.arange((days + 1) * 24)
    frames = []
    for size, name in enumerate(series, 1):
        heat = random.normal(size=len(hours))
        rides = 100 + 30 * np.sin(hours * np.pi / 12) + 15 * heat + random.normal(size=len(hours))
        frame = {
            "time": pd.Timestamp("2024-03-01") + pd.to_timedelta(hours, "h"),
            "station": name,
            "rides": np.where(hours < days * 24, size * rides, np.nan),
            "heat": heat,
            "noise": random.normal(size=len(hours)),
            "sky": random.choice(["clear", "rain"], len(hours)),
        }
        frames.append(pd.DataFrame(frame))
    return pd.concat(frames, ignore_index=True)


def job(**data):
    """A quick job on `demand`, with changes to its `data` section."""
    columns = {"time": "time", "target": "rides", "known": ["heat", "noise", "sky"]}
    return {
        "name": "rides",
        "data": {"source": "rides.csv", **columns, **data},
        "backtest": {"origins": 8, "refit_every": 8},
        "models": ["naive", "linear"],
    }


def store_sales(stores=30, days=140):
    """Sales in the hundreds of thousands, which an `offer` raises by half. A week is to come."""
    random = np.random.default_rng(0)
    store, day = np.divmod(np.arange(stores * (days + 7)), days + 7)
    store += 1
    offer = np.where(day < days, random.random(len(day)) < 0.1, store == 17) * 1
    size = np.where(store == 17, 100_000, 200_000 + 1_000 * store)
    sales = size * (1 + 0.2 * (day % 7 == 5)) * (1 + offer / 2) * random.normal(1, 0.02, len(day))
    columns = {
        "Date": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
        "Store": store,
        "region": np.where(store % 2, "north", "south"),
        "offer": offer,
        "sales": np.where(day < days, sales, np.nan),
    }
    return pd.DataFrame(columns)


def stores_job(**data):
    columns = {"time": "Date", "target": "sales", "series": "Store", "static": "region"}
    return job() | {"name": "stores", "data": {**columns, "known": "offer", **data}}
