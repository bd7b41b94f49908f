"""Counting, training and scoring with Spark."""
