import click


@click.command("schema")
@click.option("--markdown", is_flag=True, help="Print the reference of keys instead.")
def command(markdown: bool) -> None:
    """Print the JSON Schema of job files, for completion in an editor."""
    from nightcast.config.reference import reference_text, schema_text

    click.echo(reference_text() if markdown else schema_text(), nl=False)
