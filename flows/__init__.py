"""Prefect flows: each reads as a list of task calls."""
