import sys
from pathlib import Path

import click

from nightcast.cli import options


def _pairs(_context: click.Context, _option: object, texts: tuple[str, ...]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals or name in pairs:
            raise click.BadParameter(f"{text!r} is not like price=0.9, once for each column.")
        pairs[name] = value
    return pairs


@click.command("predict")
@options.job
@click.argument("file", required=False, type=click.Path(path_type=Path))
@options.as_of
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Save as CSV.")
@click.option(
    "--scale",
    multiple=True,
    callback=_pairs,
    metavar="COLUMN=FACTOR",
    help="A scenario: multiply a known column over the horizon.",
)
@click.option(
    "--set",
    "set_",
    multiple=True,
    callback=_pairs,
    metavar="COLUMN=VALUE",
    help="A scenario: give a known column this number or label.",
)
def command(
    job: str,
    file: Path | None,
    as_of: str | None,
    out: Path | None,
    scale: dict[str, str],
    set_: dict[str, str],
) -> None:
    """Print the champion's predictions, without retraining.

    They start from the job's data as it is now, or with FILE from the champion's own data and
    FILE's rows: newer history and future rows, or the rows of a table. A scenario adds the column
    `baseline`.
    """
    from nightcast.champion import predict
    from nightcast.cli.terminal import show_progress
    from nightcast.files import print_csv, write_csv

    show_progress()
    predictions = predict(job, file, as_of=as_of, scale=scale, set=set_)
    if out:
        write_csv(predictions, out)
    else:
        print_csv(predictions, sys.stdout)
