"""Dictionaries of words in categories, such as LIWC's, and weighted lexica."""
