"""Models that predict users' traits from their posts."""
