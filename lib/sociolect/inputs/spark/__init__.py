"""Reading posts and labels with Spark."""
