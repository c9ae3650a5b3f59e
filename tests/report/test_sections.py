"""What the figures show, against plain calculations on the backtest's rows."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from nightcast.report.sections import (
    cards,
    dataset,
    drivers,
    errors,
    importance,
    nights,
    predictions,
    profiles,
    standings,
    studies,
    timelines,
    worst,
)
from nightcast.studies.bayes import report_sampler as sampler
from reports import demand, job, report_of, with_run


def trace_of(chart, name):
    return next(trace for trace in chart.marks if trace["name"] == name)


def ranking_of(figure):
    (trace,) = figure.charts[0].marks
    return dict(zip(figure.charts[0].x["labels"], trace["y"], strict=True))


def with_results(report, *results):
    return with_run(report, leaderboard=replace(report.leaderboard, results=results))


@pytest.fixture
def rows(single):
    rows = single.leaderboard.forecasts("linear")
    return rows.assign(size=(rows["forecast"] - rows["actual"]).abs())


def test_the_last_forecast_is_scored_on_its_own_night_alone(single):
    last = single.live.tail(24)
    figure = cards.last_forecast(single)
    shown = float(figure.context["value"].removeprefix("Off by "))
    assert shown == pytest.approx((last["forecast"] - last["actual"]).abs().mean(), rel=0.005)
    assert "of 24 actuals" in figure.caption


def test_live_accuracy_has_a_point_for_each_night(single):
    sizes = (single.live["forecast"] - single.live["actual"]).abs().to_numpy()
    trace = trace_of(nights.live_accuracy(single).charts[0], "Published")
    np.testing.assert_allclose(trace["y"], sizes.reshape(5, 24).mean(axis=1))


def test_only_a_gap_that_the_paired_test_finds_is_called_clear(single):
    best, naive = single.leaderboard.results
    jitter = np.random.default_rng(0).normal(0, 0.01, len(best.forecast))
    twin = best.spec.model_copy(update={"name": "twin"})
    report = with_results(
        single,
        best,
        replace(best, spec=twin, values=best.values | {"forecast": best.forecast + jitter}),
        naive,
    )

    def verdicts(champion):
        (league,) = standings.leaderboard(with_run(report, champion=champion)).context["leagues"]
        return [standing.verdict for standing in league.standings]

    assert verdicts("linear") == ["", "Within noise", "Clearly worse"]
    assert verdicts("naive") == ["Clearly better", "Clearly better", ""]


def test_the_caveat_on_recorded_columns_is_for_timed_data_only(single, table):
    assert "heat, noise and sky" in standings.leaderboard(single).notes[0]
    assert not any("recorded" in note for note in standings.leaderboard(table).notes)


def test_the_caveat_leaves_out_a_column_that_the_backtest_did_without():
    frame = demand()
    frame.loc[frame["rides"].isna(), "heat"] = np.nan
    report = report_of(job(), frame)
    assert {c.name: c.role for c in report.summary.columns}["heat"] == "observed"
    assert "used noise and sky as" in standings.leaderboard(report).notes[0]


@pytest.mark.parametrize(("metric", "words"), [("rmse", "(RMSE) of"), ("r2", "R² of")])
def test_a_table_leads_with_the_jobs_metric_and_shows_its_predictions(metric, words):
    frame = demand(days=5)
    report = report_of(job(time=[]) | {"backtest": {}, "metric": metric}, frame)
    shown = float(predictions.score(report).headline.partition(words)[2])
    assert shown == pytest.approx(report.result.metrics[metric], rel=0.005)
    rows = pd.DataFrame(predictions.table(report).listing.rows)
    assert list(rows[0].astype(int)) == list(frame.index[frame["rides"].isna()] + 1)
    np.testing.assert_allclose(rows[1].astype(float), report.run.forecast["forecast"], atol=0.5)
    assert list(rows[6]) == list(frame["sky"].tail(24))


def test_features_and_members_are_described_in_plain_words(single):
    listing = drivers.coefficients(single).details["Coefficients of linear"]
    names = {row[0] for row in listing.rows}
    assert {"latest rides", "rides 7 days earlier", "on Monday", "at 08:00", "sky=rain"} <= names
    assert not [name for name in names if re.search("season|lag|memory|tercile|mean of", name)]
    ridge = "sklearn.linear_model.Ridge"
    pair = {"name": "ensemble", "params": {"members": ["linear", {"name": "own", "model": ridge}]}}
    rows = drivers.members(report_of(job() | {"models": [pair]}, demand())).listing.rows
    texts = {name: text for name, text, _ in rows}
    assert "straight-line" in texts["linear"] and texts["own"].startswith("Ridge, a model that")


def test_a_flattering_score_is_labelled_on_the_first_screen(table):
    report = with_run(with_results(table, table.leaderboard["one"]), champion=None)
    assert "(in-sample)" in predictions.score(report).headline
    assert "(in-sample)" in cards.accuracy(report).caption


def test_the_backtest_chart_holds_each_series_own_rows_and_their_total(many):
    total, *figures = timelines.backtests(many)
    rows = many.leaderboard.forecasts("linear")
    summed = rows.groupby("time")["mean"].sum()
    np.testing.assert_allclose(trace_of(total.charts[0], "Forecast")["y"], summed)
    for name, figure in zip(["west", "north", "east"], figures, strict=True):
        (chart,), own = figure.charts, rows[rows["series"] == name]
        np.testing.assert_array_equal(trace_of(chart, "Actual")["x"], own["time"])
        np.testing.assert_array_equal(trace_of(chart, "Actual")["y"], own["actual"])
        np.testing.assert_array_equal(trace_of(chart, "Forecast")["y"], own["forecast"])
        np.testing.assert_array_equal(trace_of(chart, "Forecast")["lower"], own["lower"])


def test_error_by_step(single, rows):
    trace = trace_of(errors.by_step(single).charts[0], "linear")
    np.testing.assert_allclose(trace["y"], rows["size"].to_numpy().reshape(-1, 24).mean(axis=0))


def test_calibration_averages_to_the_leaderboards_coverage(single):
    chart = errors.calibration(single).charts[0]
    coverage = single.leaderboard["linear"].metrics["coverage"]
    assert trace_of(chart, "Inside")["y"].mean() == pytest.approx(coverage, abs=0.01)
    np.testing.assert_allclose(sum(trace["y"] for trace in chart.marks), 1)


def test_profiles_group_rows_by_their_own_code(single, rows):
    charts = profiles.profiles(single).picker.choices["sky"]
    groups = rows.merge(demand()[["time", "sky"]]).groupby("sky")["actual"]
    for chart, expected in zip(charts, (groups.mean(), groups.median(), groups.var()), strict=True):
        labels = chart.x["labels"]
        np.testing.assert_allclose(trace_of(chart, "Actual")["y"], expected[labels])


def test_the_worst_day_comes_first(single, rows):
    day = rows.groupby(rows["time"].dt.date)["size"].mean().idxmax()
    assert worst.moments(single).listing.rows[0][0] == f"{day:%a} {day.day} {day:%b %Y}"


@pytest.mark.parametrize("kind", ["single", "many", "table"])
def test_importance_finds_the_column_that_drives_demand(request, kind):
    importances = ranking_of(importance.importance(request.getfixturevalue(kind)))
    assert importances["heat"] > 2
    assert abs(importances["noise"]) < 0.5


def test_without_a_backtest_fit_importance_says_that_it_measures_movement(single):
    best = replace(single.leaderboard["linear"], model=None, split=None)
    figure = importance.importance(with_results(single, best))
    assert "not how much worse" in figure.notes[0]
    assert ranking_of(figure)["heat"] > 10 * ranking_of(figure)["noise"]


def test_importance_of_a_slow_model_is_left_out(single):
    slow = replace(single.leaderboard["linear"], timings={"predict_seconds": 60.0})
    figure = importance.importance(with_results(single, slow))
    assert (figure.charts, "too slow" in figure.caption) == ((), True)


def test_coefficients_recover_the_slope_of_heat(table):
    listing = drivers.coefficients(table).details["Coefficients of one (in-sample)"]
    frame = demand().dropna()
    slope = stats.linregress(frame["heat"], frame["rides"]).slope
    assert listing.rows[1][::2] == ["heat", f"{slope:.4f}"]


def test_ablation_plots_r2_by_number_of_features(table):
    (trace,) = studies.ablation(table).charts[0].marks
    assert trace["labels"] == ["one", "two", "descent"]
    assert list(trace["x"][:2]) == [1, 2]
    assert list(trace["y"]) == [table.leaderboard[n].metrics["r2"] for n in trace["labels"]]


def test_a_cost_curve_ends_at_the_solvers_last_cost(table):
    (chart,) = studies.cost_curves(table).charts
    assert chart.marks[0]["y"][-1] == table.leaderboard["descent"].findings.curves["cost"][-1]


def test_correlations_and_fitted_lines_match_the_source(single):
    frame, report = demand().dropna(), single
    matrix = dataset.correlations(report).context["matrix"]
    np.testing.assert_allclose(matrix, frame[["rides", "heat", "noise"]].corr(), atol=1e-6)
    line = trace_of(dataset.relations(report).charts[0], "Fit")
    fit = stats.linregress(frame["heat"], frame["rides"])
    np.testing.assert_allclose(line["y"], fit.intercept + fit.slope * line["x"], rtol=1e-5)


def test_the_rank_plot_exposes_a_stuck_chain(bayesian):
    chains = bayesian.analysis.chains.copy()
    chains[0] += 1e6
    stuck = replace(bayesian, analysis=replace(bayesian.analysis, chains=chains))
    shares = trace_of(sampler.ranks(stuck).charts[0], "Chain 1")["y"]
    np.testing.assert_allclose(shares, [0] * 15 + [0.2] * 5)


def test_times_are_local_and_rows_keep_their_place_across_a_clock_change():
    frame = demand(days=12)
    frame["time"] = frame["time"].dt.tz_localize("UTC")
    report = report_of(job(timezone="America/New_York") | {"backtest": {"origins": 4}}, frame)
    rows = report.leaderboard.forecasts(report.run.champion)
    (chart,) = next(timelines.backtests(report)).charts
    local = rows["time"].dt.tz_convert("America/New_York").dt.tz_localize(None)
    assert local.diff().max() == np.timedelta64(2, "h")
    np.testing.assert_array_equal(trace_of(chart, "Forecast")["x"], local)
    np.testing.assert_array_equal(trace_of(chart, "Actual")["y"], rows["actual"])
