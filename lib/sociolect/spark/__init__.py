"""The session, storage, readers, publishing and devices."""
