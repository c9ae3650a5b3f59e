"""A source that is read in pieces, buckets and partitions gives what reading it whole does."""

import sqlite3
from contextlib import closing, contextmanager

import numpy as np
import pandas as pd
import pytest

from exports import read, saved, shops
from nightcast.config.load import load_job
from nightcast.data import archive, buckets, partitioning
from nightcast.data.load import load
from nightcast.data.restore import with_history
from nightcast.io import pieces, text_ranges

KINDS = ("csv", "csv.gz", "parquet", "hive", "sql", "json")


@contextmanager
def small_thresholds(bucket_rows=150):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(partitioning, "CELLS", 400)
        patch.setattr(partitioning, "SERIES", 3)
        patch.setattr(archive, "_FEWEST_RECENT_STEPS", 6)
        patch.setattr(buckets, "BUCKET_CELLS", 8 * bucket_rows)
        patch.setattr(pieces, "PIECE_CELLS", 2000)
        patch.setattr(text_ranges, "RANGE_BYTES", 6000)
        yield


def random_history(random, frequency):
    """Ragged series, of which some start late, stop early, skip steps or have rows ahead."""
    times = pd.date_range("2023-01-02", periods=random.integers(50, 130), freq=frequency)
    frames, gaps, ahead = [], random.choice([0, 0.1]), random.choice([0, 4])
    for number in range(random.integers(7, 14)):
        first = random.integers(len(times) - 15) * (number > 0)
        last = random.choice(
            [len(times) - 4, random.integers(first + 3, len(times) - 3)], p=[0.7, 0.3]
        )
        last = last if number != 1 else len(times) - 4
        own = times[first : last + ahead * (last == len(times) - 4)]
        columns = {
            "t": own,
            "shop": f"shop {number % 4}",
            "item": number // 4,
            "brand": "abc"[number % 3],
            "y": np.where(own < times[last], random.poisson(20, len(own)), np.nan),
            "z": np.where(own < times[last], random.poisson(5, len(own)), np.nan),
            "price": random.uniform(1, 9, len(own)).round(2),
            "sky": random.choice(["sun", "fog", "rain", f"storm {number}"], len(own)),
            "event": np.where(random.random(len(own)) < 0.1, "sale", None),
            "out": (random.random(len(own)) < 0.05).astype(int),
        }
        frames.append(pd.DataFrame(columns)[(random.random(len(own)) >= gaps) | (own == own[0])])
    history = pd.concat(frames, ignore_index=True)
    return (history.sort_values("t", kind="stable") if random.random() < 0.5 else history), times


def random_job(random, folder):
    """A history, its job, and an `as_of`."""

    def sometimes(share=0.3):
        return random.random() < share

    frequency = random.choice(["D", "D", "B", "h", "W", "MS"])
    history, times = random_history(random, frequency)
    data = {"time": "t", "target": ["y", "z"] if sometimes(0.15) else ["y"], "join": []}
    data |= {"series": ["shop", "item"], "static": ["brand"], "known": ["price", "event"]}
    data.setdefault(random.choice(["known", "observed"]), []).append("sky")
    forecast, suffix = {"horizon": 3}, "/y" * len(data["target"][1:])
    if sometimes():
        data["absent"] = random.choice(["zero", "missing"])
    if sometimes():
        data["ends"] = random.choice(["own", "shared"])
    if sometimes():
        since = {"from": f"{times[9]:%Y-%m-%d}", "to": f"{times[20]:%Y-%m-%d}"}
        data["exclude"] = [{"where": "out"}, since | {"series": [f"shop 1/0{suffix}"]}]
    if sometimes():
        keys = pd.concat([history[["shop", "item", "brand"]].drop_duplicates()[1:], new_series()])
        plans = keys.merge(pd.DataFrame({"t": times[-4:], "price": 2.5}), how="cross")
        data["future"] = str(saved(plans, folder / "future.csv"))
        data["like"] = {f"shop 9/9{suffix}": f"shop 0/0{suffix}"}
    if sometimes():
        weather = pd.DataFrame({"t": times, "temp": random.normal(9, 4, len(times)).round(1)})
        weather = weather.merge(pd.DataFrame({"brand": ["a", "b", "x"]}), how="cross")
        join = {"series": ["brand"]}
        if sometimes(0.5):
            issued = weather.t - (times[7] - times[0]) * random.uniform(0, 1.5, len(weather))
            weather, join = weather.assign(issued=issued.dt.floor("s")), join | {"issued": "issued"}
        data["join"].append(join | {"source": str(saved(weather[9:], folder / "weather.csv"))})
        data["known"].append("temp")
    if sometimes():
        sizes = pd.DataFrame({"shop": ["shop 0", "shop 1", "shop 7"], "size": [4, 5, 6]})
        data["join"].append({"source": str(saved(sizes, folder / "sizes.csv"))})
        data["known"].append("size")
    if frequency == "h" and sometimes(0.5):
        data["timezone"] = "Europe/Paris"
    if frequency == "D" and sometimes():
        data |= {"frequency": "W", "aggregate": random.choice(["sum", "mean"])}
    elif frequency == "D" and "ends" not in data and sometimes(0.5):
        data["delay"], forecast["issue_at"] = "1D", "09:00"
    elif frequency == "D" and sometimes():
        history["t"] = history.t.dt.strftime("%d/%m/%Y")
    if sometimes():
        history = pd.concat([history, history.sample(9, random_state=0)])
    as_of = times[-random.integers(5, 25)].isoformat() if sometimes() else None
    frame = stored(history, data, folder, random.choice(["frame", *KINDS]))
    return frame, load_job({"name": "shops", "data": data, "forecast": forecast}), as_of


