"""Syncing, training and pre-labelling, and what runs them."""
