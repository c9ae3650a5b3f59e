"""The page in a real browser."""

import html
import re
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from browser import browser, visit  # noqa: F401
from nightcast.report import charts, marks, outline, selections
from nightcast.report.figure import Figure
from nightcast.report.outline import Slot
from nightcast.report.page import render
from reports import (
    after_bad_night,
    demand,
    job,
    report_of,
    store_sales,
    stores_job,
    with_earlier_nights,
    with_run,
)

USUAL = ["Forecast", "Why", "Leaderboard", "Errors"]
PHONE, SCREEN = 390, 800
MARKUP = "charts => charts.map(chart => chart.innerHTML)"


@pytest.fixture
def opened(browser, tmp_path):  # noqa: F811
    """Opens a report, and fails on any request or console error while it is open."""

    @contextmanager
    def open_report(report, width=1280, scripts=True):
        path = tmp_path / "report.html"
        path.write_text(render(report), "utf-8")
        with visit(browser, path, width, SCREEN, scripts) as seen:
            if scripts:
                seen.page.wait_for_selector("body[data-drawn]", timeout=120_000)
            yield seen
        assert (seen.requests, seen.errors) == ([], [])

    return open_report


def drawn(seen, name):
    """A mark of the first chart, as the page holds it."""
    script = """(place, name) => {
        const {x, y} = place.chart.marks.find(mark => mark.name === name);
        return {x: [...x], y: [...y]};
    }"""
    return seen.page.locator(".chart").first.evaluate(script, name)


def numbers(text):
    """Those of a sentence, with `million` multiplied out."""
    found = re.findall(r"(\d[\d,]*(?:\.\d+)?)( million)?", text)
    return [float(digits.replace(",", "")) * (1e6 if word else 1) for digits, word in found]


def block(seen, title):
    return seen.page.locator(".block", has=seen.page.get_by_role("heading", name=title))


def bottom_of(locator):
    box = locator.bounding_box()
    return box["y"] + box["height"]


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
        assert seen.page.locator(".charts:not(:has(svg g *))").count() == 0
        assert "NaN" not in " ".join(seen.page.locator(".chart").evaluate_all(MARKUP))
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


def test_it_leads_with_the_published_total_its_range_and_the_peak(opened, single):
    total, rows = single.run.totals.iloc[-1], single.run.forecast
    with opened(with_run(single, last_run="2024-04-12T02:07:00+00:00")) as seen:
        headline = seen.page.locator("h1").inner_text()
        caption = seen.page.locator("h1 + p").inner_text()
        assert "Written Fri 12 Apr 2024, 02:07 UTC" in seen.page.locator("header").inner_text()
        assert "rides per hour" in block(seen, "Average error").first.inner_text()
    assert headline == f"About {total['mean']:,.0f} rides on Fri 12 Apr 2024"
    assert f"between {total['lower']:,.0f} and {total['upper']:,.0f} (80% interval)" in caption
    peak = rows.loc[rows["forecast"].idxmax()]
    assert f"peaks at {peak['forecast']:.0f} per hour at {peak['time']:%H:%M}" in caption


def test_text_chart_table_and_why_follow_a_search(opened, stores):
    rows = stores.run.forecast.query("series == '17'")
    with opened(stores, PHONE) as seen:
        assert seen.page.locator(".subject").inner_text() == "All 30 stores"
        assert not re.search(r"\de[+-]\d", seen.page.locator("body").inner_text())
        seen.page.get_by_role("searchbox").fill("7")
        found = seen.page.locator("#matches button").all_inner_texts()
        assert found == ["Store 7", "Store 27", "Store 17"]
        seen.page.get_by_role("searchbox").fill("store 17")
        seen.page.keyboard.press("Enter")
        assert seen.page.locator(".subject").inner_text() == "Store 17"
        total = numbers(seen.page.locator("h1").inner_text())[0]
        line, table = drawn(seen, "Forecast"), block(seen, "Step by step")
        cells = table.locator("tbody td:nth-child(2)").all_inner_texts()
        why = block(seen, "What makes up").locator(".caption").inner_text()
        assert "Store 17:" in block(seen, "The backtest against").inner_text()
        chart = seen.page.locator(".chart svg").first
        share = chart.locator("[data-name=Forecast]").bounding_box()["width"]
        assert share > 0.3 * chart.bounding_box()["width"]
    assert total == pytest.approx(rows["mean"].sum(), rel=0.005)
    np.testing.assert_allclose(line["y"], rows["forecast"], rtol=1e-6)
    assert list(pd.to_datetime(line["x"], unit="ms")) == list(rows["time"])
    assert cells == [f"{value:,.0f}" for value in rows["forecast"]]
    assert why.startswith("Store 17:") and "“offer”, which adds" in why