def stored(history, data, folder, kind):
    """Sets `data.source`, or returns the frame."""
    path = folder / f"sales.{kind}"
    data["source"] = str(path)
    if kind == "parquet":
        history.to_parquet(path, index=False, row_group_size=len(history) // 2)
    elif kind == "hive":
        history.to_parquet(path, index=False, partition_cols=["brand"])
    elif kind == "sql":
        with closing(sqlite3.connect(path)) as database:
            history.to_sql("sales", database, index=False)
        data["source"] = {"sql": "select * from sales", "url": f"sqlite:///{path}"}
    elif kind == "json":
        history.to_json(path, orient="records", date_format="iso")
    elif kind == "csv.gz":
        saved(history.assign(remark="two\nlines; é"), path, sep=";", decimal=",", encoding="cp1252")
    elif kind == "csv":
        saved(history, path)
    return history if kind == "frame" else None


def new_series():
    return pd.DataFrame({"shop": ["shop 9"], "item": [9], "brand": ["a"]})


def as_labels(panel, name):
    values = np.broadcast_to(panel.inputs[name], (len(panel.series), panel.inputs[name].shape[1]))
    labels = np.array([*panel.categories.get(name, ()), ""])
    return labels[np.nan_to_num(values, nan=-1).astype(int)] if name in panel.categories else values


def assert_same(found, expected):
    assert sorted(found.summary.notes) == sorted(expected.summary.notes)
    assert vars(found.summary) | {"notes": ()} == vars(expected.summary) | {"notes": ()}
    assert (found.demoted, str(found.future_error)) == (
        expected.demoted,
        str(expected.future_error),
    )
    assert found.planned_without_history == expected.planned_without_history
    recent, whole = found.data, expected.data
    panel = with_history(recent, whole.end)
    for name in ("series", "ended", "attributes", "excluded", "inferred", "delivery", "grid"):
        assert getattr(panel, name) == getattr(whole, name), name
    assert (list(panel.known), list(panel.observed)) == (list(whole.known), list(whole.observed))
    np.testing.assert_array_equal(panel.times, whole.times)
    np.testing.assert_array_equal(panel.target, whole.target)
    # A partition starts with its first actual, so it may lack inputs from before that.
    is_held = (
        np.arange(whole.times.shape[1])
        >= whole.end - np.maximum(whole.lengths, recent.end)[:, None]
    )
    for name in whole.inputs:
        held = is_held[:, : whole.inputs[name].shape[1]]
        values, wanted = (pd.Series(as_labels(each, name)[held]) for each in (panel, whole))
        pd.testing.assert_series_equal(values, wanted, rtol=1e-14, atol=0)
    assert recent.categories == whole.categories


@pytest.mark.parametrize("seed", range(24))
def test_reading_in_partitions_gives_what_reading_whole_does(seed, tmp_path):
    random = np.random.default_rng(seed)
    history, job, as_of = random_job(random, tmp_path)
    expected = load(job, history, as_of, forecasting=True)
    with small_thresholds(bucket_rows=random.choice([40, 200, 10_000])):
        assert_same(load(job, history, as_of, forecasting=True), expected)


def test_one_long_series_does_not_lengthen_the_others():
    frame = shops(**{f"short {n}": 30 for n in range(12)}, long=2000)
    frame["t"] += frame.t.max() - frame.groupby("shop").t.transform("max")
    with small_thresholds():
        panel = read(frame, series="shop").data
    assert panel.end < 30
    assert sorted(panel.lengths) == [*[30] * 12, 2000]
    assert sum(len(file.read([""])[0][1].ravel()) for file in panel.archive.files) < len(frame)
