"""Sums over time and over groups of series, with quantiles from joint sample paths."""
