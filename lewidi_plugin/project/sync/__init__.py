"""A sync: pull, study, changes, apply."""
