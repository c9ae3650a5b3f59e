"""Who may use a server: this machine, the server's own pages, and holders of the password."""

import base64
import secrets

import uvicorn
from starlette.datastructures import Headers
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from nightcast.servers.child import HOST, own_origins


def serve_on_loopback(app: ASGIApp, port: int, lifespan: bool = True) -> None:
    uvicorn.run(
        TrustedHostMiddleware(_own_origins_only(app, port), [HOST, "localhost"]),
        host=HOST,
        port=port,
        lifespan="auto" if lifespan else "off",
        log_level="warning",
        timeout_graceful_shutdown=2,
    )


def with_password(app: ASGIApp, login: str, open_path: str) -> ASGIApp:
    """HTTP Basic authentication on every path but `open_path`. `login` is `user:password`."""
    expected = b"Basic " + base64.b64encode(login.encode())
    challenge = {"WWW-Authenticate": 'Basic realm="nightcast"'}

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        given = dict(scope["headers"]).get(b"authorization", b"")
        allowed = scope["path"] == open_path or secrets.compare_digest(given, expected)
        refusal = PlainTextResponse("The login is in .nightcast/password.", 401, challenge)
        await (app if allowed else refusal)(scope, receive, send)

    return checked


def _own_origins_only(app: ASGIApp, port: int) -> ASGIApp:
    """CORS only hides the answer from a foreign page; this refuses the request."""
    allowed = {None, *own_origins(port)}

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        foreign = scope["type"] != "lifespan" and Headers(scope=scope).get("origin") not in allowed
        await (PlainTextResponse("Foreign origin", 403) if foreign else app)(scope, receive, send)

    return checked
