"""A source that is read in pieces, buckets and partitions gives what reading it whole does."""

import gc
import sqlite3
from contextlib import closing, contextmanager

import numpy as np
import pandas as pd
import pytest

from exports import cli, job_for, read, saved, shops
from nightcast.config.job import Compute
from nightcast.config.load import load_job
from nightcast.data import archive, buckets, describe, partitioning
from nightcast.data.load import load
from nightcast.data.parsing.keys import hash_labels, hash_rows
from nightcast.data.restore import with_history
from nightcast.data.sources import read_sources
from nightcast.data.timeline import aggregation
from nightcast.errors import InputError, SourceUnavailableError
from nightcast.io import limits, pieces, text_ranges
from nightcast.io.raw_table import RawTable
from nightcast.io.read_log import ReadLog
from nightcast.io.source import open_source
from nightcast.workers import cluster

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
        ahead = pd.DataFrame({"t": times[-random.choice([4, 40]) :], "price": 2.5})
        plans = all_keys(history)[1:].merge(ahead, how="cross")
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
    if sometimes(0.4):
        step = random.choice([1, 7]) if frequency == "D" else 1
        costs = all_keys(history)[2:].merge(pd.DataFrame({"day": times[::step]}), how="cross")
        costs["cost"] = random.choice(["high", "low"], len(costs))
        data["join"].append({"source": str(saved(costs, folder / "costs.csv")), "time": "day"})
        data["known"].append("cost")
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


def all_keys(history):
    """With those of a series that has no history."""
    new = pd.DataFrame({"shop": ["shop 9"], "item": [9], "brand": ["a"]})
    return pd.concat([history[list(new)].drop_duplicates(), new])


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


@pytest.mark.parametrize("seed", range(16))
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


def many_shops(count=12, periods=60):
    return shops(**{f"shop {number}": periods for number in range(count)})


def read_both_ways(source, **data):
    expected = read(source, series="shop", **data)
    with small_thresholds():
        assert len(read_sources(job_for(source, series="shop", **data)).buckets) > 1
        assert_same(found := read(source, series="shop", **data), expected)
    return found


def test_keys_that_name_one_series_reach_one_bucket():
    spellings = [
        (" caf\u00e9  1", "cafe\u0301 1"),
        ("7.0", "7"),
        ("TRUE", "true"),
        ("a b", "a\xa0b"),
    ]
    raw = RawTable.of(pd.DataFrame({"shop": np.ravel(spellings)}))
    first, second = hash_rows(raw, ["shop"]).reshape(-1, 2).T
    assert list(first) == list(second)
    assert len(set(first)) == len(spellings)
    pairs = RawTable.of(pd.DataFrame({"shop": ["a/b", "a"], "item": ["c", "b/c"]}))
    names = pd.Series(["a/b/c", "a/b/c (2)"], dtype="str")
    assert len({*hash_rows(pairs, ["shop", "item"]), *hash_labels(names)}) == 1


def test_what_only_one_series_shows_holds_for_all(tmp_path):
    """The day comes first, the point groups thousands, and the sizes are categories."""
    frame = many_shops(36, periods=10).assign(temp="1.234", size="1")
    frame = pd.concat(
        [frame, many_shops(1, 40).assign(shop="long", temp="2,5", size=[*"SMLX"] * 10)]
    )
    frame["t"] = frame.t.dt.strftime("%d/%m/%Y")
    path = saved(frame, tmp_path / "a.csv", sep=";", decimal=",")
    panel = read_both_ways(path, observed=["temp", "size"], ends="own").data
    assert panel.inferred["date_format"] == "%d/%m/%Y"
    assert set(np.unique(panel.observed["temp"][:, -1])) == {2.5, 1234}
    assert set(panel.categories["size"]) == set("1SMLX")


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [("01", ["01", *"abc"], {"01", *"abc"}), ("1.234", ["2,5"], {1234, 2.5})],
)
def test_late_rows_decide_how_the_first_pieces_are_read(early, late, expected, tmp_path):
    frame = many_shops().assign(temp=early)
    frame.loc[660:, "temp"] = np.resize(late, 60)
    panel = read_both_ways(saved(frame, tmp_path / "a.csv"), observed="temp").data
    assert set(as_labels(panel, "temp").ravel()) == expected


