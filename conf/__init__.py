"""Bundled jobs and the sample data."""
