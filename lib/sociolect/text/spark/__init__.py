"""Whole users' posts on the executors."""
