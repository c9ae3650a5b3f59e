import numpy as np
import pytest

from nightcast import backtest
from nightcast.errors import InputError
from regressions import flats, flats_job, visits, visits_job

TREE = "sklearn.tree.DecisionTreeRegressor"
EXPORT = {"file": "entry.csv", "columns": {"time": "when", "forecast": "count"}}
SPECS = [
    {"name": "memoriser", "model": TREE, "backtest": {"method": "in_sample"}},
    {"name": "shuffled", "model": "linear", "backtest": {"method": "holdout"}, "export": EXPORT},
    {"name": "short", "model": "linear", "backtest": {"origins": 2}},
    {"name": "broken", "model": TREE, "params": {"max_depth": -1}},
    {"name": "naive"},
    {"name": "linear"},
]


@pytest.fixture(scope="module")
def board():
    return backtest(visits_job(models=SPECS), data=visits())


def test_honest_scores_rank_above_better_optimistic_ones(board):
    assert board["memoriser"].metrics["mae"] == 0
    names = ["linear", "naive", "short", "memoriser", "shuffled", "broken"]
    assert [result.name for result in board.results] == names
    sections = [(method.optimistic, len(results)) for method, results in board.sections]
    assert sections == [(None, 3), (None, 1), ("in-sample", 1), ("shuffled", 1)]


def test_only_the_job_s_own_honest_method_can_promote(board):
    assert [result.name for result in board.promotable] == ["linear", "naive"]
    assert backtest(visits_job(models=SPECS), data=visits(), models=["short"]).promotable == ()


def test_an_entry_that_restates_the_job_s_method_competes_with_the_rest():
    models = ["naive", {"model": "linear", "backtest": {"method": "kfold", "folds": 5}}]
    board = backtest(flats_job(models=models), data=flats())
    assert [result.name for result in board.promotable] == ["linear", "naive"]


@pytest.mark.parametrize("spec", [SPECS[1], SPECS[2], SPECS[5]], ids=lambda e: e["name"])
def test_an_entry_scores_as_it_would_alone(board, spec):
    alone = backtest(visits_job(models=[spec]), data=visits())
    assert alone.forecasts().equals(board.forecasts(spec["name"]))


def test_an_entry_s_rows_are_exported_under_its_own_headings(board):
    ((name, table),) = board.exports().items()
    assert (name, list(table)) == ("entry.csv", ["when", "count"])
    assert set(table["when"]) < set(visits()["day"].dt.strftime("%Y-%m-%d"))
    assert np.array_equal(table["count"], board["shuffled"].forecast)


@pytest.mark.parametrize("file", ["latest.csv", "../up.csv", "entry.csv"])
def test_an_export_cannot_take_another_file_s_place(file):
    models = [
        {"name": "naive", "export": EXPORT},
        {"name": "linear", "export": EXPORT | {"file": file}},
    ]
    with pytest.raises(InputError, match="export"):
        backtest(flats_job(models=models), data=flats())
