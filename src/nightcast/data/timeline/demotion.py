"""Known columns that have no values for the horizon, or new labels in it."""

from collections.abc import Collection, Mapping

import numpy as np

from nightcast.data.known import absent_columns, as_observed, describe_missing, missing_known
from nightcast.data.panel import Panel
from nightcast.data.timeline.filling import FirstSeen
from nightcast.io.read_log import ReadLog


def demote(
    panel: Panel, has_horizon_rows: bool, usually_blank: Collection[str] | None, log: ReadLog
) -> tuple[Panel, tuple[str, ...]]:
    """Known columns with no value in the horizon become observed. Returns their names too."""
    absent = absent_columns(panel, has_horizon_rows, usually_blank)
    log.name(
        "Known columns without values for the horizon, treated as observed in this run",
        list(absent),
        "Add rows with a blank target for the horizon, or name a file of them as `data.future`.",
    )
    panel = as_observed(panel, absent)
    incomplete = np.any([*missing_known(panel, usually_blank).values()], axis=0)
    detail = " ".join(describe_missing(panel, usually_blank))
    log.count("Steps of the horizon that lack a known value", incomplete.sum(), detail)
    return panel, absent


def note_new_labels(panel: Panel, labels: Mapping[str, FirstSeen], log: ReadLog) -> None:
    for name in panel.known:
        log.name(
            f"Values of {name!r} first seen in the horizon",
            [
                label
                for label, (step, _) in labels.get(name, {}).items()
                if 0 <= step < panel.horizon
            ],
            "Models have not learned their effect.",
        )
