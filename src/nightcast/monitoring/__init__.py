"""Nightly decisions as pure functions: trust the data, promote, alert."""
