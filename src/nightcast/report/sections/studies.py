"""Figures for jobs that compare feature sets or solvers."""

import numpy as np

from nightcast.backtesting.result import ModelResult
from nightcast.numerals import number
from nightcast.report import charts, marks, style
from nightcast.report.charts import Chart
from nightcast.report.data import ReportData, label_of
from nightcast.report.figure import Figure, Listing
from nightcast.report.marks import Spec
from nightcast.report.wording import counted

_FEWEST_FEATURE_SETS = 3
_MOST_POINTS = 300


def ablation(report: ReportData) -> Figure | None:
    """Applies where one model was scored alike on several numbers of features."""
    families: dict[tuple[str, str], list[ModelResult]] = {}
    for result in report.leaderboard.finished:
        if "features" in result.findings.tables and "r2" in result.metrics:
            protocol = result.method.optimistic or result.method.description
            families.setdefault((result.spec.model, protocol), []).append(result)
    studied = [
        sorted(family, key=_features)
        for family in families.values()
        if len(set(map(_features, family))) >= _FEWEST_FEATURE_SETS
    ]
    if not studied:
        return None
    traces = [_family(family, style.colour(place)) for place, family in enumerate(studied)]
    x, y = charts.axis("Number of features", whole=True), charts.axis("R²", zero=True)
    results = [result for family in studied for result in family]
    rows = [[label_of(r), f"{_features(r):,}", number(r.metrics["r2"], 0.5)] for r in results]
    best = max(results, key=lambda result: result.metrics["r2"])
    caption = (
        f"The same model on different features. The best is {label_of(best)}, with "
        f"{counted(_features(best), 'feature')}. Each value of a one-hot code counts as one."
    )
    chart = Chart(traces, x, y, 300)
    return Figure(caption, [chart], listing=Listing(["Model", "Features", "R²"], rows))


def cost_curves(report: ReportData) -> Figure | None:
    drawn = []
    for result in report.leaderboard.finished:
        cost = result.findings.curves.get("cost")
        if cost is None or not len(cost):
            continue
        iterations = np.unique(np.geomspace(1, len(cost), _MOST_POINTS).round().astype(int))
        trace = marks.marked_line(iterations, cost[iterations - 1], "Cost", style.FORECAST)
        x = charts.axis("Iteration (log scale)", log=True)
        y = charts.axis("Training cost", zero=True)
        drawn.append(Chart([trace], x, y, 180, label_of(result)))
    caption = "The cost on the training rows. A curve that has gone flat has converged."
    return Figure(caption, drawn) if drawn else None


def _features(result: ModelResult) -> int:
    return len(result.findings.tables["features"])


def _family(results: list[ModelResult], colour: str) -> Spec:
    first = results[0]
    name = ", ".join(filter(None, [first.spec.model, first.method.optimistic]))
    trace = marks.dots(
        [_features(r) for r in results], [r.metrics["r2"] for r in results], name, colour
    )
    return trace | {"labels": [result.name for result in results]}
