"""Weighting counts, and the sparse linear algebra that every model uses."""
