import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nightcast.errors import InputError

if TYPE_CHECKING:
    from nightcast.data.panel import Panel

_FEWEST_ORIGINS = 2


@click.command("init")
@click.argument("source", metavar="FILE")
@click.option(
    "--target", multiple=True, metavar="C", help="The column to forecast. Repeat for several."
)
@click.option(
    "--time", multiple=True, metavar="C", help="The time column. Repeat for date and hour."
)
@click.option("--series", multiple=True, metavar="C", help="The column that tells series apart.")
@click.option("--static", multiple=True, metavar="C", help="A column with one value per series.")
@click.option("--unpivot", is_flag=True, help="The dates are column headers.")
@click.option("--horizon", type=click.IntRange(1), metavar="N", help="Steps to forecast.")
@click.option("--table", is_flag=True, help="Ignore time: write a plain regression job.")
@click.option("--future", metavar="FILE", help="A file of the known columns for the horizon.")
@click.option("--timezone", metavar="ZONE", help="Such as America/New_York.")
@click.option("--country", metavar="CODE", help="Whose public holidays apply, such as US.")
@click.option("--frequency", metavar="STEP", help="Such as 15min, h, D, W or MS.")
@click.option(
    "--aggregate", metavar="HOW", help="Combine rows: sum, mean, count, min, max or last."
)
@click.option("--date-format", metavar="FORMAT", help="Such as %d/%m/%Y.")
@click.option("--year-end", metavar="END", help="Of fiscal labels: JUN, or SAT-nearest-JAN.")
@click.option("--decimal", metavar="MARK", help="The decimal mark: . or ,")
@click.option("--delimiter", metavar="CHARACTER", help="The character between cells.")
@click.option("--encoding", metavar="NAME", help="Such as cp1250.")
@click.option("--sheet", metavar="NAME", help="One sheet of a workbook.")
@click.option("--member", metavar="NAME", help="One file of a zip archive.")
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), default="job.yaml", show_default=True
)
@click.option("--force", is_flag=True, help="Replace an existing job file.")
def command(out: Path, force: bool, horizon: int | None, table: bool, **hints: Any) -> None:
    """Write a commented job file for a data file, folder, glob or URL."""
    from nightcast.data.drafting.infer import infer_job
    from nightcast.data.drafting.jobfile import job_file
    from nightcast.data.panel import Panel
    from nightcast.files import write_text

    if out.exists() and not force:
        raise InputError(f"{out} exists. Pass --force to replace it, or --out for another name.")
    if table and hints["unpivot"]:
        raise InputError("--unpivot reads the header as times, and --table ignores time. Pass one.")
    found = infer_job({key: value for key, value in hints.items() if value}, horizon, table)
    data, sections = found.preview, {}
    if isinstance(data, Panel):
        sections = _fitting_backtest(data, hints["country"], may_shorten=horizon is None)
    text = job_file(found, out.parent, sections)
    write_text(out, text)
    click.echo(text, nl=False)
    click.echo(f"\nWrote {out}. Next: nightcast run {shlex.quote(str(out))}", err=True)


def _fitting_backtest(
    panel: "Panel", country: str | None, may_shorten: bool
) -> dict[str, dict[str, int]]:
    """The horizon is halved until the history holds more than one origin."""
    from nightcast.backtesting.origins import Origins
    from nightcast.config.backtest import Backtest
    from nightcast.features.context import FeatureContext

    panel = replace(panel, known={}, observed={}, parts=())
    while True:
        is_last_try = not may_shorten or panel.horizon == 1
        try:
            origins = Origins.of(FeatureContext.of(panel, country), Backtest())
            if is_last_try or len(origins.scored) >= _FEWEST_ORIGINS:
                backtest = {"origins": len(origins.scored), "refit_every": origins.refit_every}
                return {"forecast": {"horizon": panel.horizon}, "backtest": backtest}
        except InputError:
            if is_last_try:
                raise
        panel = replace(panel, times=panel.times[:, : panel.end + panel.horizon // 2])
