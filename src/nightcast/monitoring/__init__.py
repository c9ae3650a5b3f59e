"""The data gate, live scores and alerts."""
