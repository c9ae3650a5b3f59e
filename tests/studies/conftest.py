from importlib import resources

import pandas as pd
import pytest

from nightcast.config.load import load_job


@pytest.fixture(scope="session")
def study(public_data):
    """A bundled job, or a skip where its file is absent: a test never downloads."""

    def find(name):
        job = load_job(name)
        public_data((job.data.member or job.data.source).rpartition("/")[2])
        return job

    return find


@pytest.fixture(scope="session")
def hours():
    """The embedded sample, which is the first year of `hour.csv`, under that file's columns."""
    sample = pd.read_csv(resources.files("nightcast.conf") / "bikes.csv", parse_dates=["timestamp"])
    sample = sample.dropna(subset="bikers")
    time = sample.pop("timestamp").rename("time")
    return sample.rename(columns={"bikers": "cnt", "weather": "weathersit"}).assign(
        time=time,
        dteday=time.dt.strftime("%Y-%m-%d"),
        hr=time.dt.hour,
        season=time.dt.quarter,
        yr=(time.dt.day_of_year > 100).astype(int),  # A stand-in, since there is only one year.
        weathersit=lambda frame: pd.factorize(frame["weathersit"])[0] + 1,
    )
