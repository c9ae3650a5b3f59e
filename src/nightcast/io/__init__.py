"""Reading sources: files, URLs and databases."""
