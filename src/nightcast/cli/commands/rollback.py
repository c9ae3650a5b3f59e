import click

from nightcast.cli import options


@click.command("rollback")
@options.job
@click.option("--to", type=click.IntRange(1), metavar="VERSION", help="Default: the one before.")
@click.option("--release", is_flag=True, help="End the hold, so that retrains promote again.")
def command(job: str, to: int | None, release: bool) -> None:
    """Return to an earlier champion, and hold it until released."""
    from nightcast.cli.terminal import show_progress

    show_progress()

    from nightcast import champion
    from nightcast.workspace import Workspace

    if release and to:
        raise click.UsageError("--release and --to cannot be combined.")
    if release:
        version = champion.release(Workspace.current(), job)
        click.echo(f"Version {version.number} is not held: the next retrain may replace it.")
    else:
        version = champion.roll_back(Workspace.current(), job, to)
        click.echo(
            f"The champion is version {version.number} ({version.spec.name}), "
            f"held until `nightcast rollback {job} --release`."
        )
