"""Mornings for the report's tests, from real backtests and no server."""

import numpy as np
import pandas as pd

from nightcast.backtesting.contestants import contestants
from nightcast.backtesting.local import run_plan
from nightcast.backtesting.planning import make_plan
from nightcast.backtesting.production import TimedModel
from nightcast.config.load import load_job
from nightcast.data.load import load
from nightcast.data.panel import Panel
from nightcast.report.morning import Morning


def morning_of(job, frame=None, models=()):
    """The first morning of a job, with the best model as champion."""
    job = load_job(job)
    checked = load(job, frame)
    plan = make_plan(job, contestants(job, models), checked.data)
    board = run_plan(plan)
    best, extras = board.finished[0], {}
    if job.analysis:
        from nightcast.studies.bayes.analysis import analyse

        extras["analysis"] = analyse(job, checked.data)
    if best.method.optimistic:
        return Morning(plan, checked.summary, board, None, None, "No score is honest.", **extras)
    if isinstance(checked.data, Panel):
        extras["model"] = TimedModel.fit(best.spec, best.learned, plan.context, job.seed)
        extras["forecast"] = extras["model"].forecast(plan.context).assign(version="1")
    return Morning(plan, checked.summary, board, best.name, "1", "It ranks first.", **extras)


def earlier_nights(morning, nights=5):
    """`live` and `ranks`, as if the last origins of the backtest had been published."""
    board = morning.leaderboard
    live = board.forecasts(morning.champion).assign(naive=board.rows["naive"], version="1")
    live = live[board.rows["block"] > board.rows["block"].max() - nights]
    live = live.assign(night=live.groupby(board.rows["block"])["origin"].transform("max"))
    ranks = pd.DataFrame(
        {"night": night.isoformat(), "model": result.name, "rank": rank, "score": 1.0}
        for night in sorted(live["night"].unique())
        for rank, result in enumerate(board.finished, 1)
    )
    return {"live": live.sort_values("night", kind="stable"), "ranks": ranks}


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
