"""A leaderboard as plain values, for JSON, the terminal and Prefect."""

from typing import Any

from nightcast.backtesting.leaderboard import Leaderboard


def records(leaderboard: Leaderboard) -> list[dict[str, Any]]:
    return [
        {
            "rank": rank,
            "model": result.name,
            **result.metrics,
            **result.timings,
            "method": result.method.description,
            "optimistic": result.method.optimistic,
            "error": result.error,
            "warnings": list(result.findings.warnings),
        }
        for rank, result in enumerate(leaderboard.results, start=1)
    ]
