import click

from nightcast.cli import options
from nightcast.errors import REFUSED


@click.command("run")
@options.job
@options.as_of
@options.models
@click.option("--fresh", is_flag=True, help="Reuse nothing from earlier nights' backtests.")
@click.option("--accept-data", is_flag=True, help="Use the data although the gate refuses it.")
@options.verbose
def command(
    job: str, as_of: str | None, models: list[str], fresh: bool, accept_data: bool, verbose: bool
) -> None:
    """Rank the models, promote the winner and publish its forecast."""
    from nightcast.cli.terminal import print_leaderboard, shortened, show_progress

    show_progress(verbose)

    from nightcast.flows.launch import run

    result = run(job, as_of=as_of, models=models, fresh=fresh, accept_data=accept_data)
    board = result.leaderboard
    assert board
    print_leaderboard(board.job, board.metric, board.records(), result.champion)
    version = f" Version {result.version}." if result.version else ""
    click.echo(f"\nChampion  {result.reason}{version}")
    for alert in result.alerts:
        click.echo(f"Alert     {alert}")
    for file in filter(None, [result.forecast_file, *result.exports]):
        click.echo(f"Forecast  {shortened(file)}")
    if result.report:
        hint = f"`nightcast up {job}` serves MLflow and Prefect"
        click.echo(f"Report    {shortened(result.report)}\nBrowse    {result.mlflow_url or hint}")
    if result.outcome == "refused":
        instead = "Published a forecast from the last good data."
        click.echo(f"Error: The data was refused. {instead * bool(result.forecast_file)}", err=True)
        raise SystemExit(REFUSED)
