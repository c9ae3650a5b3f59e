"""Decisions about a whole source, such as its frequency, when it is read in buckets of series.

A bucket decides from its own evidence and reads on. The evidence of all is then put together, and
a bucket that decided otherwise is read again. Buckets seldom differ, so most are read once.
"""

import re
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar, cast

from nightcast.errors import InputError

Evidence = TypeVar("Evidence")
Decided = TypeVar("Decided")
Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Vote:
    key: str
    evidence: Any
    decide: Callable[[list[Any]], Any]
    decision: Any
    """The one that the bucket acted on. It may be an `InputError`."""


@dataclass(frozen=True, eq=False)
class Consensus:
    buckets: int = 1
    settled: Mapping[str, Any] = field(default_factory=dict)
    """The decisions of the last round."""
    votes: list[Vote] = field(default_factory=list)
    prefix: str = ""

    def about(self, source: str) -> "Consensus":
        """For another source in the same buckets, whose decisions are its own."""
        return replace(self, prefix=f"{source}: ")

    def settle(
        self, key: str, evidence: Evidence, decide: Callable[[list[Evidence]], Decided]
    ) -> Decided:
        """What `decide` makes of every bucket's evidence. It may raise an `InputError`.

        Evidence and `decide` are sent between processes, so they must be small. `decide` must be
        repeatable, and its results comparable with `==`.
        """
        key = self.prefix + key
        decision = self.settled[key] if key in self.settled else attempt(decide, [evidence])
        self.votes.append(Vote(key, evidence, decide, decision))
        if isinstance(decision, InputError):
            raise decision
        return cast(Decided, decision)


@dataclass(frozen=True, eq=False)
class Outcome(Generic[Result]):
    """Of reading one bucket."""

    consensus: Consensus
    result: Result | InputError

    @classmethod
    def of(cls, read: Callable[[Consensus], Result], consensus: Consensus) -> "Outcome[Result]":
        return cls(consensus, attempt(read, consensus))


def read_until_agreed(
    read: Callable[[list[int], Mapping[str, Any]], Iterable[Outcome[Result]]], buckets: int
) -> list[Result]:
    """`read` gets the numbers of some buckets, and the decisions so far.

    Evidence depends only on earlier decisions, so each round settles at least one more for good.
    """
    outcomes: dict[int, Outcome[Result]] = {}
    pending, settled = list(range(buckets)), dict[str, Any]()
    while pending:
        outcomes |= zip(pending, read(pending, settled), strict=True)
        settled = _decisions([outcome.consensus for outcome in outcomes.values()])
        pending = [
            number
            for number, outcome in outcomes.items()
            if not all(_same(v.decision, settled[v.key]) for v in outcome.consensus.votes)
        ]
    # The earliest failure may have caused the others, as its bucket gave no evidence after it.
    for outcome in sorted(outcomes.values(), key=lambda outcome: len(outcome.consensus.votes)):
        if isinstance(error := outcome.result, InputError):
            raise with_counts_as_minimum(error) if buckets > 1 else error
    return [cast(Result, outcome.result) for outcome in outcomes.values()]


def _decisions(buckets: Sequence[Consensus]) -> dict[str, Any]:
    votes: dict[str, list[Vote]] = {}
    for consensus in buckets:
        for vote in consensus.votes:
            votes.setdefault(vote.key, []).append(vote)
    is_first_round = not any(consensus.settled for consensus in buckets)
    return {
        key: first.decision
        if is_first_round and not others
        else attempt(first.decide, [vote.evidence for vote in (first, *others)])
        for key, (first, *others) in votes.items()
    }


def attempt(function: Callable[[Any], Result], argument: Any) -> Result | InputError:
    """Bad input as a value, which a Dask worker passes on without logging a traceback."""
    try:
        return function(argument)
    except InputError as error:
        traceback.clear_frames(error.__traceback__)  # They would keep the bucket's rows in memory.
        return error


def _same(first: Any, second: Any) -> bool:
    if isinstance(first, InputError) or isinstance(second, InputError):
        return repr(first) == repr(second)
    return bool(first == second)


def with_counts_as_minimum(error: InputError) -> InputError:
    """A message counts the bad rows of one bucket only."""
    error.args = (re.sub(r"\((?=[\d,]+ (such|in all))", "(at least ", str(error)),)
    return error
