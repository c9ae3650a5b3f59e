"""The `nightcast` command."""
