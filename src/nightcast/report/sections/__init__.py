"""The report's figures: each a pure function from a `ReportData` to a `Figure`, or to None."""
