"""A sync: pull, findings, changes, apply."""
