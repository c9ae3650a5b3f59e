"""Prefect's server, closed to other hosts and to other sites' pages. Run as a module."""

import gc
import sys

from nightcast.servers.access import serve_on_loopback


def main(port: int, temporary: bool) -> None:
    gc.disable()  # What start-up allocates is lasting, so collecting it only slows the start.
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=temporary)
    gc.freeze()
    gc.enable()
    serve_on_loopback(app, port)


if __name__ == "__main__":
    main(int(sys.argv[1]), temporary=sys.argv[2] == "temporary")