def test_a_weekly_join_has_one_phase_and_may_lack_whole_partitions(tmp_path):
    mondays = pd.DataFrame(
        {"t": pd.date_range("2023-01-02", periods=9, freq="7D"), "cost": range(9)}
    )
    thursdays = mondays.assign(t=mondays.t + pd.Timedelta(days=3), shop="shop 2")
    costs = pd.concat([mondays.assign(shop="shop 0"), mondays.assign(shop="shop 1"), thursdays])
    join = [{"source": str(saved(costs, tmp_path / "costs.csv"))}]
    panel = read_both_ways(saved(many_shops(), tmp_path / "a.csv"), known="cost", join=join).data
    costs = with_history(panel).known["cost"][panel.rows_of(["shop 0", "shop 2", "shop 3"]), :8]
    np.testing.assert_array_equal(costs, [[0] * 7 + [1], [0] * 7 + [1], [np.nan] * 8])


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_file_that_is_replaced_while_it_is_read_is_refused(kind, tmp_path):
    stored(many_shops(), data := {"series": "shop"}, tmp_path, kind)
    with small_thresholds():
        source = open_source(job_for(**data).data, tmp_path, Compute(), ReadLog())
        stored(many_shops(13)[1:], data, tmp_path, kind)
        with pytest.raises(SourceUnavailableError, match="changed while it was being read"):
            source.whole(ReadLog())


def test_a_file_may_grow_while_it_is_read(tmp_path):
    path = saved(many_shops(), tmp_path / "a.csv")
    with small_thresholds():
        source = open_source(job_for(path).data, tmp_path, Compute(), ReadLog())
        saved(many_shops(13), path)
        assert len(source.whole(ReadLog())) == 720


@pytest.mark.parametrize("seed", range(5))
def test_text_is_cut_only_between_rows(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(text_ranges, "RANGE_BYTES", 150)
    random = np.random.default_rng(seed)
    cells = ["", "7", '5" pipe', '"two\nlines"', '"a,b"', '"say ""hi""\n"', '"a"b"c', '""']
    line_end = random.choice(["\n", "\r\n"])
    rows = [",".join(random.choice(cells, 3)) + line_end for _ in range(300)]
    (path := tmp_path / "a.csv").write_bytes("".join(rows).encode())
    *parts, _ = text_ranges.text_ranges(path, "a.csv", ",")
    assert len(parts) > 20
    for part in parts:
        own = rows[part.rows_before : part.rows_before + part.rows]
        assert part.read(path, "a.csv").decode() == "".join(own)


def test_titles_units_and_footnotes_of_a_file_in_pieces_are_dropped(tmp_path):
    header, *lines = (
        many_shops().assign(size='5" pipe').to_csv(index=False, quotechar="'").split("\n")
    )
    text = [
        "Sales",
        "",
        header,
        "day,units,C,,",
        *lines[:400],
        "",
        header,
        *lines[400:],
        "Total,9,,,",
    ]
    (tmp_path / "a.csv").write_bytes("\r\n".join(text).encode())
    assert read_both_ways(tmp_path / "a.csv", delimiter=",").summary.rows == 720


def test_events_are_counted_and_an_unfinished_day_is_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(aggregation, "_SAMPLE_ROWS", 50)
    random = np.random.default_rng(0)
    times = pd.Timestamp("2024-03-01") + pd.to_timedelta(random.uniform(0, 20.3, 900), "D")
    events = pd.DataFrame({"t": times.floor("s"), "shop": random.choice([*"abcde"], 900)})
    loaded = read_both_ways(saved(events, tmp_path / "a.csv"), frequency="D", aggregate="count")
    assert loaded.summary.end == "2024-03-20T00:00:00"


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ({"y": "closed"}, r"'closed' in row 602 of b.csv, which is not a number \(at least 1 in"),
        ({"t": "2023-13-45"}, "'2023-13-45' in row 602 of b.csv"),
        ({"t": "2203-01-02"}, "2203-01-02 in row 602 of b.csv is far from the others"),
        ({"t": "2023-01-03"}, "'shop 10' at 2023-01-03T00:00:00 is .* in row 602 of b.csv"),
        ({"brand": "other"}, "'brand' changes within the series 'shop 10'"),
        ({"temp": "1,2,3"}, "Row 602 of b.csv has 8 cells"),
    ],
)
def test_an_error_names_the_file_and_the_row(cell, message, tmp_path):
    frame = many_shops().astype(str).assign(brand="x", remark="two\nlines")
    saved(frame.assign(shop="other " + frame.shop), tmp_path / "a.csv")
    frame.loc[600, list(cell)] = list(cell.values())
    (tmp_path / "b.csv").write_text(frame.to_csv(index=False).replace('"1,2,3"', "1,2,3"))
    with small_thresholds(), pytest.raises(InputError, match=message):
        read(tmp_path / "*.csv", series="shop", static="brand")


