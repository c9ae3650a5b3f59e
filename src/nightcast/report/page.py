"""The report as one HTML page that needs nothing else."""

import logging
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from nightcast.config.variables import redact
from nightcast.memory import release_memory
from nightcast.report.data import ReportData
from nightcast.report.figure import Figure
from nightcast.report.outline import ALERTS, CARDS, Slot, outline_of
from nightcast.report.packing import pack
from nightcast.report.wording import plural

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Block:
    slot: Slot
    html: Markup
    """As the page opens."""
    data: str = ""
    """Packed: for each selection, or else once, the block's HTML and its sets of charts."""


def render(report: ReportData) -> str:
    """A figure that fails leaves a note in its place."""
    templates = Environment(
        loader=PackageLoader("nightcast.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {"pack": pack, "plural": plural}

    def blocks(slots: tuple[Slot, ...]) -> list[Block]:
        return [block for slot in slots if (block := _fill(slot, report, templates))]

    first_screen, sections = outline_of(report)
    return templates.get_template("page.html").render(
        report=report,
        job=report.job,
        alerts=blocks(ALERTS),
        first_screen=blocks(first_screen),
        cards=blocks(CARDS),
        sections={title: shown for title, slots in sections.items() if (shown := blocks(slots))},
    )


def figures_of(slot: Slot, report: ReportData) -> list[Figure]:
    drawn = slot.draw(report)
    return [drawn] if isinstance(drawn, Figure) else list(drawn or ())


def _fill(slot: Slot, report: ReportData, templates: Environment) -> Block | None:
    if report.leaderboard.sample:  # A large job's figures each free much.
        release_memory()
    try:
        views = []
        for figure in figures_of(slot, report):
            html = templates.get_template(figure.template).render(
                figure.context, figure=figure, title=slot.title
            )
            charts = list(figure.picker.choices.values()) if figure.picker else [figure.charts]
            views.append({"html": html, "charts": charts})
        if not views:
            return None
        first = Markup(views[0].pop("html") if len(views) == 1 else views[0]["html"])
        return Block(slot, first, pack(views) if views[1:] or views[0]["charts"][0] else "")
    except Exception as error:
        cause = redact(f"{type(error).__name__}: {error}")
        _log.warning("The report has a note in place of “%s”. %s", slot.title, cause)
        note = templates.get_template("failed.html").render(title=slot.title, cause=cause)
        return Block(slot, Markup(note))
