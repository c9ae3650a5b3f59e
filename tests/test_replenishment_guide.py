"""docs/replenishment.md, block by block, as its reader would follow it."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from nightcast.cli.main import cli

GUIDE = Path(__file__).parents[1] / "docs/replenishment.md"
FILES = {"yaml": "orders.yaml", "text": "overrides.csv"}


@pytest.mark.usefixtures("served_home")
def test_the_guide_leads_from_an_export_to_orders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, printed = {}, ""
    for language, code in re.findall(r"```(\w+)\n(.*?)```", GUIDE.read_text(), re.S):
        if language == "python":
            exec(code, names)
        elif language == "sh":
            for line in code.splitlines():
                done = CliRunner().invoke(cli, shlex.split(line)[1:], catch_exceptions=False)
                assert done.exit_code == 0, done.output
                printed += done.stdout
        else:
            Path(FILES[language]).write_text(code)

    assert "Overrides: 1 in the horizon." in printed
    assert re.search("Alerts +none", printed)
    orders = names["orders"].set_index(["store", "item"])
    weekly = pd.read_excel("exports/forecast.xlsx", engine="calamine").groupby(["store", "item"])
    assert len(orders) == 6
    assert (orders["order_up_to"] < weekly["q0.95"].sum()[orders.index]).all()
    assert (orders["order_up_to"] > orders["mean"]).all()
    assert orders["mean"].idxmax() == ("north", "tea")
    assert orders["order"]["north", "cocoa"] == 0
    assert (orders[["order", "on_hand", "on_order"]].sum(axis=1) >= orders["order_up_to"]).all()
    assert 0.88 < names["service_level"] < 1
    assert 0.3 < names["uplift"] < 0.9
    assert sorted(names["lead_time"]["mean"]) == pytest.approx(sorted(orders["mean"]), rel=0.02)
    assert pd.read_parquet("exports/notebook.parquet")["overridden"].sum() == 1
