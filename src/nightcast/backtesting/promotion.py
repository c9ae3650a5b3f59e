"""Whether to keep the champion or promote a challenger, and why."""

from dataclasses import dataclass

from nightcast.backtesting.result import BacktestResult, ModelResult
from nightcast.backtesting.significance import compare
from nightcast.config.model import ModelSpec


@dataclass(frozen=True, eq=False)
class Decision:
    winner: ModelResult | None
    """To be refitted and promoted. None leaves the registry as it is."""
    reason: str
    forced: bool = False
    """The champion did not lose, but failed."""
    incumbent: ModelResult | None = None
    """The champion's own result, where it stays without a refit."""


def with_champion(
    specs: tuple[ModelSpec, ...], champion: ModelSpec | None
) -> tuple[ModelSpec, ...]:
    """The champion competes even when the job no longer lists it."""
    if champion is None or any(spec.key == champion.key for spec in specs):
        return specs
    name = champion.name
    while any(spec.name == name for spec in specs):
        name += "-champion"
    return (*specs, champion.model_copy(update={"name": name}))


def result_of(leaderboard: BacktestResult, champion: ModelSpec | None) -> ModelResult | None:
    key = champion.key if champion else None
    return next((r for r in leaderboard.promotable if r.spec.key == key), None)


def finalists(sample: BacktestResult, champion: ModelSpec | None) -> list[ModelResult]:
    """The best model, the next one unless it is clearly worse or the same, and the champion."""
    if not (eligible := sample.promotable):
        return []
    best = eligible[0]
    rival = next((result for result in eligible if result.metrics != best.metrics), None)
    if rival and compare(sample, best.name, rival.name).significant:
        rival = None
    return list(dict.fromkeys(filter(None, [best, rival, result_of(sample, champion)])))


def decide(
    leaderboard: BacktestResult,
    champion: ModelSpec | None,
    *,
    held: bool = False,
    refused: bool = False,
) -> Decision:
    eligible, incumbent = leaderboard.promotable, result_of(leaderboard, champion)
    if champion and refused:
        reason = f"{champion.name} stays, because tonight's data could not be used."
        return Decision(None, reason, incumbent=incumbent)
    if champion and held:
        reason = f"{champion.name} is held by a rollback until it is released."
        return Decision(None, reason, incumbent=incumbent)
    if not eligible:
        return Decision(None, "Nothing is promoted: no model has an out-of-sample score.")
    best, metric = eligible[0], leaderboard.metric.upper()
    if champion is None:
        return Decision(best, f"{best.name} is the first champion, with the best {metric}.")
    if incumbent is None:
        return Decision(
            best, f"{best.name} takes over, because {champion.name} no longer runs.", True
        )
    if incumbent is best:
        return Decision(best, f"{best.name} stays: it still has the best {metric}.")
    ahead = eligible[: eligible.index(incumbent)]
    tests = [
        (challenger, compare(leaderboard, challenger.name, incumbent.name)) for challenger in ahead
    ]
    challenger, test = next((pair for pair in tests if pair[1].significant), tests[0])
    lead = f"{test.gain:.1%} less error (paired test, p = {test.p_value:.2g})"
    if test.significant:
        return Decision(
            challenger, f"{challenger.name} takes over from {incumbent.name}, with {lead}."
        )
    return Decision(
        incumbent, f"{incumbent.name} stays: {challenger.name} has {lead}, which may be noise."
    )
