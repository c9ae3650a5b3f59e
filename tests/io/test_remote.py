"""Sources on a web server and in a database, both started by the tests."""

import gzip
import hashlib
import io
import sqlite3
import threading
import time
import zipfile
from contextlib import closing, suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import sqlalchemy

import postgres
from exports import demand, read
from nightcast.config.load import load_job
from nightcast.data.load import load
from nightcast.errors import InputError, SourceUnavailableError

postgres_url = postgres.postgres_url
FRAME = demand()
CSV = FRAME.to_csv(index=False).encode()
SHA256 = hashlib.sha256(CSV).hexdigest()


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("NIGHTCAST_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("NIGHTCAST_DATA", raising=False)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            web.hits += 1
            self.send_response(web.status)
            for name, value in web.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(web.body)
            with suppress(OSError):
                for _ in range(web.slow_bytes):
                    time.sleep(0.05)
                    self.wfile.write(b"\n")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as web:
        web.hits, web.status, web.body = 0, 200, CSV
        web.headers, web.slow_bytes = {}, 0
        web.url = f"http://127.0.0.1:{web.server_port}"
        threading.Thread(target=web.serve_forever, args=[0.01]).start()
        yield web
        web.shutdown()


def actuals(source, **data):
    return read(source, **data).data.target[0].tolist()


def test_a_url_is_fetched_each_time_unless_it_has_a_checksum(server):
    for _ in range(2):
        assert actuals(server.url) == FRAME.y.tolist()
    assert server.hits == 2
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("readme.txt", "Hello")
        files.writestr("in/day.csv", CSV)
    server.body = archive.getvalue()
    for _ in range(2):
        assert actuals(server.url, member="day.csv", sha256=SHA256) == FRAME.y.tolist()
    assert server.hits == 3


def test_a_wrong_checksum_is_refused_and_not_cached(server, tmp_path):
    with pytest.raises(InputError, match=f"has SHA-256 {SHA256}"):
        read(server.url, sha256="a" * 64)
    assert not list(tmp_path.rglob("a" * 64))


def test_offline_a_local_copy_serves_and_the_message_says_so(server, tmp_path, monkeypatch):
    server.status, source = (
        503,
        {"source": f"{server.url}/all.zip", "member": "in/day.csv", "sha256": SHA256},
    )
    with pytest.raises(
        SourceUnavailableError, match=r"put day\.csv in a folder and set NIGHTCAST_DATA"
    ):
        read(**source)
    (tmp_path / "raw").mkdir()
    (tmp_path / "raw/day.csv").write_bytes(CSV)
    monkeypatch.setenv("NIGHTCAST_DATA", str(tmp_path))
    assert (actuals(**source), server.hits) == (FRAME.y.tolist(), 1)


@pytest.mark.parametrize(("status", "kind"), [(404, InputError), (502, SourceUnavailableError)])
def test_only_a_passing_failure_is_worth_a_retry_and_no_secret_shows(server, status, kind):
    server.status = status
    with pytest.raises(InputError, match=str(status)) as caught:
        read(server.url.replace("//", "//me:hunter2@") + "/a.csv?token=hunter2")
    assert (caught.type, "hunter2" in str(caught.value)) == (kind, False)


def test_gzip_in_several_members_is_read_whole_and_cut_off_gzip_is_retried(server):
    server.headers = {"Content-Encoding": "gzip"}
    server.body = gzip.compress(CSV[:700]) + gzip.compress(CSV[700:])
    assert actuals(server.url) == FRAME.y.tolist()
    server.body = gzip.compress(CSV)[:-60]
    with pytest.raises(SourceUnavailableError, match="Is it complete"):
        read(server.url)


@pytest.mark.parametrize("layers", [1, 2])
def test_the_checksum_of_a_gz_file_matches_when_it_is_served_as_an_encoding(server, layers):
    file = gzip.compress(CSV)
    server.headers = {"Content-Encoding": "gzip"}
    server.body = file if layers == 1 else gzip.compress(file)
    for _ in range(2):
        assert actuals(server.url, sha256=hashlib.sha256(file).hexdigest()) == FRAME.y.tolist()
    assert server.hits == 1


@pytest.mark.parametrize("sha256", [None, SHA256])
def test_retry_after_is_passed_on(server, sha256):
    def retry_after(value):
        server.status, server.headers = 429, {"Retry-After": value}
        with pytest.raises(SourceUnavailableError) as caught:
            read(server.url, sha256=sha256)
        return caught.value.retry_after

    assert (retry_after("120"), retry_after("soon")) == (120, None)
    assert 3000 < retry_after(formatdate(time.time() + 3600, usegmt=True)) <= 3600


def test_a_server_that_keeps_sending_is_cut_off_at_the_deadline(server):
    server.slow_bytes = 200
    with pytest.raises(SourceUnavailableError, match=r"within 0\.3 seconds.*`data\.timeout`"):
        read(server.url, timeout=0.3)
    server.slow_bytes = 10
    assert actuals(server.url, timeout=60) == FRAME.y.tolist()


def test_a_query_is_cancelled_at_the_deadline(postgres_url):
    with pytest.raises(SourceUnavailableError, match="within 1 seconds"):
        read({"sql": "select pg_sleep(120)", "url": postgres_url}, timeout=1)
    running = "select count(*) from pg_stat_activity where wait_event = 'PgSleep'"
    engine = sqlalchemy.create_engine(postgres_url, poolclass=sqlalchemy.NullPool)
    for _ in range(200):
        with engine.connect() as connection:
            if not connection.exec_driver_sql(running).scalar():
                return
        time.sleep(0.05)
    pytest.fail("The query still runs")


def test_postgresql_decimals_and_long_ids_keep_their_values(postgres_url):
    sql = """select date '2023-01-01' + n as t, (n + 1.025)::numeric(20, 3) as y, '1,5' as note,
        id, '\\xff'::bytea as photo, array[n] as tags from generate_series(0, 8) n,
        unnest(array[9007199254740992, 9007199254740993, null]) id"""
    panel = read({"sql": sql, "url": postgres_url}, series="id").data
    assert panel.series == ("9007199254740992", "9007199254740993")
    assert panel.target[0].tolist() == [float(f"{n}.025") for n in range(1, 10)]


def test_a_postgresql_query_cannot_move_a_sequence(postgres_url):
    engine = sqlalchemy.create_engine(postgres_url, poolclass=sqlalchemy.NullPool)
    with engine.begin() as connection:
        connection.exec_driver_sql("create sequence orders")
    sql = "select date '2023-01-01' + n as t, nextval('orders') as y from generate_series(0, 8) n"
    with pytest.raises(InputError, match="read-only") as caught:
        read({"sql": sql, "url": postgres_url})
    assert caught.type is InputError


def test_a_stopped_postgresql_on_a_unix_socket_is_worth_a_retry(tmp_path_factory):
    url = f"postgresql://me@/a?host={tmp_path_factory.mktemp('s')}"
    with pytest.raises(SourceUnavailableError):
        read({"sql": "select 1", "url": url})


@pytest.mark.parametrize("url", ["sqlite:///{}", "sqlite:///file:{}?uri=true"])
@pytest.mark.parametrize(
    "sql",
    [
        "with a as (select 1) delete from days returning *",
        "drop table days",
        "pragma user_version=7",
    ],
)
def test_a_sqlite_query_cannot_write(sql, url, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "a.db")) as connection:
        FRAME.to_sql("days", connection)
    before = path.read_bytes()
    with suppress(InputError):
        read({"sql": sql, "url": url.format(path)})
    assert path.read_bytes() == before
    assert actuals({"sql": "select * from days", "url": url.format(path)}) == FRAME.y.tolist()


