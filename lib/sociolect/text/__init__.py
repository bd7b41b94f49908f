"""Cleaning, language, tokens, lemmas and tags."""
