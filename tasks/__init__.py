"""Thin, typed Prefect tasks over the core."""
