import os

import numpy as np
import pytest

from nightcast.backtesting.cache import BacktestCache
from nightcast.backtesting.candidates import candidates
from nightcast.backtesting.planning import make_plan
from nightcast.config.load import load_job
from rides import day, document, panel, rides


@pytest.fixture
def night(tmp_path):
    def run(frame, **settings):
        """The forecasts, and the days of the origins that had to be computed."""
        job = load_job(document(**{"models": ["linear"]} | settings))
        plan = make_plan(job, candidates(job), panel(frame))
        cache = run.cache = BacktestCache(plan, tmp_path)
        pending = run.pending = cache.pending
        done = [plan.run_fold(fold) for fold in pending]
        rows = plan.rank(cache.complete(done)).forecasts().set_index("time")["forecast"]
        return rows, sorted(int(o) // 24 for fold in pending for o in fold.split.origins)

    return run


def test_the_next_night_computes_one_origin_and_reuses_the_rest_as_first_computed(night):
    first, _ = night(rides(40))
    second, computed = night(rides(41))
    assert computed == [40]
    np.testing.assert_array_equal(second[: day(40)][:-1], first[day(31) :])


def test_origins_between_tonights_are_reused_on_their_own_night_and_not_read_before(night):
    def after(hours):
        _, computed = night(rides(42)[: 24 * 40 + hours + 24], backtest=settings)
        [file] = night.cache.files.values()
        return len(computed), len(file.forecasts)

    settings = {"origins": 4, "refit_every": 4}
    origins, _ = after(-24)
    assert [after(hours) for hours in (-18, -12, -6)] == [(origins, 2 * origins)] * 3
    assert [after(hours)[0] for hours in (0, 6, 12, 18)] == [1] * 4
    assert len(list(night.cache.folder.iterdir())) == 5


def test_the_files_of_a_model_that_is_gone_are_deleted_after_a_month(night, tmp_path):
    _, everything = night(rides(40))
    for file in tmp_path.iterdir():
        os.utime(file, (0, 0))
    assert night(rides(40))[1] == []
    night(rides(40), seed=1)
    assert night(rides(40))[1] == everything


def test_correcting_one_actual_recomputes_every_origin_that_saw_it(night):
    first, _ = night(frame := rides(40))
    frame.loc[24 * 34 + 23, "rides"] += 50
    second, computed = night(frame)
    assert computed == [35, 36, 37, 38, 39]
    assert (second[day(35) :] != first[day(35) :]).mean() > 0.9


def test_a_revised_known_value_also_recomputes_the_origin_that_forecast_it(night):
    night(frame := rides(40))
    frame.loc[24 * 37, "temp"] += 1
    assert night(frame)[1] == [37, 38, 39]


@pytest.mark.parametrize(
    "change", [{"seed": 1}, {"models": [{"model": "linear", "features": {"memory": False}}]}]
)
def test_a_changed_job_recomputes_everything(night, change):
    _, everything = night(rides(40))
    assert night(rides(40), **change)[1] == everything
    assert night(rides(40))[1] == []


def test_other_library_versions_recompute_everything(night, monkeypatch):
    _, everything = night(rides(40))
    monkeypatch.setattr("nightcast.backtesting.cache.code_versions", lambda _: {"numpy": "99"})
    assert night(rides(40))[1] == everything


def test_a_damaged_file_is_recomputed(night, tmp_path):
    first, everything = night(rides(40))
    for file in tmp_path.glob("*.pickle"):
        file.write_bytes(file.read_bytes()[:100])
    second, computed = night(rides(40))
    assert computed == everything
    assert second.equals(first)


def test_a_fit_is_kept_until_a_refit_is_due(night):
    refits = []
    for days in range(40, 48):
        night(rides(days), backtest={"origins": 6, "refit_every": 3})
        refits += [days] * any(fold.fitted is None for fold in night.pending)
    assert refits == [40, 43, 46]


def test_a_fit_that_saw_a_corrected_actual_is_not_kept(night):
    night(rides(40))
    frame = rides(41)
    frame.loc[24 * 29, "rides"] += 50
    night(frame)
    assert [fold.fitted for fold in night.pending] == [None, None]


def test_an_export_that_drops_its_oldest_day_computes_one_origin_with_a_new_fit(night):
    night(rides(40))
    for dropped in (1, 2, 3):
        rows, computed = night(frame := rides(40 + dropped)[24 * dropped :])
        assert computed == [39]
    alone, _ = night(frame, backtest={"origins": 1, "refit_every": 1})
    np.testing.assert_allclose(rows[day(42) :], alone)


def test_in_such_an_export_a_corrected_actual_still_recomputes_what_saw_it(night):
    night(rides(40))
    frame = rides(41)
    frame.loc[24 * 37 + 23, "rides"] += 50
    assert night(frame[24:])[1] == [37, 38, 39]


def test_a_history_that_is_much_shorter_or_starts_earlier_recomputes_everything(night):
    night(rides(60))
    _, computed = night(rides(60)[24 * 10 :])
    assert night(rides(60)[24 * 10 :], seed=1)[1] == computed
    assert len(night(rides(60)[24 * 9 :])[1]) == len(computed)
