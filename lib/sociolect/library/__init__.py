"""The classes and functions that work on frames. Each reads its frames and calls what its command calls."""
