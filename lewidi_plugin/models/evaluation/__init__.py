"""Scores models on held-out votes, and ranks them."""
