"""Files, tables and platforms' records, as posts and labels."""
