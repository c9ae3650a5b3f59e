"""MLflow's server, behind the workspace's password. Run as a module."""

import os
import sys

from nightcast.servers.access import serve_on_loopback, with_password
from nightcast.tracking.database import artifact_root, tracking_uri
from nightcast.tracking.mlflow_private import server_app
from nightcast.workspace import Workspace


def main(port: int) -> None:
    workspace, login = Workspace.current(), os.environ.pop("NIGHTCAST_LOGIN")
    app = server_app(tracking_uri(workspace), artifact_root(workspace))
    # MLflow's start-up hook only serves its assistant, and removes Docker containers to do so.
    serve_on_loopback(with_password(app, login, "/health"), port, lifespan=False)


if __name__ == "__main__":
    main(int(sys.argv[1]))
