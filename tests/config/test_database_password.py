"""A password with URL syntax, against a real PostgreSQL."""

import traceback

import pytest
import sqlalchemy

from nightcast.config.load import load_job
from nightcast.data.load import load
from nightcast.errors import InputError
from postgres import postgres_url  # noqa: F401

PASSWORD = "qx@qy/qz#qw:%41?"


@pytest.fixture(scope="module")
def job(postgres_url):  # noqa: F811
    url = sqlalchemy.make_url(postgres_url).set(drivername="postgresql+psycopg")
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).begin() as connection:
        connection.exec_driver_sql(
            f"create user ann password '{PASSWORD}'", execution_options={"no_parameters": True}
        )
    source = {
        "sql": "select n as price, mod(n, 7) as units from generate_series(1, 50) n",
        "url": f"postgresql://ann:${{DB_PASSWORD}}@{url.host}:{url.port}/{url.database}",
    }
    return load_job(
        {"name": "shop", "data": {"source": source, "target": "units", "known": "price"}}
    )


def test_the_right_password_reads_the_rows(job, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", PASSWORD)
    assert load(job).summary.rows == 50


def test_no_piece_of_a_wrong_password_is_in_the_traceback(job, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", f"{PASSWORD}wrong")
    with pytest.raises(InputError, match="authentication failed") as raised:
        load(job)
    shown = "".join(traceback.format_exception(raised.value))
    assert [piece for piece in ("qx", "qy", "qz", "qw") if piece in shown] == []
