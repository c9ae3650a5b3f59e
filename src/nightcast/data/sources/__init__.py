"""Files, URLs and databases, read as cells."""
