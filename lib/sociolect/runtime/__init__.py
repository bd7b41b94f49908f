"""The Spark session, storage, publishing, shipping, devices and progress."""
