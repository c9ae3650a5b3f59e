"""The second source, with the known columns' values for the horizon."""

import numpy as np
import pandas as pd
import pytest

from exports import cli, demand, read, saved, shops
from nightcast.errors import InputError, SourceUnavailableError
from postgres import free_port

HISTORY = shops(north=60, south=60)
PLAN = shops(north=67, south=67).query("t > '2023-03-02'").drop(columns="y")
ROLES = {"series": "shop", "known": "temp"}


@pytest.mark.parametrize(
    ("future", "message"),
    [
        (None, "no file"),
        (PLAN[:0], "has no rows"),
        (PLAN.rename(columns={"temp": "tmp"}), "none of the known columns.*Did you mean 'tmp'"),
        (PLAN.assign(shop=PLAN.shop + "ern"), "none of the job's series.*Did you mean 'north'"),
        (PLAN.assign(t=PLAN.t - pd.Timedelta(days=30)), "no row for the horizon, 2023-03-03 to"),
        (PLAN.assign(temp="warm"), "not a number"),
        (pd.concat([PLAN, PLAN[:1].assign(temp=40)]), "'40.*' in row 16.* row 2 .*2023-03-03"),
        (PLAN.rename(columns={"shop": "store"}), "Keep one row for each series and time"),
    ],
)
def test_a_future_of_no_use_is_an_error_that_only_a_forecast_survives(future, message, tmp_path):
    path = tmp_path / "f.csv"
    if future is not None:
        saved(future, path)
    with pytest.raises(InputError, match=message) as caught:
        read(HISTORY, future=str(path), **ROLES)
    loaded = read(HISTORY, future=str(path), forecasting=True, **ROLES)
    assert (loaded.demoted, str(loaded.future_error)) == (("temp",), str(caught.value))


def test_check_fails_on_a_mistyped_future(tmp_path):
    saved(demand(), tmp_path / "a.csv")
    data = "{source: a.csv, time: t, target: y, known: temp, future: wether.csv}"
    (tmp_path / "a.yaml").write_text(f"{{name: a, data: {data}}}")
    with pytest.raises(InputError, match=r"no file .*wether\.csv"):
        cli("check", tmp_path / "a.yaml")


def test_an_unreachable_future_is_worth_a_retry_and_does_not_mean_no_events(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    frame, url = demand(event=["fair"] + [None] * 59), f"http://127.0.0.1:{free_port()}/f.csv"
    loaded = read(frame, known="event", future=url, forecasting=True)
    assert (type(loaded.future_error), loaded.demoted) == (SourceUnavailableError, ("event",))


def test_a_past_horizon_needs_no_rows_in_the_future_of_today(tmp_path):
    future = str(saved(PLAN, tmp_path / "f.csv"))
    panel = read(HISTORY, as_of="2023-02-01", future=future, **ROLES).data
    assert panel.known["temp"][0].tolist() == HISTORY.temp[:37].tolist()


@pytest.mark.parametrize("settings", [{}, {"frequency": "D", "aggregate": "sum"}])
@pytest.mark.parametrize("files", [1, 2])
def test_several_issues_of_a_forecast_are_refused(settings, files, tmp_path):
    frame = demand(24 * 37, "h")
    issues = [frame[720:].drop(columns="y").assign(temp=frame.temp + n) for n in (0, 5)]
    for number, rows in enumerate(issues if files == 2 else [pd.concat(issues)]):
        saved(rows, tmp_path / f"{number}.csv")
    with pytest.raises(InputError, match="such as the latest issue"):
        read(frame[:720], known="temp", future=str(tmp_path / "*.csv"), **settings)


def test_planned_rows_of_the_source_must_agree_too():
    with pytest.raises(InputError, match="Keep one row"):
        read(pd.concat([HISTORY, PLAN, PLAN.assign(temp=40)]), **ROLES)


def test_repeats_that_agree_or_complete_each_other_are_merged(tmp_path):
    rows = pd.concat([PLAN, PLAN, PLAN.assign(temp=np.nan, price=3)])
    history, future = HISTORY.assign(price=1), str(saved(rows, tmp_path / "f.csv"))
    known = read(history, series="shop", known=["temp", "price"], future=future).data.known
    assert known["temp"][:, 60:].ravel().tolist() == PLAN.temp.tolist()
    assert (known["price"][:, 60:] == 3).all()
