import json

import click

from nightcast.cli import options
from nightcast.errors import InputError


@click.command("leaderboard")
@options.job
@options.as_json
def command(job: str, as_json: bool) -> None:
    """Show the latest ranking."""
    from nightcast.cli.terminal import print_leaderboard
    from nightcast.config.load import job_name
    from nightcast.workspace import Workspace
    from nightcast.workspace.commit import recover_if_idle
    from nightcast.workspace.records import JobRecords

    workspace, name = Workspace.current(), job_name(job)
    recover_if_idle(records := JobRecords(workspace, name))
    board = records.read("leaderboard")
    if not board:
        raise InputError(f"{name} has not run in {workspace.root}. `nightcast run` runs it.")
    champion = records.last_result().champion
    if as_json:
        click.echo(json.dumps(board | {"champion": champion}, indent=2))
    else:
        print_leaderboard(f"{name} at {board['night']}", board["metric"], board["models"], champion)
