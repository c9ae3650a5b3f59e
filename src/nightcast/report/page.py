"""The report as one HTML page that needs nothing else."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from nightcast.report.morning import Morning


def render(morning: Morning) -> str:
    templates = Environment(
        loader=PackageLoader("nightcast.report"), autoescape=True, undefined=StrictUndefined
    )
    return templates.get_template("page.html").render(morning=morning)
