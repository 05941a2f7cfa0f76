"""How often people would give a label to all texts, from their votes on a sample."""
