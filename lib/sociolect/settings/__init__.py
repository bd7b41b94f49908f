"""Every setting and its default. Imports nothing heavy, so that `--help` is quick."""
