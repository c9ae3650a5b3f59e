"""Cells, read as numbers, codes and times."""
