"""Running an encoder quickly."""
