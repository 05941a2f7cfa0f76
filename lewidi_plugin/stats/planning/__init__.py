"""Where another vote is worth most."""
