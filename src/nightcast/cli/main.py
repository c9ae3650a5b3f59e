"""The entry point. Results go to stdout; progress and errors go to stderr."""

import atexit
import gc
import importlib
import pkgutil
import sys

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
    try:
        cli(prog_name="nightcast")
    except (NightcastError, OSError) as error:
        click.echo(f"Error: {redact(str(error))}", err=True)
        sys.exit(getattr(error, "exit_status", 1))
