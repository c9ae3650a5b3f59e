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
