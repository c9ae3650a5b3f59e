"""Splits the history before each origin into seasonal shapes, known effects and the rest."""
