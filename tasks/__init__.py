"""The stages of a run, as Prefect tasks."""
