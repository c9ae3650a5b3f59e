"""Work done before a flow starts, which its tasks then need not repeat.

A command checks the job and data before any server starts, and trains while the server does.
Tables cannot be flow parameters, so the results travel in a context variable.
"""

from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING

from nightcast.config.job import Job

if TYPE_CHECKING:
    from nightcast.store.intake import Intake
    from nightcast.store.workload import Workload


@dataclass(eq=False)
class Handover:
    job: Job | None = None
    intake: "Intake | None" = None
    workload: "Workload | None" = None


handover: ContextVar[Handover | None] = ContextVar("handover", default=None)


def handed_over() -> Handover:
    return handover.get() or Handover()
