"""Failures that a user can fix. A message gives the cause and the fix, and never quotes a post."""


class SociolectError(Exception):
    """A failure with a known cause."""

    exit_code = 1


class SettingsError(SociolectError):
    """Bad flags or settings."""

    exit_code = 2


class DataError(SociolectError):
    """Bad input data."""

    exit_code = 3
