"""Timing the real work on samples of the users, in the session that would do it."""
