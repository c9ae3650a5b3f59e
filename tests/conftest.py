import os
from pathlib import Path

import pytest
from hypothesis import settings

import nightcast  # noqa: F401  Switches telemetry off before any test imports a framework.

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """Finds a public data file by name under NIGHTCAST_DATA, or skips the test."""

    def find(name):
        folder = os.environ.get("NIGHTCAST_DATA")
        found = sorted(Path(folder).glob(f"**/{name}")) if folder else []
        return found[0] if found else pytest.skip(f"{name} is not under NIGHTCAST_DATA")

    return find
