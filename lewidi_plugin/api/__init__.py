"""The Python API. It goes through the same `Study` as the commands."""
