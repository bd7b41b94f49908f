"""Dry runs: what a command would read and do, and about how long that would take."""
