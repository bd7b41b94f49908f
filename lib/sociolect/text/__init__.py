"""Cleaning, tokens, language and batches of users."""
