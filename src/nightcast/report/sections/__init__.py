"""The report's figures: each a pure function from a `Subject` to a `Figure`, or to None."""
