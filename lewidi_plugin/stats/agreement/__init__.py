"""How far people agree: overall, by label, by pair and by group."""
