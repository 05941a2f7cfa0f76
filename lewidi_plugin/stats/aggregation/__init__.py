"""From an item's votes to its soft and hard labels."""
