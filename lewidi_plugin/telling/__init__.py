"""How things are told, in a form that every output can show."""
