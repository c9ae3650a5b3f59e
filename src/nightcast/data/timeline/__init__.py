"""Timed rows, put on a regular grid."""
