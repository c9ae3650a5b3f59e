"""MLflow's server, behind the workspace's password. Run as a module."""

import json
import os
import sys

from starlette.responses import HTMLResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from nightcast.servers.access import serve_on_loopback, with_password
from nightcast.tracking.database import artifact_root, tracking_uri
from nightcast.tracking.mlflow_private import index_page, server_app
from nightcast.workspace import Workspace

_SCRIPT = """
const [route, query] = location.hash.split("?");
const view = new URLSearchParams(query).get("viewStateShareKey");
if (!route) history.replaceState(null, "", landing);
// MLflow adds a view's filter to the address, and then drops the view's columns on a reload.
else if (view) {
  const kept = new URLSearchParams({workflowType: "machine_learning", viewStateShareKey: view});
  history.replaceState(null, "", `${route}?${kept}`);
}
// Otherwise the assistant, which is not served, opens over a third of the page.
localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] = true;
"""


def main(port: int, landing: str) -> None:
    workspace, login = Workspace.current(), os.environ.pop("NIGHTCAST_LOGIN")
    app = _landing_on(landing, server_app(tracking_uri(workspace), artifact_root(workspace)))
    # MLflow's start-up hook only serves its assistant, and removes Docker containers to do so.
    serve_on_loopback(with_password(app, login, "/health"), port, lifespan=False)


def _landing_on(path: str, app: ASGIApp) -> ASGIApp:
    """Open the bare address on `path`. It takes a script, as a server never sees a URL's `#`."""
    script = f"{{ const landing = {json.dumps(path)}; {_SCRIPT} }}"
    page = index_page().replace("</head>", f"<script>{script}</script></head>")

    async def routed(scope: Scope, receive: Receive, send: Send) -> None:
        await (HTMLResponse(page) if scope["path"] == "/" else app)(scope, receive, send)

    return routed


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
