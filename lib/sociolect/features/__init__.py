"""Texts to hashed feature counts."""
