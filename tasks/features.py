"""Build what all models share: lag look-ups, the calendar, and the origins to score."""

from nightcast.backtesting.plan import Plan
from nightcast.store.intake import Intake
from nightcast.store.workload import plan_night
from nightcast.tasks.handover import handed_over
from nightcast.tasks.stage import stage


@stage
def build_features(intake: Intake, models: tuple[str, ...]) -> Plan:
    workload = handed_over().workload
    return workload.plan if workload else plan_night(intake, models)
