"""File formats and platform records, parsed without Spark."""
