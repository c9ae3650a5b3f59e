"""What a manager gets after a real night: the page and the notification."""

import html
import json

import pandas as pd
import pytest

import nightcast
from reports import store_sales
from rides import web_server

pytestmark = pytest.mark.usefixtures("served_home")


def test_a_good_night_sends_its_headline_and_the_page_names_what_changed(tmp_path, home):
    overrides = tmp_path / "overrides.csv"
    overrides.write_text("Store,Date,value,author,reason\n2,2024-05-22,900000,Ada,A fair\n")
    job = {
        "name": "stores",
        "data": {"time": "Date", "target": "sales", "series": "Store", "known": "offer"},
        "forecast": {"overrides": str(overrides)},
        "backtest": {"origins": 4},
        "models": ["linear"],
    }
    with web_server() as (address, posted):
        job["notify"] = f"json://{address}"
        nightcast.run(job, data=store_sales(4))
        assert posted == []
        night = nightcast.run(job | {"notify_headline": True}, data=grown(store_sales(5, days=141)))
    total = pd.read_csv(home / "forecasts/stores/totals.csv")["mean"].item()
    headline = (
        f"About {total / 1e6:.2f} million sales in the 7 days from Tue 21 May to Mon 27 May 2024"
    )
    (sent,) = map(json.loads, posted)
    assert (sent["title"], sent["type"]) == ("nightcast: stores published a forecast", "success")
    assert sent["message"].startswith(f"{headline}, across 5 stores. Likely between")
    page = html.unescape(night.report.read_text())
    assert f"<h1>{headline}</h1>" in page
    assert "Store 2" in page.partition("<dt>Overridden</dt>")[2].partition("</dd>")[0]
    assert "Store 5" in page.partition("<dt>New</dt>")[2].partition("</dd>")[0]
    assert (
        "<td>Overrides</td>" in page
        and "could not be drawn. The forecast is not affected. <" not in page
    )


def grown(frame):
    """With the first night's actuals where it had any."""
    keys = ["Store", "Date"]
    return (
        store_sales(4).dropna().set_index(keys).combine_first(frame.set_index(keys)).reset_index()
    )
