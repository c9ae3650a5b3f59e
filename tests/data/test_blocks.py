import os
import shutil
from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nightcast.config.load import load_job
from nightcast.data.archive import archived
from nightcast.data.digest_files import link_equal_files
from nightcast.data.fingerprint import fingerprint
from nightcast.data.panel import Panel
from nightcast.data.restore import with_history
from nightcast.data.snapshot import delete_unused_blocks, load_snapshot, save_snapshot
from nightcast.data.summary import Summary
from nightcast.errors import DamagedFileError
from nightcast.monitoring.gate import GoodData
from nightcast.workspace import Workspace
from nightcast.workspace.state import JobState
from rides import document

HORIZON = 3


def panel(first, end, series=range(4), frequency="D"):
    """Those steps and series of one long history. Series 4 starts at step 700."""
    target, price = np.random.default_rng(0).normal(size=(2, 5, 900))
    target[4, :700] = price[4, :700] = np.nan
    times = pd.date_range("1980-01-01", periods=900, freq=frequency).to_numpy("datetime64[us]")
    rows, ahead = list(series), slice(first, end + HORIZON)
    known = {"price": price[rows, ahead], "temp": price[:1, ahead]}
    names = tuple(map(str, rows))
    return Panel(names, times[None, ahead], target[rows, first:end], frequency, (1,), known)


def sizes(folder):
    return {file.name: file.stat().st_size for file in (folder / "blocks").iterdir()}


def assert_same(found, expected):
    for field in fields(expected):
        if field.name != "archive":
            np.testing.assert_equal(getattr(found, field.name), getattr(expected, field.name))


@given(
    first=st.integers(0, 200),
    steps=st.integers(1, 690),
    frequency=st.sampled_from(["h", "D", "7D", "MS"]),
    staggered=st.booleans(),
)
def test_any_panel_comes_back_as_it_was(tmp_path_factory, first, steps, frequency, staggered):
    data, path = panel(first, first + steps, range(5), frequency), tmp_path_factory.mktemp("s")
    if staggered:
        rows = (panel(first + n, first + steps + n, frequency=frequency).times for n in range(5))
        data = replace(data, times=np.vstack(list(rows)))
    save_snapshot(data, path / "data.npz")
    assert_same(load_snapshot(path / "data.npz")[0], data)


@pytest.mark.parametrize("dropped", [0, 1])
def test_two_months_of_nights_store_little_more_than_one(tmp_path, dropped):
    for night in range(60):
        save_snapshot(panel(night * dropped, 800 + night), tmp_path / "data.npz")
    stored = sum(sizes(tmp_path).values())
    delete_unused_blocks(tmp_path / "data.npz")
    assert stored < 3.5 * sum(sizes(tmp_path).values())
    assert_same(load_snapshot(tmp_path / "data.npz")[0], panel(59 * dropped, 859))


def test_a_new_series_changes_no_block_from_before_its_start(tmp_path):
    save_snapshot(panel(0, 701), tmp_path / "data.npz")
    before = sizes(tmp_path)
    save_snapshot(panel(0, 701, [0, 1, 4, 2, 3]), tmp_path / "data.npz")
    assert len(sizes(tmp_path)) == len(before) + 1


@pytest.mark.parametrize("damage", [os.remove, lambda file: os.truncate(file, 20)])
def test_a_damaged_block_is_named_and_the_next_snapshot_replaces_it(tmp_path, damage):
    save_snapshot(data := panel(0, 100), path := tmp_path / "data.npz")
    damage(block := min(tmp_path.glob("blocks/*")))
    with pytest.raises(DamagedFileError, match=block.name):
        load_snapshot(path)
    save_snapshot(data, path)
    assert_same(load_snapshot(path)[0], data)


@pytest.mark.parametrize("has_links", [True, False])
def test_a_folder_that_shares_blocks_is_whole_by_itself(tmp_path, monkeypatch, has_links):
    def refuse(*_):
        raise PermissionError

    if not has_links:
        monkeypatch.setattr("pathlib.Path.hardlink_to", refuse)
    old, new = tmp_path / "old", tmp_path / "new"
    save_snapshot(panel(0, 600), old / "data.npz")
    save_snapshot(panel(0, 601), new / "data.npz")
    equal = sizes(old).keys() & sizes(new).keys()
    os.truncate(old / "blocks" / (damaged := min(equal)), 20)
    link_equal_files(new / "blocks", old / "blocks")
    linked = {file.name for file in new.glob("blocks/*") if file.stat().st_nlink > 1}
    assert linked == (equal - {damaged} if has_links else set())
    shutil.rmtree(old)
    assert_same(load_snapshot(new / "data.npz")[0], panel(0, 601))


def test_an_archive_is_stored_and_outlasts_its_scratch_folder(tmp_path):
    recent = archived(whole := panel(0, 300), 40, tmp_path / "scratch")
    save_snapshot(recent, path := tmp_path / "data.npz")
    shutil.rmtree(tmp_path / "scratch")
    delete_unused_blocks(path)
    back = load_snapshot(path)[0]
    assert fingerprint(back) == fingerprint(recent)
    assert_same(with_history(back), whole)
    os.truncate(file := back.archive.files[0].path, 20)
    with pytest.raises(DamagedFileError, match=file.name):
        load_snapshot(path)


def test_the_last_good_data_stays_readable_for_one_more_night_and_then_goes(tmp_path, home):
    state, nights = JobState(Workspace(home), load_job(document())), []
    for end in (300, 301, 302):
        data = archived(panel(0, end), 40, tmp_path)
        good = GoodData(data, Summary(1, 4, "D", None, None, (), ()), "2024-01-01")
        state.save_good_data(good, state.good_data_file)
        nights.append(state.gate().last.data)
    assert_same(with_history(nights[1]), panel(0, 301))
    assert not nights[0].archive.files[0].path.exists()

    os.truncate(damaged := nights[2].archive.files[0].path, 20)
    assert state.gate().last is None
    assert damaged.name in " ".join(alert.message for alert in state.damage()[0])
