import sys
from pathlib import Path

import click

from nightcast.cli import options


@click.command("predict")
@options.job
@click.argument("file", required=False, type=click.Path(path_type=Path))
@options.as_of
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Save as CSV.")
def command(job: str, file: Path | None, as_of: str | None, out: Path | None) -> None:
    """Print the champion's predictions, without retraining.

    They start from the job's data as it is now, or with FILE from the champion's own data and
    FILE's rows: newer history and future rows, or the rows of a table.
    """
    from nightcast.champion import predict
    from nightcast.cli.terminal import show_progress
    from nightcast.files import print_csv, write_csv

    show_progress()
    predictions = predict(job, file, as_of=as_of)
    if out:
        write_csv(predictions, out)
    else:
        print_csv(predictions, sys.stdout)
