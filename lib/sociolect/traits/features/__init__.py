"""Posts to hashed feature counts."""
