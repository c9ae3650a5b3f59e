"""The entry point. Results go to stdout; progress and errors go to stderr."""

import atexit
import gc
import importlib
import io
import pkgutil
import signal
import sys
import traceback

import click

from nightcast.cli import commands
from nightcast.config.variables import redact
from nightcast.errors import NightcastError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="nightcast")
def cli() -> None:
    """Tomorrow's demand forecast, every morning.

    JOB is a YAML file or the name of a bundled job. Start with `nightcast run`.
    """


for module in pkgutil.iter_modules(commands.__path__):
    cli.add_command(importlib.import_module(f"{commands.__name__}.{module.name}").command)


def main() -> None:
    # The frameworks' imports make millions of lasting objects, which the collector would visit
    # again and again, and once more at exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) != signal.SIG_IGN:  # As under nohup.
            signal.signal(stop, lambda *_: sys.exit("Error: Terminated."))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and stream.encoding != "utf-8":
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        cli(prog_name="nightcast")
    except Exception as error:
        from nightcast.flows.failures import describe_failure

        if {"-v", "--verbose"} & set(sys.argv) and not isinstance(error, NightcastError):
            click.echo(redact(traceback.format_exc()), err=True)
        click.echo(f"Error: {describe_failure(error)}", err=True)
        sys.exit(getattr(error, "exit_status", 1))
