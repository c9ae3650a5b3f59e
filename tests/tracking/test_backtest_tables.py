import pandas as pd
import pytest

import nightcast
from nightcast.tracking import backtest_tables
from nightcast.tracking.backtest_tables import BacktestTables
from nightcast.tracking.experiment import Experiment
from rides import day, document, rides


def night(frame, last=None, champion=None):
    """Returns the night, and each model's tables. `linear` is the better model."""
    job = document(models=["naive", "linear"], backtest={"origins": 3, "refit_every": 1})
    board = nightcast.backtest(job, data=frame)
    tables = BacktestTables(board, last.digests if last else {}, champion)
    return tables, {result.name: tables.of(result, by_series=False) for result in board.results}


@pytest.fixture(scope="module")
def first():
    return night(rides(40))


def test_a_first_night_logs_every_row(first):
    assert [len(own["backtest.csv"]) for own in first[1].values()] == [72, 72]


def test_a_later_night_logs_new_origins_and_all_rows_of_the_best(first):
    _, files = night(rides(41), first[0])
    assert set(files["naive"]) == {"backtest_new_origins.csv"}
    assert set(files["naive"]["backtest_new_origins.csv"]["origin"]) == {day(40)}
    assert len(files["linear"]["backtest.parquet"]) == 72


def test_an_origin_whose_actual_was_corrected_is_logged_again(first):
    (frame := rides(40)).loc[24 * 39, "rides"] += 1
    _, files = night(frame, first[0], champion="naive")
    assert set(files["naive"]["backtest_new_origins.csv"]["origin"]) == {day(39)}
    assert len(files["naive"]["backtest.parquet"]) == 72


def test_of_a_large_result_the_best_models_rows_are_logged_as_parquet(
    first, workspace, monkeypatch
):
    monkeypatch.setattr(backtest_tables, "_MOST_ROWS_OF_A_CHALLENGER", 50)
    tables, experiment = first[0], Experiment(workspace, "rides")
    assert tables.of(tables.leaderboard["naive"], by_series=False) == {}
    with experiment.run("linear", {}) as run:
        experiment.log_tables(run, tables.of(tables.leaderboard["linear"], by_series=True))
    rows = pd.read_parquet(experiment.local_artifact(run, "backtest.parquet"))
    scores = pd.read_csv(experiment.local_artifact(run, "scores_by_series.csv"))
    mae = pytest.approx(tables.leaderboard["linear"].metrics["mae"], rel=1e-5)
    assert (rows["actual"] - rows["forecast"]).abs().mean() == mae
    assert scores["mae"].tolist() == [mae]
