import click

from nightcast.cli import options


@click.command("prune")
@options.job
@click.option(
    "--keep-days",
    type=click.FloatRange(0),
    default=90,
    show_default=True,
    metavar="DAYS",
    help="Keep all that is younger.",
)
@click.option("--yes", is_flag=True, help="Do not ask first.")
def command(job: str, keep_days: float, yes: bool) -> None:
    """Delete old MLflow runs, versions and reports. Forecasts are kept."""
    from nightcast.cli.terminal import show_progress

    show_progress()

    from nightcast.config.load import job_name
    from nightcast.tracking.database import back_up
    from nightcast.tracking.prune import find_prunable, prune
    from nightcast.workspace import Workspace

    workspace, name = Workspace.current(), job_name(job)
    confirmed = None
    if not yes:
        with workspace.job_lock(name):
            confirmed = find_prunable(workspace, name, keep_days)
        click.confirm(f"Delete {confirmed}?", abort=True, err=True)
    with workspace.job_lock(name):
        found = find_prunable(workspace, name, keep_days)
        found &= confirmed or found  # A run or a rollback may have happened during the question.
        prune(workspace, name, found)
        back_up(workspace)
    click.echo(f"Deleted {found}.")
