import json
import traceback

import httpx
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from sqlalchemy import make_url

from nightcast.config import variables
from nightcast.config.load import load_job, load_spec
from nightcast.config.variables import expand, public, redact, redacting_errors
from nightcast.errors import InputError, NightcastError, SourceUnavailableError

VALUES = {
    "JOB": "hidden-name",
    "ABOUT": "hidden words",
    "TARGET": "hidden_target",
    "COLUMN": "hidden_column",
    "STEPS": "7391",
    "WHEN": "17 3 * * *",
    "WORKERS": "5813",
    "MODEL": "hidden.Regressor",
    "KEY": "hidden-key",
    "PASSWORD": "hidden@password",
}
WRITTEN = {
    "name": "${JOB}",
    "description": "About ${ABOUT}",
    "data": {
        "source": {"sql": "select 1", "url": "postgresql://ann:${PASSWORD}@db/shop"},
        "target": "${TARGET}",
        "known": ["price", "${COLUMN}"],
    },
    "forecast": {"horizon": "${STEPS}"},
    "schedule": "${WHEN}",
    "compute": {"workers": "${WORKERS}"},
    "models": ["naive", "${MODEL}", {"model": "linear", "params": {"source": "${KEY}", "a": 1}}],
}
passwords = st.text("ab1@/%#:?&=+ $'\\é{}", min_size=1, max_size=12)


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setattr(variables, "_secrets", {})
    for name, value in VALUES.items():
        monkeypatch.setenv(name, value)


@given(passwords)
@example("p%40ss")
def test_any_password_arrives_whole_inside_a_url(password):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PASSWORD", password)
        patch.setenv("LOGIN", f"ann:{password}")
        for login in ("ann:${PASSWORD}", "${LOGIN}"):
            url = make_url(expand(f"postgresql://{login}@db:5432/shop"))
            assert (url.username, url.password, url.host) == ("ann", password, "db")
            assert httpx.URL(expand(f"https://{login}@files/a.csv")).password == password
        url = make_url(expand("postgresql://db/shop?password=${PASSWORD}"))
        assert url.query["password"] == password


@pytest.mark.parametrize("text", ["${PART}", "slack://${PART}/@ann", "select '${PART}@'"])
def test_a_value_elsewhere_is_left_as_it_is(text, monkeypatch):
    monkeypatch.setenv("PART", "a/b:c")
    assert expand(text) == text.replace("${PART}", "a/b:c")


def test_a_stored_job_has_the_variable_in_every_key_and_loads_again():
    job = load_job(WRITTEN)
    assert job.forecast.horizon == 7391
    assert job.models[2].params["source"] == "hidden-key"
    for document in (job.document(), job.public_document()):
        text = json.dumps(document)
        assert [name for name in VALUES if f"${{{name}}}" not in text] == []
        assert [value for value in VALUES.values() if value in text] == []
        assert load_job(json.loads(text)).model_dump() == job.model_dump()


def test_a_stored_spec_keeps_its_variables_through_changes():
    job = load_job(WRITTEN)
    assert job.models[1].document() == {"name": "${MODEL}", "model": "${MODEL}"}
    spec = job.models[2].model_copy(update={"params": job.models[2].params | {"a": 2}})
    assert spec.document()["params"] == {"source": "${KEY}", "a": 2}
    assert load_spec(spec.document()).key == spec.key
    assert "hidden" not in spec.key
    assert job.model_copy(update={"models": (spec,)}).document()["models"] == [spec.document()]


def test_a_changed_setting_is_stored_with_its_new_value():
    job = load_job(WRITTEN)
    data = job.data.model_copy(update={"known": ("hidden_column", "promo")})
    document = job.model_copy(update={"description": "New", "data": data}).document()
    assert (document["description"], document["data"]["known"]) == ("New", ["${COLUMN}", "promo"])


def test_a_stored_job_needs_only_the_variables_that_shape_its_forecast(monkeypatch):
    document = load_job(WRITTEN).public_document()
    for name in VALUES.keys() - {"TARGET", "COLUMN", "STEPS"}:
        monkeypatch.delenv(name)
    job = load_job(document, stored=True)
    assert (job.data.target, job.forecast.horizon) == (("hidden_target",), 7391)
    with pytest.raises(InputError, match="is not set"):
        load_job(document)
    monkeypatch.delenv("STEPS")
    with pytest.raises(InputError, match="STEPS is not set"):
        load_job(document, stored=True)


def test_credentials_written_in_plain_are_not_in_the_public_document():
    data = {
        "source": "https://files/a.csv?user=ann@example.org&token=plain&key=${KEY}",
        "future": {"sql": "select 1", "url": "postgresql://ann:pl@/#ain@db/shop"},
        "target": "units",
        "time": "day",
    }
    settings = {"compute": {"scheduler": "tls://ann:plain@dask:8786"}, "notify": "json://plain"}
    document = load_job({"name": "shop", "data": data, **settings}).public_document()
    assert document["data"]["source"] == "https://files/a.csv?key=${KEY}"
    assert document["data"]["future"]["url"] == "postgresql://db/shop"
    assert document["compute"] == {"scheduler": "tls://dask:8786"}
    assert "notify" not in document
    assert public(data["source"]) == "https://files/a.csv"


@pytest.mark.parametrize("value", ["zq", "zq'x\\zq", "Zq@zqzq/zq#1"])
@pytest.mark.parametrize("key", ["timezone", "frequency", "encoding", "aggregate", "sha256"])
def test_a_wrong_value_is_not_quoted(key, value, monkeypatch):
    monkeypatch.setenv("WRONG", value)
    with pytest.raises(InputError, match=f"data.{key}") as raised:
        load_job({"name": "shop", "data": {"target": "units", "time": "day", key: "${WRONG}"}})
    assert "zq" not in str(raised.value).lower()
    assert raised.value.__context__ is None


def test_the_pieces_of_a_url_that_a_driver_quotes_are_hidden(monkeypatch):
    monkeypatch.setenv("URL", "postgresql://ann:open@sesame/x1@db/shop")
    url = make_url(expand("${URL}"))
    message = f"failed to resolve host {url.host!r} for {url.username}, database {url.database}"
    assert "sesame" not in redact(message)
    assert redact(message, "${URL}") == "failed to resolve host '***' for ***, database ***"


def test_a_short_value_is_not_replaced_inside_a_longer_number():
    expand("${STEPS}")
    assert redact("7391 of 173910") == "${STEPS} of 173910"


@pytest.mark.parametrize(
    ("kind", "expected"), [(SourceUnavailableError,) * 2, (ValueError, NightcastError)]
)
def test_a_secret_in_the_cause_of_an_error_leaves_its_traceback(kind, expected):
    with pytest.raises(expected, match="no answer") as raised, redacting_errors():
        raise kind("no answer") from OSError(expand("https://ann:${PASSWORD}@files/"))
    assert "hidden" not in "".join(traceback.format_exception(raised.value))


def test_an_error_without_a_secret_is_left_alone():
    with pytest.raises(KeyError), redacting_errors():
        raise KeyError("units")


def test_a_joined_source_keeps_its_variables_until_it_is_read(monkeypatch):
    monkeypatch.setenv("PASSWORD", "p@ss/word")
    source = {"sql": "select 1", "url": "postgresql://me:${PASSWORD}@db/weather"}
    data = {"time": "t", "target": "y", "known": "x", "join": [{"source": source}]}
    assert load_job({"name": "j", "data": data}).data.join[0].source.url == source["url"]
