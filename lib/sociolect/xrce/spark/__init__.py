"""Annotating and translating with Spark and Spark NLP."""
