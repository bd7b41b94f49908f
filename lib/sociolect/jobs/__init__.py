"""One module a command: read, call stages, write. The only layer that knows paths."""