def test_a_search_for_a_series_that_is_left_out_says_so(opened, stores, monkeypatch):
    monkeypatch.setattr(selections, "MOST_SERIES", 10)
    only(monkeypatch)
    report = replace(stores)
    absent = next(
        name for name in report.selections.series if name not in report.selections.positions
    )
    with opened(report) as seen:
        seen.page.get_by_role("searchbox").fill(absent)
        assert "can open 10 of the 30 stores" in seen.page.locator("#matches").inner_text()


def test_it_drills_down_from_the_total_to_a_group_and_its_series(opened, stores):
    north = stores.forecast.totals("region", cumulative=True).query("group == 'region=north'")
    with opened(stores) as seen:
        block(seen, "By region").get_by_role("button", name="region north").click()
        text = " ".join(seen.page.locator("h1, h1 + p").all_inner_texts())
        shown = numbers(text)[0], *numbers(text.partition("between")[2])[:2]
        assert shown == pytest.approx(list(north.iloc[-1][["mean", "lower", "upper"]]), rel=0.005)
        members = block(seen, "By store").get_by_role("button")
        assert sorted(numbers(" ".join(members.all_inner_texts()))) == list(range(1, 30, 2))
        members.first.click()
        assert seen.page.locator(".subject").inner_text() == "Store 29"
        seen.page.locator("search > button").click()
        assert seen.page.locator(".subject").inner_text() == "All 30 stores"
        with seen.page.expect_download() as download:
            seen.page.get_by_role("button", name="Download CSV").click()
        saved, published = pd.read_csv(download.value.path()), stores.run.forecast
    assert list(saved) == list(published)
    assert list(saved["series"].astype(str)) == list(published["series"])
    np.testing.assert_allclose(saved["forecast"], published["forecast"], rtol=1e-6)


@pytest.mark.parametrize("width", [1280, PHONE])
def test_what_needs_attention_is_on_the_first_screen_and_opens_the_series(opened, stores, width):
    usual = stores.run.forecast.query("series != '17'")
    previous = pd.concat(
        [usual, stores.run.forecast.query("series == '17'").eval("forecast = 1e5")]
    )
    with opened(replace(stores, previous=previous), width) as seen:
        first = block(seen, "Needs attention").locator("dd p").first
        assert re.fullmatch(r"Store 17\s+\d\d% higher", first.inner_text())
        assert bottom_of(first) < SCREEN
        first.get_by_role("button").click()
        assert seen.page.locator(".subject").inner_text() == "Store 17"


def test_a_refused_night_says_so_first(opened, stores):
    frame = store_sales(days=141)
    frame.loc[(frame["Date"] == "2024-05-20") & (frame["Store"] > 5), "sales"] *= 100
    with opened(after_bad_night(stores, frame), PHONE) as seen:
        assert seen.page.locator("h1").first.inner_text() == "Tonight's data was refused"
        banner = seen.page.get_by_role("alert").first
        facts = dict(zip(*(banner.locator(t).all_inner_texts() for t in ("dt", "dd")), strict=True))
        assert bottom_of(banner) < SCREEN
    assert (facts["Column"], facts["Dates"]) == ("sales", "2024-05-20")
    assert facts["Stores"].startswith("25 stores: ")
    assert "from Tue 21 May to Mon 27 May 2024" in facts["Published instead"]
    assert "last good data, up to Sun 19 May 2024" in facts["Published instead"]
    assert facts["What to do"].startswith("Check these values in the source")


def test_an_unreadable_night_reads_with_scripts_off(opened, single):
    night = after_bad_night(single, demand(days=43).drop(columns="heat"))
    with opened(night, scripts=False) as seen:
        bad, headline = seen.page.locator("h1").all_inner_texts()
        alert = seen.page.get_by_role("alert").inner_text()
        cells = block(seen, "Step by step").locator("tbody td:nth-child(2)").all_inner_texts()
        assert not seen.page.get_by_role("button", name="Download CSV").is_visible()
    assert bad == "Tonight's data could not be read"
    assert "no column 'heat'" in alert and "--accept-data" not in alert
    assert headline == f"About {night.forecast.mean.sum():,.0f} rides on Sat 13 Apr 2024"
    np.testing.assert_allclose(np.array(cells, float), night.run.forecast["forecast"], atol=0.51)


