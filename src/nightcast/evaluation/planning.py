"""Choose the plan that fits the job and its data."""

from nightcast.config.entry import Entry
from nightcast.config.job import Job
from nightcast.data.panel import Panel
from nightcast.data.table import Table
from nightcast.evaluation.plan import Plan
from nightcast.evaluation.rolling import RollingPlan
from nightcast.evaluation.splits import SplitPlan
from nightcast.features.basis import Basis


def make_plan(job: Job, entries: tuple[Entry, ...], data: Panel | Table) -> Plan:
    """Builds the features that all models share. Raises `InputError` on too little data."""
    if isinstance(data, Table):
        return SplitPlan(job, entries, data)
    return RollingPlan(job, entries, Basis.of(data, job.data.country))
