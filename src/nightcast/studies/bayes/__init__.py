"""Statistical analysis of a job, beyond its leaderboard."""
