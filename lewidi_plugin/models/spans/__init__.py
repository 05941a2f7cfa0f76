"""Models that mark spans: one that learns from the votes, and ready ones."""
