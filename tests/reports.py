"""Report data from real backtests, with no server."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nightcast import Forecaster, RunResult
from nightcast.backtesting.candidates import candidates
from nightcast.backtesting.planning import make_plan
from nightcast.config.load import load_job
from nightcast.data.load import load
from nightcast.report.data import ReportData
from nightcast.run_result import Alert


def report_of(job, frame=None, models=()):
    """The first night of a job, with the best model as champion."""
    job = load_job(job)
    loaded = load(job, frame)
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
    if not job.data.time:
        return report
    forecaster = Forecaster.from_job(job).refit(best.spec, loaded.data, best.calibration)
    forecast = forecaster.predict().to_frame().assign(version="1")
    return with_run(replace(report, forecaster=forecaster), forecast=forecast)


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
    return with_run(replace(report, ranks=ranks), live_rows=live, alerts=alerts)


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
