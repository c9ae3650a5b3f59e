"""A small network that was trained on generated series, and so needs no history to learn from."""
