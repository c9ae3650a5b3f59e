"""Parse a raw table's columns as numbers, categories and times."""
