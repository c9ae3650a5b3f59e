import numpy as np
import pandas as pd
import pytest

from nightcast.config.load import load_job
from nightcast.data import partitioning
from nightcast.data.archive import archived
from nightcast.data.load import load
from nightcast.data.restore import partitions_of, with_history
from nightcast.errors import DamagedFileError


def ragged_panel(seed, frequency, ends):
    random, frames = np.random.default_rng(seed), []
    times = pd.date_range("2020-01-01", periods=90, freq=frequency)
    for name in "abcdef":
        first = random.integers(0, 75) * (name != "a")
        own = times[first : 90 - random.integers(9) * (ends == "own")]
        columns = {"shop": name, "time": own, "units": random.poisson(9, len(own)).astype(float)}
        columns |= {
            "price": random.random(len(own)),
            "sky": random.choice(["sun", "fog"], len(own)),
        }
        frames.append(pd.DataFrame(columns))
    data = {"time": "time", "target": "units", "series": "shop", "ends": ends}
    job = load_job({"name": "shops", "data": data | {"known": ["price"], "observed": ["sky"]}})
    return load(job, pd.concat(frames)).data


@pytest.mark.parametrize("ends", ["shared", "own"])
@pytest.mark.parametrize(("seed", "frequency"), list(enumerate(["D", "B", "h", "MS", "W"])))
def test_an_archived_panel_comes_back_as_it_was(tmp_path, seed, frequency, ends):
    panel = ragged_panel(seed, frequency, ends)
    recent, rows = archived(panel, 20, tmp_path), np.array([1, 4, 5])
    assert recent.end == 20
    np.testing.assert_array_equal(recent.counts, panel.counts)
    np.testing.assert_array_equal(recent.lengths, panel.lengths)
    restored, expected = with_history(recent.take(rows), panel.end), panel.take(rows)
    np.testing.assert_array_equal(*np.broadcast_arrays(restored.times, expected.times))
    np.testing.assert_array_equal(restored.target, expected.target)
    for name, values in expected.inputs.items():
        np.testing.assert_array_equal(restored.inputs[name], values)
    np.testing.assert_array_equal(with_history(recent, 30).target, panel.target[:, -30:])
    assert sorted(np.concatenate(partitions_of(recent))) == list(range(6))


def test_a_damaged_archive_is_named(tmp_path):
    recent = archived(ragged_panel(0, "D", "shared"), 20, tmp_path)
    [file] = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:-30])
    with pytest.raises(DamagedFileError, match=file.name):
        with_history(recent)


@pytest.mark.parametrize("seed", range(10))
def test_partitions_hold_each_series_once_with_little_padding(seed):
    lengths = np.random.default_rng(seed).lognormal(5, seed / 4, 5000).astype(int) + 1
    groups = partitioning.partition(lengths)
    assert sorted(np.concatenate(groups)) == list(range(5000))
    cells = [len(rows) * lengths[rows].max() for rows in groups]
    assert sum(cells) <= 2 * lengths.sum() + len(groups) * partitioning.CELLS / 10
    assert max(map(len, groups)) <= partitioning.SERIES
    assert all(n <= partitioning.CELLS + lengths.max() for n in cells)


def test_the_sample_keeps_its_series_when_others_come_and_go():
    names = np.array([f"item {number}" for number in range(9000)])
    before = names[partitioning.sample(names, np.full(9000, 100))[0]]
    after = names[90:][partitioning.sample(names[90:], np.full(8910, 101))[0]]
    assert len(before) == partitioning.SERIES
    assert set(before) - set(after) == set(before) & set(names[:90])
