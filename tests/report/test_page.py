"""The page in a real browser."""

import html
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

from browser import browser, visit  # noqa: F401
from nightcast.report import charts, marks, outline
from nightcast.report.figure import Figure
from nightcast.report.outline import Slot
from nightcast.report.page import render
from reports import demand, job, report_of, with_earlier_nights

USUAL = ["Leaderboard", "Errors", "Why"]


@pytest.fixture
def opened(browser, tmp_path):  # noqa: F811
    """Opens a report, and fails on any request or console error while it is open."""

    @contextmanager
    def open_report(report, width=1280):
        path = tmp_path / "report.html"
        path.write_text(render(report), "utf-8")
        with visit(browser, path, width) as seen:
            seen.page.wait_for_selector("body[data-drawn]", timeout=120_000)
            yield seen
        assert (seen.requests, seen.errors) == ([], [])

    return open_report


def drawn_trace(seen, name):
    """A trace of the first chart, as Plotly holds it."""
    script = "(chart, name) => chart.data.find(trace => trace.name === name)"
    return seen.page.locator(".chart").first.evaluate(script, name)


def only(monkeypatch, *slots):
    """Keeps the first screen, and replaces the sections with `slots`."""
    monkeypatch.setattr(outline, "SECTIONS", {"Test": slots})


@pytest.mark.parametrize(
    ("kind", "width", "sections"),
    [
        ("single", 390, [*USUAL, "Data"]),
        ("many", 1280, [*USUAL, "Data"]),
        ("table", 1280, [*USUAL, "Studies", "Data"]),
        ("bayesian", 390, [*USUAL, "Bayesian analysis", "Data"]),
    ],
)
def test_every_chart_is_drawn_offline_with_the_leaderboards_numbers(
    opened, request, kind, width, sections
):
    report = request.getfixturevalue(kind)
    with opened(report, width) as seen:
        assert seen.page.locator("h2").all_inner_texts() == sections
        assert seen.page.locator(".failed").all_inner_texts() == []
        assert seen.page.locator(".chart:has(svg)").count() == seen.page.locator(".chart").count()
        assert seen.page.evaluate("document.documentElement.scrollWidth") <= width
        assert seen.page.get_by_role("alert").count() == len(report.run.alerts)
        assert seen.leaderboard() == {
            (result.name, metric): {**result.metrics, **result.timings}[metric]
            for result in report.leaderboard.finished
            for metric in ("mae", "skill", "rmse", "r2", "coverage", "cpu_seconds")
        }
        for cell in seen.page.locator("[data-metric=rmse]").all():
            exact = float(cell.get_attribute("data-value"))
            assert float(cell.inner_text()) == pytest.approx(exact, rel=0.005)


def test_the_picker_draws_the_published_forecast_of_the_chosen_series(opened, many, monkeypatch):
    only(monkeypatch)
    with opened(many) as seen:
        assert seen.page.locator("option").all_inner_texts() == ["west", "north", "east"]
        seen.page.locator("select").select_option("east")
        trace = drawn_trace(seen, "Forecast")
    published = many.run.forecast[many.run.forecast["series"] == "east"]
    np.testing.assert_allclose(trace["y"], published["forecast"], rtol=1e-6)
    assert list(pd.to_datetime(trace["x"])) == list(published["time"])


def test_hostile_names_stay_text_in_the_page_its_charts_and_tooltips(opened):
    target, series = "<b>$$x$$</b>", "</script><script>alert(1)</script>"
    heat, sky, code = '<a href="//x">%{y}</a>', "{{ 7*7 }}&amp;", "<img src=x onerror=alert(1)>"
    model = '"><i>%{x}</i>'
    frame = demand([series, "plain"]).replace({"sky": {"rain": code}})
    frame = frame.rename(columns={"rides": target, "heat": heat, "sky": sky})
    hostile = job(series="station", target=target, known=[heat, sky])
    hostile |= {"description": series, "models": ["naive", {"name": model, "model": "linear"}]}
    report = report_of(hostile, frame)
    with opened(with_earlier_nights(report, code)) as seen:
        text = seen.page.locator("body").inner_text()
        assert all(name in text for name in (target, series, heat, sky, code, model))
        assert seen.page.locator(".failed, main a, main img, main b, main script").count() == 0
        labels = seen.page.locator(".chart text").all_text_contents()
        assert {target, heat, sky, model} <= set(labels)
        chart = seen.page.get_by_role("img", name="What the model relies on")
        place = chart.locator(".ytick").all_text_contents().index(heat)
        chart.locator(".point").nth(place).hover(force=True)
        assert chart.locator(".hovertext").text_content().startswith(f"{heat}: ")
        chart = seen.page.get_by_role("img", name="Error by step ahead")
        chart.hover()
        assert model in chart.locator(".hoverlayer .legend").text_content()


def test_a_figure_that_fails_leaves_a_note_and_the_rest_is_drawn(opened, single, monkeypatch):
    def in_python(report):
        raise ValueError("<b>no</b>")

    def in_the_browser(report):
        trace = marks.line([1], [1], "", "red") | {"x": {"stored": 99}}
        return Figure("", [charts.chart([trace], {}, {})])

    def sound(report):
        return Figure("", [charts.ranking(["a"], np.ones(1), {})])

    only(monkeypatch, *(Slot("A figure", draw) for draw in (in_python, in_the_browser, sound)))
    with opened(single) as seen:
        first, second = seen.page.locator(".failed").all_inner_texts()
        assert "ValueError: <b>no</b>" in first
        assert "could not be drawn" in second
        assert seen.page.locator(".chart:has(svg)").count() == 2


def test_it_works_in_a_sandboxed_frame_as_mlflow_shows_it(browser, single, monkeypatch, tmp_path):  # noqa: F811
    only(monkeypatch)
    path, source = tmp_path / "host.html", html.escape(render(single))
    path.write_text(f'<iframe sandbox="allow-scripts" srcdoc="{source}"></iframe>', "utf-8")
    with visit(browser, path) as seen:
        frame = seen.page.frame_locator("iframe")
        frame.locator("body[data-drawn]").wait_for(timeout=120_000)
        assert frame.locator(".chart:has(svg)").count() == 1
    assert (seen.requests, seen.errors) == ([], [])
