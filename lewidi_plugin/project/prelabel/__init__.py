"""Pre-labels, for `/predict` and in bulk."""
