"""One module per command. Each exposes `command` and imports its work lazily."""
