"""A Gaussian process on the latest steps of each series."""