def test_a_large_future_with_one_bad_row_is_used_for_no_series(tmp_path):
    plans = many_shops(periods=67).drop(columns="y").astype(str)
    plans.loc[700, "temp"] = "warm"
    future = str(saved(plans, tmp_path / "future.csv"))
    with small_thresholds():
        loaded = read(many_shops(), forecasting=True, series="shop", known="temp", future=future)
    assert "'warm' in row 702 of future.csv" in str(loaded.future_error)
    assert loaded.demoted == ("temp",)


def test_a_constant_target_and_a_leak_are_judged_over_all_series(tmp_path):
    frame = many_shops()
    is_first = frame.shop == "shop 0"
    odd = frame.assign(
        y=frame.y.where(frame.shop < "shop 3", 0), temp=frame.temp.mask(is_first, frame.y)
    )
    read_both_ways(saved(odd, tmp_path / "a.csv"), known="temp")
    for bad, message in [
        (frame.assign(y=4), "is constant"),
        (frame.assign(temp=frame.y), "A leak"),
    ]:
        with small_thresholds(), pytest.raises(InputError, match=message):
            read(bad, series="shop", known="temp")


def test_many_distinct_values_are_estimated_with_a_note(monkeypatch):
    monkeypatch.setattr(describe, "_MOST_HASHES", 1024)
    frame = many_shops(periods=200).assign(temp=np.arange(2400) / 7)
    with small_thresholds(bucket_rows=600):
        summary = read(frame, series="shop").summary
    assert {c.name: c.distinct for c in summary.columns}["temp"] == pytest.approx(2400, rel=0.2)
    assert any("are estimated" in note and "'temp'" in note for note in summary.notes)


def test_the_limit_on_bytes_is_for_what_is_held_at_once(tmp_path, monkeypatch):
    path = saved(many_shops(), tmp_path / "a.csv")
    monkeypatch.setattr(limits.BYTES, "maximum", 10_000)
    with small_thresholds():
        assert read(path, series="shop").summary.rows == 720
        with pytest.raises(InputError, match="over the limit of 10,000 bytes"):
            read(path, aggregate="sum")


def test_no_file_outlives_the_panel(tmp_path):
    job = job_for(saved(many_shops(), tmp_path / "a.csv.gz"), series="shop")
    job = job.model_copy(update={"compute": Compute(scratch=str(tmp_path / "scratch"))})
    with small_thresholds():
        panel = load(job).data
    assert list((tmp_path / "scratch").iterdir()) == [panel.archive.files[0].path.parent]
    del panel
    gc.collect()
    assert not list((tmp_path / "scratch").iterdir())


@pytest.mark.parametrize("order", ["t", "store"])
def test_init_finds_the_series_that_the_first_rows_do_not_show(order, tmp_path):
    frames = [many_shops(6, 80).assign(store=store) for store in "ABC"]
    frame = pd.concat(frames).sort_values(order, kind="stable").drop(columns="temp")
    frame["y"] = np.random.default_rng(0).poisson(50, len(frame))
    with small_thresholds(bucket_rows=400):
        job = cli("init", saved(frame, tmp_path / "a.csv"), "--out", tmp_path / "job.yaml")
        assert "series: [shop, store]" in job
        assert "1,440 rows, 18 series" in cli("check", tmp_path / "job.yaml")


def test_dask_workers_fetch_split_and_parse_a_query(tmp_path):
    data = {"series": "shop", "known": "temp"}
    stored(many_shops().assign(brand="x"), data, tmp_path, "sql")
    job, compute = job_for(**data), Compute(engine="dask", workers=1)
    expected = load(job)
    with small_thresholds(), cluster(compute, tmp_path / "scratch"):
        assert_same(load(job.model_copy(update={"compute": compute})), expected)
