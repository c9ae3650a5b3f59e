"""Prefect's server, closed to other hosts and to other sites' pages. Run as a module."""

import gc
import sys
from collections.abc import Awaitable, Callable

from starlette.datastructures import Headers
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from nightcast.servers.child import HOST


def own_origins_only(
    app: ASGIApp, origins: list[str]
) -> Callable[[Scope, Receive, Send], Awaitable[None]]:
    """CORS only hides the answer from a foreign page; this refuses the request."""
    allowed = {None, *origins}

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        foreign = scope["type"] != "lifespan" and Headers(scope=scope).get("origin") not in allowed
        await (PlainTextResponse("Foreign origin", 403) if foreign else app)(scope, receive, send)

    return guarded


def main(port: int, temporary: bool) -> None:
    gc.disable()  # What start-up allocates is lasting, so collecting it only slows the start.
    import uvicorn
    from prefect.server.api.server import create_app
    from prefect.settings import get_current_settings

    origins = get_current_settings().server.api.cors_allowed_origins.split(",")
    app = own_origins_only(create_app(ephemeral=temporary), origins)
    gc.freeze()
    gc.enable()
    uvicorn.run(
        TrustedHostMiddleware(app, [HOST, "localhost"]),
        host=HOST,
        port=port,
        log_level="warning",
        timeout_graceful_shutdown=2,
    )


if __name__ == "__main__":
    main(int(sys.argv[1]), temporary=sys.argv[2] == "temporary")
