"""Results as people and programs read them: in Label Studio, the terminal and JSON."""
