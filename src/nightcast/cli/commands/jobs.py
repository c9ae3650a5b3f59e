"""`nightcast jobs`."""

import click


@click.command("jobs")
def command() -> None:
    """List the bundled jobs."""
    from nightcast.config.load import bundled_jobs, load_job

    paths = bundled_jobs()
    width = max(map(len, paths))
    for name in sorted(paths):
        click.echo(f"{name:{width}}  {load_job(paths[name]).description}")
    folder = paths[min(paths)].parent
    click.echo(f"\nRun one with `nightcast run NAME`. Their files are in {folder}.", err=True)
