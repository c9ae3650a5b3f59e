from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Any

import click

from nightcast.cli import options
from nightcast.cli.duration import duration
from nightcast.errors import InputError

_PORT = click.IntRange(1, 65535)


@click.command("up")
@click.argument("jobs", nargs=-1, metavar="[JOB]...")
@click.option("--prefect-port", type=_PORT, default=4200, show_default=True)
@click.option("--mlflow-port", type=_PORT, default=5000, show_default=True)
@click.option(
    "--late-after",
    type=duration,
    default="2h",
    show_default=True,
    help="Notify when a night has not finished this long after its scheduled time.",
)
@options.verbose
def command(
    jobs: tuple[str, ...], prefect_port: int, mlflow_port: int, late_after: timedelta, verbose: bool
) -> None:
    """Serve the Prefect dashboard, the MLflow UI and the schedules."""
    from nightcast.cli.terminal import shortened, show_progress

    show_progress(verbose)

    from nightcast.config.load import find_job, load_job
    from nightcast.servers.endpoints import Dashboards, mlflow_ui, password_file, prefect_ui
    from nightcast.servers.schedule import ScheduleRecord, check_schedule
    from nightcast.servers.supervisor import serve
    from nightcast.workspace import Workspace
    from nightcast.workspace.records import JobRecords

    workspace = Workspace.current()
    loaded = {path: load_job(path) for path in map(find_job, jobs or ["bikes"])}
    if len({job.name for job in loaded.values()}) < len(loaded):
        raise InputError("Two of these jobs have the same `name`. Give each its own.")
    _map_in_another_process(check_schedule, [job for job in loaded.values() if job.schedule])
    boards: dict[str, str] = {}

    def open_experiments() -> str:
        names = [job.name for job in loaded.values()]
        boards.update(zip(names, _map_in_another_process(_leaderboard_path, names), strict=True))
        return boards[names[0]]

    def print_links() -> None:
        click.echo(f"Prefect   {prefect_ui(workspace)}/deployments")
        for job in loaded.values():
            click.echo(f"MLflow    {mlflow_ui(workspace)}{boards[job.name]}")
            schedule = ScheduleRecord.read(JobRecords(workspace, job.name))
            click.echo(f"          {job.name} {schedule}")
        if (own := Dashboards.running(workspace)) and (own.prefect or own.mlflow):
            click.echo(f"Password  {shortened(password_file(workspace))} holds user:password.")
            click.echo("          Prefect asks for the whole line, MLflow for its two parts.")
        click.echo("Running until stopped with Ctrl-C.", err=True)

    click.echo("Starting Prefect and MLflow", err=True)
    ports = prefect_port, mlflow_port
    serve(workspace, list(loaded), ports, late_after, open_experiments, print_links)


def _map_in_another_process(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """So that this process does not hold Prefect and MLflow in memory for a year."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return list(pool.map(function, items))


def _leaderboard_path(job: str) -> str:
    from nightcast.tracking.experiment import Experiment
    from nightcast.workspace import Workspace

    experiment = Experiment(Workspace.current(), job)
    experiment.ensure_leaderboard()
    return experiment.leaderboard_path()
