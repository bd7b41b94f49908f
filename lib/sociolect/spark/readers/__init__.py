"""Posts from tables and files, as a DataFrame."""
