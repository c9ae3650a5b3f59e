"""Scoring models on what was known at the time, and what is learned from their errors."""
