"""The report as one HTML page that needs nothing else."""

import logging
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from nightcast.config.variables import redact
from nightcast.report import style
from nightcast.report.data import ReportData
from nightcast.report.outline import FIRST_SCREEN, Slot, sections_of
from nightcast.report.packing import pack, packed_library

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Block:
    slot: Slot
    html: Markup


def render(report: ReportData) -> str:
    """A figure that fails leaves a note in its place."""
    templates = Environment(
        loader=PackageLoader("nightcast.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["pack"] = pack

    def blocks(slots: tuple[Slot, ...]) -> list[Block]:
        filled = (Block(slot, Markup(_fill(slot, report, templates))) for slot in slots)
        return [block for block in filled if block.html]

    sections = {
        title: shown for title, slots in sections_of(report).items() if (shown := blocks(slots))
    }
    return templates.get_template("page.html").render(
        report=report,
        job=report.job,
        first_screen=blocks(FIRST_SCREEN),
        sections=sections,
        library=packed_library(),
        look=style.TEMPLATE,
    )


def _fill(slot: Slot, report: ReportData, templates: Environment) -> str:
    try:
        figure = slot.draw(report)
        if figure is None:
            return ""
        template = templates.get_template(figure.template or "figure.html")
        return template.render(figure.context, figure=figure, title=slot.title)
    except Exception as error:
        cause = redact(f"{type(error).__name__}: {error}")
        _log.warning("The report has a note in place of “%s”. %s", slot.title, cause)
        return templates.get_template("failed.html").render(title=slot.title, cause=cause)
