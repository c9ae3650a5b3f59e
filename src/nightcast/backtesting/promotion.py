"""Who is champion after tonight's backtest, and why."""

from dataclasses import dataclass

from nightcast.backtesting.leaderboard import Leaderboard, Result
from nightcast.backtesting.significance import compare
from nightcast.config.model import ModelSpec


@dataclass(frozen=True, eq=False)
class Decision:
    winner: Result | None
    """To be refitted and promoted. None leaves the registry as it is."""
    reason: str
    forced: bool = False
    """The champion did not lose, but failed."""


def with_champion(
    specs: tuple[ModelSpec, ...], champion: ModelSpec | None
) -> tuple[ModelSpec, ...]:
    """The champion's recipe competes even when the job no longer lists it."""
    if champion is None or any(spec.key == champion.key for spec in specs):
        return specs
    name = champion.name
    while any(spec.name == name for spec in specs):
        name += "-champion"
    return (*specs, champion.model_copy(update={"name": name}))


def result_of(leaderboard: Leaderboard, champion: ModelSpec | None) -> Result | None:
    recipe = champion.key if champion else None
    return next((r for r in leaderboard.contenders if r.spec.key == recipe), None)


def decide(
    leaderboard: Leaderboard,
    champion: ModelSpec | None,
    *,
    held: bool = False,
    trusted: bool = True,
) -> Decision:
    eligible, standing = leaderboard.contenders, result_of(leaderboard, champion)
    if champion and not trusted:
        return Decision(None, f"{champion.name} stays, because tonight's data was refused.")
    if champion and held:
        return Decision(None, f"{champion.name} is held by a rollback until it is released.")
    if not eligible:
        return Decision(None, "Nothing is promoted: no model has an honest out-of-sample score.")
    best, metric = eligible[0], leaderboard.metric.upper()
    if champion is None:
        return Decision(best, f"{best.name} is the first champion, with the best {metric}.")
    if standing is None:
        return Decision(
            best, f"{best.name} takes over, because {champion.name} no longer runs.", True
        )
    if standing is best:
        return Decision(best, f"{best.name} stays: it still has the best {metric}.")
    ahead = eligible[: eligible.index(standing)]
    tests = [(rival, compare(leaderboard, rival.name, standing.name)) for rival in ahead]
    rival, test = next((pair for pair in tests if pair[1].significant), tests[0])
    lead = f"{test.gain:.1%} less error (paired test, p = {test.p_value:.2g})"
    if test.significant:
        return Decision(rival, f"{rival.name} takes over from {standing.name}, with {lead}.")
    return Decision(
        standing, f"{standing.name} stays: {rival.name} has {lead}, which may be noise."
    )
