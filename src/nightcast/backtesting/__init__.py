"""Backtests, intervals, scores and the leaderboard."""
