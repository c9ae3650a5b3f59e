"""Other sources, matched with the main one on time, on series keys or on both."""
