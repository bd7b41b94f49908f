"""Embedding and training with Spark."""
