"""What is done to a live project."""
