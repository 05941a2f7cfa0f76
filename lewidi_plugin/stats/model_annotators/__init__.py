"""Whether a model labels as people do, and which people."""
