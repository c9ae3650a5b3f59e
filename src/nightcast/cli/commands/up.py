import click

from nightcast.cli import options
from nightcast.errors import InputError

_PORT = click.IntRange(1, 65535)


@click.command("up")
@click.argument("jobs", nargs=-1, metavar="[JOB]...")
@click.option("--prefect-port", type=_PORT, default=4200, show_default=True)
@click.option("--mlflow-port", type=_PORT, default=5000, show_default=True)
@options.verbose
def command(jobs: tuple[str, ...], prefect_port: int, mlflow_port: int, verbose: bool) -> None:
    """Serve the Prefect dashboard, the MLflow UI and the schedules."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    from nightcast.cli.terminal import shortened, show_progress

    show_progress(verbose)

    from nightcast.config.load import find_job, load_job
    from nightcast.servers.endpoints import external_prefect, mlflow_ui, password_file, prefect_ui
    from nightcast.servers.supervisor import serve
    from nightcast.workspace import Workspace

    workspace = Workspace.current()
    loaded = {path: load_job(path) for path in map(find_job, jobs or ["bikes"])}
    if len({job.name for job in loaded.values()}) < len(loaded):
        raise InputError("Two of these jobs have the same `name`. Give each its own.")
    boards: dict[str, str] = {}

    def open_experiments() -> None:
        # In a process of its own, so that this one does not hold MLflow in memory for a year.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            for job in loaded.values():
                boards[job.name] = pool.submit(_leaderboard_path, job.name).result()

    def print_links() -> None:
        click.echo(f"Prefect   {prefect_ui(workspace)}/deployments")
        if not external_prefect():
            click.echo(f"          password: the line in {shortened(password_file(workspace))}")
        for job in loaded.values():
            click.echo(f"MLflow    {mlflow_ui(workspace)}{boards[job.name]}")
            when = f"retrains at {job.schedule}" if job.schedule else "has no schedule"
            click.echo(f"          {job.name} {when}")
        click.echo("Running until stopped with Ctrl-C.", err=True)

    click.echo("Starting Prefect and MLflow", err=True)
    serve(workspace, list(loaded), (prefect_port, mlflow_port), open_experiments, print_links)


def _leaderboard_path(job: str) -> str:
    from nightcast.tracking.experiment import Experiment
    from nightcast.workspace import Workspace

    return Experiment(Workspace.current(), job).leaderboard_path
