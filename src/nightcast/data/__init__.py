"""From a source to a checked panel or table."""
