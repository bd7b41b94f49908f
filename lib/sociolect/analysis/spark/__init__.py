"""Analyses whose sums are made on the executors."""
