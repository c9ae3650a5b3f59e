"""A first job file, worked out from the data."""
