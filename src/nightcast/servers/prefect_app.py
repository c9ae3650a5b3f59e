"""Prefect's server, closed to other hosts and to other sites' pages. Run as a module."""

import sys
from collections.abc import Awaitable, Callable

import uvicorn
from prefect.server.api.server import create_app
from prefect.settings import get_current_settings
from starlette.datastructures import Headers
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from nightcast.servers.child import HOST


def own_origin_only(app: ASGIApp) -> Callable[[Scope, Receive, Send], Awaitable[None]]:
    """CORS only hides the answer from a foreign page; this refuses the request."""
    allowed = {None, *get_current_settings().server.api.cors_allowed_origins.split(",")}

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        foreign = scope["type"] != "lifespan" and Headers(scope=scope).get("origin") not in allowed
        await (PlainTextResponse("Foreign origin", 403) if foreign else app)(scope, receive, send)

    return guarded


def main(port: int, temporary: bool) -> None:
    app = own_origin_only(create_app(ephemeral=temporary, final=True))
    uvicorn.run(
        TrustedHostMiddleware(app, [HOST, "localhost"]),
        host=HOST,
        port=port,
        log_level="warning",
        timeout_graceful_shutdown=2,
    )


if __name__ == "__main__":
    main(int(sys.argv[1]), temporary=sys.argv[2] == "temporary")
