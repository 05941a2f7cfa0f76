"""The ML backend protocol."""