def test_the_bayesian_page_opens_with_its_result_and_draws_isolated_actuals(opened):
    frame = (
        store_sales(1).dropna().iloc[::2].drop(index=[10, 12]).assign(sales=lambda f: f.sales / 100)
    )
    frame = pd.concat([frame, frame.tail(40).assign(Date=lambda f: f.Date + pd.Timedelta(days=1))])
    priors = {"A": {"coefficients": 5_000, "sigma": 300}, "B": {"sigma": 300, "widen": 10}}
    analysis = {"draws": 300, "prior_draws": 50, "priors": priors, "features": {"defaults": False}}
    study = {"backtest": {"method": "in_sample"}, "analysis": analysis, "models": ["linear"]}
    report = report_of(stores_job(series=[], static=[], frequency="D") | study, frame)
    effect = report.analysis.tables["posterior"].set_index("parameter")["mean"]["offer"]
    with opened(report) as seen:
        headline = seen.page.locator("h1").inner_text()
        assert headline == f"Each unit of offer goes with {effect:,.0f} more sales per day"
        assert "None" not in seen.page.locator("#first-screen").inner_text()
        cells = block(seen, "Priors").locator("td").all_inner_texts()
        assert [*cells[:3], cells[5]] == [
            "A",
            "Normal(0, 5,000)",
            "HalfNormal(300)",
            "HalfNormal(3,000)",
        ]
        dots = block(seen, "The backtest against").locator("[data-name=Actual] circle")
        assert dots.count() == 28


def test_the_backtest_zooms_to_a_dragged_span_and_back(opened, single):
    with opened(single) as seen:
        figure = block(seen, "The backtest against")
        chart, line = figure.locator("svg"), figure.locator("[data-name=Actual] path")
        ends = {"source_position": {"x": 300, "y": 99}, "target_position": {"x": 550, "y": 99}}
        chart.drag_to(chart, **ends)
        assert 30 < line.get_attribute("d").count("L") < 60
        figure.get_by_role("button", name="Show all").click()
        assert line.get_attribute("d").count("L") == 8 * 24 - 1


def test_points_lie_where_the_axis_says(opened, single, monkeypatch):
    line = marks.marked_line([0, 10, 20], [-2_000, 0, 4_000], "a", "red")
    figure = Figure("", [charts.Chart([line], charts.axis("x"), charts.axis("y"))])
    only(monkeypatch, Slot("A figure", lambda _: figure))
    with opened(single) as seen:
        chart = block(seen, "A figure")
        for dot, x, y in (0, "0", "−2,000"), (2, "20", "4,000"):
            dot = chart.locator("circle").nth(dot)
            below = chart.locator("text[text-anchor=middle]").get_by_text(x, exact=True)
            beside = chart.get_by_text(y, exact=True)
            assert dot.get_attribute("cx") == below.get_attribute("x")
            assert float(dot.get_attribute("cy")) == pytest.approx(
                float(beside.get_attribute("y")) - 4
            )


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
        assert seen.page.locator(".failed").count() == 0
        labels = seen.page.locator(".chart text, .key").all_text_contents()
        assert {heat, sky, model} <= set(labels)
        chart = seen.page.get_by_role("img", name="Error by step ahead")
        chart.locator("svg").hover()
        assert f"{model}: " in chart.locator(".tooltip").inner_text()
        seen.page.get_by_role("searchbox").fill("alert")
        seen.page.locator("#matches button").click()
        assert seen.page.locator(".subject").inner_text() == f"station {series}"
        assert seen.page.locator("main a, main img, main b, main script:not([type])").count() == 0


def test_a_figure_that_fails_leaves_a_note_and_the_rest_is_drawn(opened, single, monkeypatch):
    def in_python(report):
        raise ValueError("<b>no</b>")

    def in_the_browser(report):
        trace = marks.line([1], [1], "", "red") | {"x": {"stored": 99}}
        return Figure("", [charts.Chart([trace], {}, {})])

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
