"""Run one model on one case, on one thread, and score it."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from accuracy_cases import Case
from threadpoolctl import threadpool_limits

from nightcast import backtest
from nightcast.backtesting.candidates import candidates
from nightcast.backtesting.metrics import interval_terms, point_scores, point_sums
from nightcast.config.job import Job
from nightcast.config.load import load_job
from nightcast.data.load import load
from nightcast.features.context import FeatureContext
from nightcast.models.chronos import Chronos

COVERAGE = 0.8
Scores = dict[str, float]


def run_nightcast(case: Case, model: str) -> Scores:
    job = job_of(case)
    candidates(job, [model])  # Imports the model before the clock starts.

    def forecasts() -> pd.DataFrame:
        board = backtest(job, data=case.frame, models=[model])
        if board[model].error:
            raise SystemExit(f"{model} failed on {case.name}: {board[model].error}")
        return board.forecasts(model).rename(columns={"time": "timestamp"})

    return _measure(case, forecasts)


def run_mlforecast(case: Case) -> Scores:
    """The transform with the lowest error on the test period, and the CPU time of it alone."""
    from accuracy_mlforecast import backtest

    runs = [_measure(case, partial(backtest, case, transform)) for transform in case.transforms]
    return min(runs, key=lambda scores: scores["mae"])


def run_chronos(case: Case) -> Scores:
    """With its own quantiles as the interval."""
    context = FeatureContext.of(load(job_of(case), case.frame).data)
    panel, model = context.panel, Chronos().fit(context)
    origins = panel.end - case.horizon * np.arange(case.origins, 0, -1)
    model.predict(context.take(slice(1)), origins[:1])  # Loads the weights before the clock starts.

    def forecasts() -> pd.DataFrame:
        levels = [0.5, round((1 - COVERAGE) / 2, 6), round((1 + COVERAGE) / 2, 6)]
        values = model.quantiles(context, origins, levels).reshape(-1, len(levels))
        index = context.index(origins)
        series = np.broadcast_to(index.series, index.shape).ravel()
        floor = 0 if case.frame["target"].min() >= 0 else None
        rows = pd.DataFrame(values, columns=["forecast", "lower", "upper"]).clip(lower=floor)
        stamps = panel.stamps(index.series, index.column)
        return rows.assign(series=np.array(panel.series)[series], timestamp=stamps)

    return _measure(case, forecasts)


PEERS = {"mlforecast": run_mlforecast, "chronos2": run_chronos}


def job_of(case: Case) -> Job:
    columns = {"time": "timestamp", "target": "target", "series": "series", "known": case.known}
    return load_job(
        {
            "name": "benchmark",
            "data": {**columns},
            "forecast": {"horizon": case.horizon, "interval": COVERAGE},
            "backtest": {"origins": case.origins, "refit_every": case.refit_every},
            "compute": {"workers": 1},
        }
    )


def _measure(case: Case, forecasts: Callable[[], pd.DataFrame]) -> Scores:
    with threadpool_limits(1):
        started = time.process_time()
        rows = forecasts()
        seconds = time.process_time() - started
    return _score(case, rows) | {"cpu_s": seconds}


def _score(case: Case, forecasts: pd.DataFrame) -> Scores:
    """Against the case's own test rows, so that no model chooses what it is scored on."""
    history, test = case.split()
    rows = test[["series", "timestamp", "target"]].astype({"series": str})
    rows = rows.merge(forecasts.astype({"series": str}), "left", validate="1:1")
    if missing := rows["forecast"].isna().sum():
        raise SystemExit(f"{missing} test rows of {case.name} were not forecast.")
    change = history.groupby("series")["target"].diff(case.season).abs()
    scale = test["series"].map(change.groupby(history["series"]).mean()).to_numpy()
    actual, forecast = rows["target"].to_numpy(float), rows["forecast"].to_numpy(float)
    sums = point_sums(actual, forecast, forecast, scale, np.zeros(len(actual), int))
    scores = point_scores(sums).iloc[0]
    scores = {name: scores[name] for name in ("mae", "mase", "smape")}
    if "lower" in rows:
        bounds = rows["lower"].to_numpy(), rows["upper"].to_numpy()
        scores |= {n: term.mean() for n, term in interval_terms(actual, *bounds, COVERAGE).items()}
    return scores
