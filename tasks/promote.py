"""Decide who is champion, refit it on all data, and move the registry's alias."""

import logging
from dataclasses import dataclass

from nightcast.backtesting.leaderboard import Leaderboard
from nightcast.backtesting.promotion import Decision, decide, result_of
from nightcast.data.fingerprint import fingerprint
from nightcast.monitoring.champion import Champion
from nightcast.store.intake import Intake
from nightcast.store.journal import Journal
from nightcast.store.manifest import Manifest
from nightcast.tasks.stage import stage
from nightcast.tasks.track import Tracked
from nightcast.tracking.registry import Registry, Version
from nightcast.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Reign:
    """Who forecasts tonight. Without a `version` nobody does."""

    reason: str
    version: Version | None = None
    champion: Champion | None = None
    name: str | None = None
    """Its name on tonight's leaderboard."""
    backtest_mae: float | None = None
    forced: bool = False


@stage
def choose(intake: Intake, leaderboard: Leaderboard) -> Decision:
    version = intake.champion
    standing, held = (version.spec, version.held) if version else (None, False)
    return decide(leaderboard, standing, held=held, trusted=not intake.refused)


@stage
def refit(intake: Intake, decision: Decision) -> Champion | None:
    """None without a winner, or where the same data, job and code have stored it already."""
    if (winner := decision.winner) is None:
        return None
    made_from = Manifest.of(intake.job, winner.spec, fingerprint(intake.data))
    if intake.champion and intake.champion.manifest == made_from:
        return None
    log.info("Refitting %s on all data", winner.name)
    return Champion.fit(intake.job, winner, intake.data)


@stage
def promote(
    intake: Intake,
    leaderboard: Leaderboard,
    decision: Decision,
    champion: Champion | None,
    tracked: Tracked,
) -> Reign:
    version = intake.champion
    if champion:
        registry = Registry(Workspace.current(), intake.job.name)
        version = registry.promote(champion, tracked.runs[champion.spec.name], decision.reason)
    elif version:
        champion = version.load()
    else:
        return Reign(decision.reason)
    result = result_of(leaderboard, champion.spec)
    name, mae = (result.name, result.metrics["mae"]) if result else (None, None)
    return Reign(decision.reason, version, champion, name, mae, decision.forced)


@stage
def load_champion(intake: Intake) -> Reign:
    status = Journal(Workspace.current(), intake.job.name).read("status")
    version = Registry(Workspace.current(), intake.job.name).require_champion()
    return Reign(
        status.get("reason", version.reason),
        version,
        version.load(),
        version.spec.name,
        status.get("backtest_mae"),
    )
