"""Prefect's server, closed to other hosts and to other sites' pages. Run as a module."""

import gc
import sys

from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from nightcast.servers.access import serve_on_loopback
from nightcast.servers.endpoints import MLFLOW_REDIRECT, mlflow_ui
from nightcast.servers.prefect_private import begin_transactions_immediately
from nightcast.workspace import Workspace


def main(port: int, temporary: bool) -> None:
    gc.disable()  # What start-up allocates is lasting, so collecting it only slows the start.
    from prefect.server.api.server import create_app

    begin_transactions_immediately()
    app = create_app(ephemeral=temporary)
    gc.freeze()
    gc.enable()
    serve_on_loopback(_with_mlflow_redirect(app), port)


def _with_mlflow_redirect(app: ASGIApp) -> ASGIApp:
    """A browser keeps the part of a link after `#`, which is what names a page of MLflow."""

    async def routed(scope: Scope, receive: Receive, send: Send) -> None:
        is_link = scope.get("path") == f"{MLFLOW_REDIRECT}/"
        ui = mlflow_ui(Workspace.current()) if is_link else None
        await (RedirectResponse(f"{ui}/") if ui else app)(scope, receive, send)

    return routed


if __name__ == "__main__":
    main(int(sys.argv[1]), temporary=sys.argv[2] == "temporary")
