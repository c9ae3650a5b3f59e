"""The job file: its frozen models and how it is loaded."""
