"""Gaps between kinds of item, and the sway of pre-labels."""
