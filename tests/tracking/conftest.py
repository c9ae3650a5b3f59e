import shutil

import pytest

from nightcast.tracking.database import open_client
from nightcast.workspace import Workspace


@pytest.fixture(scope="session")
def _empty_mlruns(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("empty"))
    open_client(workspace)
    return workspace.mlruns


@pytest.fixture
def workspace(home, _empty_mlruns):
    """With a database, copied because that is quicker than creating it."""
    shutil.copytree(_empty_mlruns, home / "mlruns")
    return Workspace(home)