def test_postgresql_types_and_odd_names_arrive_intact(postgres_url, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", postgres_url)
    sql = """select t at time zone 'UTC' as t, (extract(hour from t) % 5 + 0.125)::numeric as y,
        'a%:b' as "shop; --", extract(day from t) = 2 as promo, null::int as gap
        from generate_series('2023-01-01'::timestamp, '2023-01-03 23:00', '1 hour') t"""
    source = {"sql": sql, "url": "${DATABASE_URL}"}
    checked = read(source, series="shop; --", known="promo", timezone="Europe/Paris")
    assert checked.summary.start == "2023-01-01T01:00:00+01:00"
    assert checked.data.series == ("a%:b",)
    assert checked.data.target[0].tolist() == [hour % 5 + 0.125 for hour in range(24)] * 3
    assert checked.data.known["promo"][0, :72].tolist() == [0] * 24 + [1] * 24 + [0] * 24


def test_a_query_changes_nothing(postgres_url):
    with pytest.raises(InputError):
        read({"sql": "select 1 as t, 2 as y; create table mine (a int)", "url": postgres_url})
    engine = sqlalchemy.create_engine(postgres_url, poolclass=sqlalchemy.NullPool)
    assert not sqlalchemy.inspect(engine).has_table("mine")


def test_database_failures_are_told_apart_and_show_no_password(postgres_url):
    down = f"postgresql://me:{postgres.PASSWORD}@127.0.0.1:{postgres.free_port()}/a"
    failures = [
        (postgres_url, InputError, '"nowhere" does not exist'),
        (postgres_url.replace("@", "x@"), InputError, "authentication failed"),
        (down, SourceUnavailableError, "did not answer"),
    ]
    for url, kind, message in failures:
        with pytest.raises(InputError, match=message) as caught:
            read({"sql": "select * from nowhere", "url": url})
        assert (caught.type, postgres.PASSWORD in str(caught.value)) == (kind, False)


def test_a_sqlite_file_is_found_in_a_folder_with_url_characters(tmp_path):
    (folder := tmp_path / "a%20b?c#d").mkdir()
    with closing(sqlite3.connect(folder / "a.db")) as connection:
        FRAME.to_sql("days", connection)
    source = "{sql: select * from days, url: 'sqlite:///a.db'}"
    (folder / "a.yaml").write_text(f"{{name: a, data: {{source: {source}, time: t, target: y}}}}")
    assert load(load_job(folder / "a.yaml")).data.target[0].tolist() == FRAME.y.tolist()


def test_sqlite_is_read_and_never_created(tmp_path):
    source = {"sql": "select * from days", "url": f"sqlite:///{tmp_path}/a.db"}
    with pytest.raises(InputError, match="no database file"):
        read(source)
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        FRAME.to_sql("days", connection)
    assert actuals(source) == FRAME.y.tolist()
