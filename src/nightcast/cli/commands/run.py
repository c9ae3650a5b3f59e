import click

from nightcast.cli import options


@click.command("run")
@options.job
@options.as_of
@options.models
@click.option("--fresh", is_flag=True, help="Reuse nothing from earlier nights' backtests.")
@click.option("--accept-data", is_flag=True, help="Trust the data although the gate objects.")
@options.verbose
def command(
    job: str, as_of: str | None, models: list[str], fresh: bool, accept_data: bool, verbose: bool
) -> None:
    """Rank the models, promote the winner and publish its forecast."""
    from nightcast.cli.terminal import print_leaderboard, shortened, show_progress

    show_progress(verbose)

    from nightcast.backtesting.records import records
    from nightcast.flows.launch import run
    from nightcast.workspace import Workspace

    night = run(job, as_of=as_of, models=models, fresh=fresh, accept_data=accept_data)
    board = night.leaderboard
    print_leaderboard(board.job, board.metric, records(board), night.champion)
    click.echo(f"\nChampion  {night.reason}" + (f" Version {night.version}." * bool(night.version)))
    for alert in night.alerts:
        click.echo(f"Alert     {alert.message}")
    folder = Workspace.current().forecasts(board.job)
    files = ["as-of.csv"] if night.looked_back else ["latest.csv", *board.exports()]
    for name in files[night.forecast is None :]:
        click.echo(f"Forecast  {shortened(folder / name)}")
    if night.report:
        hint = f"`nightcast up {job}` serves MLflow and Prefect"
        click.echo(f"Report    {shortened(night.report)}\nBrowse    {night.mlflow_url or hint}")
