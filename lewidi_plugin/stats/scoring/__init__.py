"""From a scorer on all texts and people's labels on a few, to the people's rates."""
