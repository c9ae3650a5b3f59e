"""Arguments and options that several commands share."""

import click


def _names(_context: click.Context, _option: click.Parameter, text: str | None) -> list[str]:
    return [name.strip() for name in (text or "").split(",") if name.strip()]


job = click.argument("job", default="bikes")
models = click.option("--models", callback=_names, metavar="A,B", help="Only these models.")
as_of = click.option("--as-of", metavar="TIME", help="Hide all that was unknown at TIME.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
verbose = click.option("-v", "--verbose", is_flag=True, help="Show Prefect's and MLflow's logs.")
