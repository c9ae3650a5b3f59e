import pytest

from nightcast.config.load import bundled_jobs, load_job
from nightcast.config.variables import expand, redact
from nightcast.errors import InputError

SMALLEST = "name: rides\ndata: {source: rides.csv, target: demand}\n"


@pytest.fixture
def load_text(tmp_path):
    def load(text):
        (tmp_path / "job.yaml").write_text(text)
        return load_job(tmp_path / "job.yaml")

    return load


def test_three_keys_make_a_job_whose_paths_are_relative_to_its_file(load_text, tmp_path):
    job = load_text(SMALLEST)
    assert (job.name, job.data.target, job.metric) == ("rides", ("demand",), "mae")
    assert job.folder == tmp_path.resolve()


@pytest.mark.parametrize("name", bundled_jobs())
def test_a_bundled_job_survives_being_stored(name):
    job = load_job(name)
    assert load_job(job.document()).model_dump() == job.model_dump()


@pytest.mark.parametrize(
    ("text", "fragments"),
    [
        ("", ["is not a job file"]),
        ("time,demand\n2024-01-01,3\n", ["is not a job file", "nightcast init"]),
        ("name: [rides\n", ["cannot be read as YAML", "line 1"]),
        ("name: rides\ndata: {source: rides.csv}\n", ["data.target", "required"]),
        (SMALLEST.replace("rides\n", "../rides\n"), ["at name"]),
        (SMALLEST + "modles: [naive]", ["'modles'", "Did you mean 'models'"]),
        (SMALLEST + "forecast: {horizn: 3}", ["at forecast", "Did you mean 'horizon'"]),
        (SMALLEST + "forecast: {horizon: 0}", ["forecast.horizon", "greater than 0"]),
        (SMALLEST + "forecast: {interval: 80}", ["forecast.interval", "less than 1"]),
        (SMALLEST + "metric: accuracy", ["at metric", "'mae'"]),
        (SMALLEST + "schedule: nightly", ["at schedule", "0 2 * * *"]),
        (SMALLEST + "models: [linear, linear]", ["2 entries are named 'linear'"]),
        (
            SMALLEST + "models: [naive, {model: linear, features: {lag: [1]}}]",
            ["models.1.features", "Did you mean 'lags'"],
        ),
        (SMALLEST + "metric: best\nseed: -1", ["at metric", "at seed"]),
    ],
)
def test_a_mistake_is_one_message_that_names_the_file_and_the_key(load_text, text, fragments):
    with pytest.raises(InputError) as raised:
        load_text(text)
    for fragment in ["job.yaml", *fragments]:
        assert fragment in str(raised.value)


def test_a_misspelt_bundled_job_is_suggested():
    with pytest.raises(InputError, match="Did you mean 'bikes'"):
        load_job("bikkes")


def test_a_variable_is_read_from_the_environment(load_text, monkeypatch):
    text = SMALLEST + "forecast:\n  horizon: ${STEPS_AHEAD}\n"
    with pytest.raises(InputError, match="STEPS_AHEAD is not set"):
        load_text(text)
    monkeypatch.setenv("STEPS_AHEAD", "36")
    assert load_text(text).forecast.horizon == 36


def test_a_secret_stays_out_of_the_stored_job_and_of_messages(load_text, monkeypatch):
    monkeypatch.setenv("RIDES_URL", "https://ann:opensesame@example.org/rides.csv")
    job = load_text(SMALLEST.replace("rides.csv", "'${RIDES_URL}'"))
    assert "opensesame" not in job.model_dump_json()
    assert redact(f"{expand('${RIDES_URL}')} refused opensesame") == "${RIDES_URL} refused ***"
